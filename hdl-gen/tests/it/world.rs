//! A room for rays: a floor, and meshes and balls that circle above it.

use std::array::from_fn;

use kinray_core::ray::{
    Hierarchy, Hit, Label, MeshBuilder, MeshSet, MeshTree, Node, Object, Placement, Ray, Shapes, TopTree,
    Transform,
};
use kinray_hdl::Number;
use zerocopy::IntoBytes;

const MESHES: u32 = 10;
const BALLS: u32 = 11;
const RADIUS: f32 = 0.3;

/// From -1 to 1, the same for the same seed.
fn noise(seed: u32) -> f32 {
    let mixed = (seed ^ 0x9e37_79b9).wrapping_mul(0x85eb_ca6b);
    let mixed = (mixed ^ mixed >> 13).wrapping_mul(0xc2b2_ae35);
    (mixed ^ mixed >> 16).wrapping_mul(0x27d4_eb2f) as i32 as f32 / 2_f32.powi(31)
}

/// The image of a surface of `side` by `side` quads.
pub(crate) fn surface(side: u32, number: Number, point: impl Fn(f32, f32) -> [f32; 3]) -> Vec<Node> {
    let at = |index: u32| index as f32 / side as f32;
    let vertices: Vec<_> =
        (0..(side + 1).pow(2)).map(|i| point(at(i % (side + 1)), at(i / (side + 1)))).collect();
    let corners = (0..side * side).map(|quad| quad + quad / side);
    let triangles: Vec<_> =
        corners.flat_map(|i| [[i, i + 1, i + side + 2], [i, i + side + 2, i + side + 1]]).collect();
    let mut image = vec![Node::ZERO; MeshBuilder::image_nodes(triangles.len())];
    let mut scratch = vec![0; MeshBuilder::scratch_bytes(triangles.len())];
    let builder = MeshBuilder::new(&vertices, &triangles).grid_bits(number.grid_bits());
    let bytes = builder.build(&mut scratch, &mut image).unwrap().as_bytes().len();
    image.truncate(bytes / size_of::<Node>());
    image
}

pub(crate) fn hills(side: u32, number: Number) -> Vec<Node> {
    surface(side, number, |u, v| {
        [8.0 * u - 4.0, 8.0 * v - 4.0, 0.3 * (9.0 * u).sin() * (7.0 * v).cos() - 1.0]
    })
}

pub(crate) fn lone(image: &[Node]) -> Hierarchy<'_> {
    MeshTree::open(image.as_bytes()).unwrap().scene()
}

/// Rays from all around toward the middle of the room.
pub(crate) fn rays(count: u32) -> Vec<Ray> {
    let ray = |index: u32| {
        let origin: [f32; 3] = from_fn(|axis| 5.0 * noise(6 * index + axis as u32));
        let target: [f32; 3] = from_fn(|axis| [3.0, 3.0, 1.0][axis] * noise(6 * index + 3 + axis as u32));
        Ray::new(origin, from_fn(|axis| target[axis] - origin[axis])).unwrap()
    };
    (0..count).map(ray).collect()
}

/// A lidar's beams, all round and in three rings.
pub(crate) fn beams(count: usize) -> Vec<[f32; 3]> {
    let beam = |index: usize| {
        let (sin, cos) = (index as f32 * std::f32::consts::TAU / count as f32).sin_cos();
        [cos, sin, [-0.6, -0.1, 0.05][index % 3]]
    };
    (0..count).map(beam).collect()
}

/// A level sensor somewhere above the hills.
pub(crate) fn pose(seed: u32) -> Transform {
    let (sin, cos) = (3.0 * noise(3 * seed)).sin_cos();
    let position = [noise(3 * seed + 1), noise(3 * seed + 2), -0.6];
    Transform::new([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0], position]).unwrap()
}

/// Such rays, with ranges, masks and ignored owners, and some straight down.
pub(crate) fn choosy_rays(count: u32) -> Vec<Ray> {
    let restrict = |(ray, index): (Ray, u32)| match index % 8 {
        0 => ray.within(0.7, 1.1),
        1 => ray.masked(1 << (index % 3)),
        2 => ray.ignoring(index % 5),
        3 => Ray::new(ray.origin(), [0.0, -0.0, -1.0]).unwrap(),
        _ => ray,
    };
    rays(count).into_iter().zip(0..).map(restrict).collect()
}

pub(crate) fn expected(
    number: Number,
    scene: &Hierarchy,
    rays: &[Ray],
    shapes: &impl Shapes,
) -> Vec<Option<Hit>> {
    rays.iter().map(|ray| number.trace(scene, ray, shapes).hit).collect()
}

/// The room at one time. Object 0 is the floor; the next are rings, of which the last two coincide.
#[derive(Clone, Copy)]
pub(crate) struct Room(pub(crate) f32);

