//! A room with a pillar and a cabinet.

use kinray::scene::{Material, Primitive, Scene, Surface};

/// Half the room's length and width, in m.
pub(crate) const ROOM: [f64; 2] = [4.0, 2.0];
pub(crate) const PILLAR: [f64; 2] = [-0.5, 1.0];

pub(crate) fn furnish(scene: &mut Scene) -> anyhow::Result<()> {
    let [x, y] = ROOM;
    let furniture = [
        Primitive::cuboid([0.1, 2.0 * y, 1.0]).at([x + 0.05, 0.0, 0.5]),
        Primitive::cuboid([0.1, 2.0 * y, 1.0]).at([-x - 0.05, 0.0, 0.5]),
        Primitive::cuboid([2.0 * x, 0.1, 1.0]).at([0.0, y + 0.05, 0.5]),
        Primitive::cuboid([2.0 * x, 0.1, 1.0]).at([0.0, -y - 0.05, 0.5]),
        Primitive::cylinder(0.4, 1.0).at([PILLAR[0], PILLAR[1], 0.5]),
        Primitive::cuboid([1.2, 0.6, 1.0]).at([1.0, -1.1, 0.5]),
    ];
    for piece in furniture {
        scene.add_entity(piece.fixed(), Material::RIGID, Surface::default())?;
    }
    Ok(())
}
