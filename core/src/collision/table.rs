//! The narrow phase of each pair of shapes.
//!
//! Pairs with a closed form are written over `Real`, and run in all lanes at once. The others branch too much
//! for that, and run lane by lane.

use super::general::{self, Asset};
use super::manifold::Manifold;
use super::{plane, round};
use crate::ShapeKind::{self, *};
use crate::math::{Frame, Mask, Real, Vec3};
use crate::model::{Model, features};

/// A placed shape. A sphere's frame is not turned.
#[derive(Clone, Copy)]
pub(super) struct Solid<'a, S> {
    pub(super) frame: &'a Frame<S>,
    pub(super) size: Vec3<S>,
}

/// The feature that holds the narrow phase of two shapes.
pub(crate) fn pair_feature([a, b]: [ShapeKind; 2]) -> u32 {
    match (a.min(b), a.max(b)) {
        (_, Plane | HeightField)
        | (Plane, Sphere | Capsule | Ellipsoid | Cylinder | Box)
        | (Sphere, Sphere | Capsule | Cylinder | Box)
        | (Capsule, Capsule) => features::CONTACTS,
        (Capsule | Box, Box) => features::BOXES,
        (HeightField, _) => features::TERRAIN,
        (Plane, _) => features::CONVEX,
        (_, Sdf) => features::SDF,
        _ => features::CONVEX,
    }
}

/// Adds the points of two colliders, whose shapes are in order.
#[inline(always)]
pub(super) fn collide<S: Real, const F: u32>(
    model: &Model<'_, S, F>,
    colliders: [usize; 2],
    a: &Solid<'_, S>,
    b: &Solid<'_, S>,
    out: &mut Manifold<S>,
) {
    if !closed_form([model.colliders[colliders[0]].shape, model.colliders[colliders[1]].shape], a, b, out) {
        by_lane(model, colliders, a, b, out);
    }
}

/// Adds the points of two shapes if they have a closed form, and tells whether they do.
#[inline(always)]
pub(super) fn closed_form<S: Real>(
    shapes: [ShapeKind; 2],
    a: &Solid<'_, S>,
    b: &Solid<'_, S>,
    out: &mut Manifold<S>,
) -> bool {
    match shapes {
        [Plane, Sphere] => plane::sphere(a, b, out),
        [Plane, Capsule] => plane::capsule(a, b, out),
        [Plane, Ellipsoid] => plane::ellipsoid(a, b, out),
        [Plane, Cylinder] => plane::cylinder(a, b, out),
        [Plane, Box] => plane::cuboid(a, b, out),
        [Sphere, Sphere] => round::spheres(a, b, out),
        [Sphere, Capsule] => round::sphere_capsule(a, b, out),
        [Sphere, Cylinder] => round::sphere_cylinder(a, b, out),
        [Sphere, Box] => round::sphere_box(a, b, out),
        [Capsule, Capsule] => round::capsules(a, b, out),
        _ => return false,
    }
    true
}

#[inline(never)]
fn by_lane<S: Real, const F: u32>(
    model: &Model<'_, S, F>,
    colliders: [usize; 2],
    a: &Solid<'_, S>,
    b: &Solid<'_, S>,
    out: &mut Manifold<S>,
) {
    let (assets, lanes) = ([Asset::of(model, colliders[0]), Asset::of(model, colliders[1])], out.lanes);
    for lane in (0..S::LANES).filter(|&lane| lanes.lane(lane)) {
        let a = Solid { frame: &a.frame.lane(lane), size: a.size.lane(lane) };
        let b = Solid { frame: &b.frame.lane(lane), size: b.size.lane(lane) };
        let mut single = Manifold::new(out.reach.lane(lane), true);
        general::collide::<_, F>(&assets, [&a, &b], &mut single);
        out.set_lane(lane, &single);
    }
}
