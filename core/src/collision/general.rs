//! The narrow phases that have no closed form, for one environment.
//!
//! Each works in the frame of one of its shapes, so being far from the world's origin costs no accuracy.

use super::boxes::{box_box, capsule_box, face_gaps};
use super::convex::{add_patch, on_ground, separation};
use super::manifold::{Manifold, Point};
use super::patch::Patch;
use super::sdf::Sdf;
use super::support::{Convex, Hull, Support};
use super::table::Solid;
use super::terrain::Field;
use crate::ShapeKind;
use crate::math::{Frame, Real, Scalar, Vec3};
use crate::model::links::{Mesh, Terrain};
use crate::model::{Model, features};
use crate::ray::shape_half_sizes;

/// A geom's shape with its share of the model's bulk data, which is the same in all lanes.
#[derive(Clone, Copy)]
pub(super) struct Asset<'a> {
    pub(super) kind: ShapeKind,
    pub(super) hull: Hull<'a>,
    pub(super) sdf: Option<(&'a Mesh, &'a [i16])>,
    pub(super) terrain: Option<(&'a Terrain, &'a [f32])>,
}

impl<'a> Asset<'a> {
    pub(super) fn primitive(kind: ShapeKind) -> Self {
        Self { kind, hull: Hull::default(), sdf: None, terrain: None }
    }

    pub(super) fn of<S: Real, const F: u32>(model: &Model<'a, S, F>, collider: usize) -> Self {
        let geom = &model.geoms[model.colliders[collider].geom as usize];
        let mut asset = Self::primitive(geom.shape);
        if model.links(features::TERRAIN) && geom.shape == ShapeKind::HeightField {
            let terrain = &model.terrains[geom.asset as usize];
            asset.terrain = Some((terrain, &model.heights[terrain.heights.range()]));
        } else if model.links(features::CONVEX) && geom.shape >= ShapeKind::Mesh {
            let mesh = &model.meshes[geom.asset as usize];
            let (vertices, edges) =
                (&model.hull_vertices[mesh.hull.range()], &model.hull_edges[mesh.hull.range()]);
            asset.hull = Hull { vertices, edges, neighbours: model.hull_neighbours };
            asset.sdf =
                (geom.shape == ShapeKind::Sdf).then(|| (mesh, &model.sdf_samples[mesh.sdf_samples.range()]));
        }
        asset
    }

    fn field(&self) -> Option<Sdf<'a>> {
        self.sdf.map(|(mesh, samples)| Sdf { mesh, samples })
    }
}

/// Adds the points of two shapes that are in order. `F` is the set of features to link.
pub(super) fn collide<S: Scalar, const F: u32>(
    assets: &[Asset<'_>; 2],
    [a, b]: [&Solid<'_, S>; 2],
    out: &mut Manifold<S>,
) {
    match (assets[0].kind, assets[1].kind) {
        (ShapeKind::Capsule, ShapeKind::Box) if F & features::BOXES != 0 => capsule_box(a, b, out),
        (ShapeKind::Box, ShapeKind::Box) if F & features::BOXES != 0 => box_box(a, b, out),
        _ if F & (features::CONVEX | features::TERRAIN | features::SDF) != 0 => {
            by_support::<S, F>(assets, [a, b], out)
        }
        _ => {}
    }
}

#[inline(never)]
pub(super) fn by_support<S: Scalar, const F: u32>(
    [first, second]: &[Asset<'_>; 2],
    [a, b]: [&Solid<'_, S>; 2],
    out: &mut Manifold<S>,
) {
    let (seen, halves) = (
        a.frame.seeing(b.frame),
        [(first, a), (second, b)].map(|(asset, solid)| shape_half_sizes(asset.kind, solid.size)),
    );
    let [own_gaps, other_gaps] = face_gaps(halves, &seen);
    let widest = own_gaps.larger(other_gaps);
    if first.kind > ShapeKind::HeightField && !out.wants(widest.x.larger(widest.y).larger(widest.z)) {
        return;
    }
    let other = Convex::new(second.kind, seen, b.size, second.hull);
    let own = Convex::new(first.kind, Frame::IDENTITY, a.size, first.hull);
    let extent = if first.kind > ShapeKind::HeightField {
        own.extent().smaller(other.extent())
    } else {
        other.extent()
    };
    let mut patch = Patch::new(out.reach, extent);
    if first.kind == ShapeKind::Plane {
        on_ground(&other, &mut patch);
    } else if let Some((terrain, heights)) = first.terrain.filter(|_| F & features::TERRAIN != 0) {
        Field { heights, columns: terrain.columns as usize, size: a.size, base: S::from_f32(terrain.base) }
            .collide(&other, &mut patch);
    } else if let Some(field) = second.field().filter(|_| F & features::SDF != 0) {
        let (mut outward, seen) = (Manifold::new(out.reach, true), b.frame.seeing(a.frame));
        match first.field() {
            Some(own) => {
                let half = seen.rotation().abs() * a.size + Vec3::new(out.reach, out.reach, out.reach);
                field.collide_field(
                    &own,
                    &seen,
                    [(seen.position() - half).larger(-b.size), (seen.position() + half).smaller(b.size)],
                    &mut patch,
                );
            }
            None => field.collide(&Convex::new(first.kind, seen, a.size, first.hull), &mut patch),
        }
        patch.finish(b.frame, &mut outward);
        return outward.points().iter().for_each(|point| out.add(Point { normal: -point.normal, ..*point }));
    } else if let Some(found) = separation(&own, &other, out.reach) {
        add_patch(&own, &other, &found, &mut patch);
    }
    patch.finish(a.frame, out);
}