impl Room {
    pub(crate) fn place(self, id: u32) -> Placement {
        let index = if id == MESHES - 1 { id - 1 } else { id };
        let (sin, cos) = if id == 0 { (0.0, 1.0) } else { (self.0 + index as f32).sin_cos() };
        let reach = if id == 0 { 0.0 } else { 2.0 + noise(index) };
        Placement {
            position: [reach * cos, reach * sin, 0.2 * reach * noise(index + 100)],
            axes: [[cos, 0.0, sin], [0.0, 1.0, 0.0], [-sin, 0.0, cos]],
            bounds: [[-RADIUS; 3], [RADIUS; 3]],
        }
    }

    /// Calls `work` with the room's top tree at time zero.
    pub(crate) fn with_tree(number: Number, work: impl FnOnce(&mut TopTree)) {
        let ring = surface(12, number, |u, v| {
            let (sin, cos) = (u * std::f32::consts::TAU).sin_cos();
            let (rise, out) = (v * std::f32::consts::TAU).sin_cos();
            [(0.5 + 0.2 * out) * cos, (0.5 + 0.2 * out) * sin, 0.2 * rise]
        });
        let images = [hills(16, number), ring].concat();
        let objects = (0..MESHES + BALLS).map(|id| Object {
            label: Label { id, mask: 1 << (id % 3), owner: id % 5 },
            mesh: (id < MESHES).then_some(id.min(1)),
        });
        let mut buffer = vec![0; TopTree::buffer_bytes(BALLS as usize, MESHES as usize)];
        let mut tree = TopTree::new(&mut buffer, MeshSet::open(images.as_bytes()).unwrap(), objects).unwrap();
        tree.set_grid_bits(number.grid_bits()).unwrap();
        tree.rebuild(|id| Room(0.0).place(id)).unwrap();
        work(&mut tree);
    }

    /// Whether these hits include the floor, a ring, a ball and a miss.
    pub(crate) fn shows_everything(hits: &[Option<Hit>]) -> bool {
        let has = |ids: std::ops::Range<u32>| hits.iter().flatten().any(|hit| ids.contains(&hit.id));
        has(0..1) && has(1..MESHES) && has(MESHES..MESHES + BALLS) && hits.contains(&None)
    }
}

fn ball_distance(centre: [f32; 3], ray: &Ray) -> Option<f32> {
    let dot = |a: [f32; 3], b: [f32; 3]| (0..3).map(|axis| a[axis] * b[axis]).sum::<f32>();
    let direction = ray.direction();
    let offset = from_fn(|axis| centre[axis] - ray.origin()[axis]);
    let a = dot(direction, direction);
    let b = dot(direction, offset);
    let root = (b * b - a * (dot(offset, offset) - RADIUS * RADIUS)).sqrt();
    [(b - root) / a, (b + root) / a].into_iter().find(|&distance| distance >= ray.near())
}

impl Shapes for Room {
    fn distance(&self, id: u32, ray: &Ray) -> Option<f32> {
        ball_distance(self.place(id).position, ray)
    }
}

/// Balls that are the parts of one tree, of which object `id` is `id` higher than the first.
pub(crate) struct Cloud(Vec<Node>);

impl Cloud {
    fn centre(number: u32) -> [f32; 3] {
        [3.0 * noise(2 * number), 3.0 * noise(2 * number + 1), 0.0]
    }

    /// Calls `work` with the tree by itself, and then with two objects of it.
    pub(crate) fn with_scenes(number: Number, mut work: impl FnMut(Hierarchy, &Self)) {
        let around = |ball| [-RADIUS, RADIUS].map(|side| Self::centre(ball).map(|middle| middle + side));
        let boxes = Vec::from_iter((0..40).map(around));
        let mut image = vec![Node::ZERO; MeshBuilder::image_nodes(boxes.len())];
        let mut scratch = vec![0; MeshBuilder::scratch_bytes(boxes.len())];
        let builder = MeshBuilder::of_boxes(&boxes).grid_bits(number.grid_bits());
        let bytes = builder.build(&mut scratch, &mut image).unwrap().as_bytes().len();
        image.truncate(bytes / size_of::<Node>());
        let cloud = Self(image);
        work(lone(&cloud.0), &cloud);

        let objects = (0..2).map(|id| Object { label: Label { id, mask: 1, owner: 0 }, mesh: Some(0) });
        let mut buffer = vec![0; TopTree::buffer_bytes(0, 2)];
        let mut tree =
            TopTree::new(&mut buffer, MeshSet::open(cloud.0.as_bytes()).unwrap(), objects).unwrap();
        let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        tree.set_grid_bits(number.grid_bits()).unwrap();
        tree.rebuild(|id| Placement { position: [0.0, 0.0, id as f32], axes, bounds: [[0.0; 3]; 2] })
            .unwrap();
        work(tree.scene(), &cloud);
    }
}

impl Shapes for Cloud {
    fn distance(&self, _: u32, _: &Ray) -> Option<f32> {
        None
    }

    fn part_distance(&self, id: u32, primitive: u32, ray: &Ray) -> Option<f32> {
        let [x, y, _] = Self::centre(MeshTree::open(self.0.as_bytes()).ok()?.triangle_number(primitive)?);
        ball_distance([x, y, id as f32], ray)
    }
}
