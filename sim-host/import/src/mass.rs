//! Mass properties of meshes, and principal axes.

use std::f64::consts::FRAC_PI_2;

use kinray_core::math::{Pose, Quat, Sym3, Vec3};
use kinray_core::model::spec::InertialSpec;

use crate::MeshInertia;
use crate::mesh::Mesh;

/// The principal moments of a tensor, largest first, and their axes, by Jacobi rotations.
pub(crate) fn principal_axes(tensor: Sym3<f64>) -> (Vec3<f64>, Quat<f64>) {
    let unit = |axis: usize| [Vec3::X, Vec3::Y, Vec3::Z][axis];
    let seen_from = |axes: Quat<f64>| tensor.rotated(&axes.inverse().to_matrix()).0;
    let mut axes = Quat::IDENTITY;
    for _ in 0..64 {
        let [xx, yy, zz, xy, xz, yz] = seen_from(axes);
        // For each axis: the product of inertia that a turn about it removes, and the moments' difference.
        let turns = [(0, yz, yy - zz), (1, xz, zz - xx), (2, xy, xx - yy)];
        let (axis, product, difference) =
            turns.into_iter().fold(turns[0], |a, b| if b.1.abs() > a.1.abs() { b } else { a });
        if product.abs() <= 1e-15 * (xx.abs() + yy.abs() + zz.abs()) {
            break;
        }
        axes = (axes * Quat::from_axis_angle(unit(axis), libm::atan(2.0 * product / difference) / 2.0))
            .normalized();
    }
    for first in [0, 1, 0] {
        let moments = seen_from(axes);
        if moments[first] * (1.0 + 1e-12) < moments[first + 1] {
            axes = axes * Quat::from_axis_angle(unit((first + 2) % 3), FRAC_PI_2);
        }
    }
    (Vec3::read(&seen_from(axes)[..3]), axes)
}

/// Whether a real body could have these principal moments.
pub(crate) fn obeys_triangle_inequality(moments: Vec3<f64>) -> bool {
    let Vec3 { x, y, z } = moments;
    2.0 * x.max(y).max(z) <= (x + y + z) * (1.0 + 1e-9)
}

/// A mesh's mass properties at a density of 1, in its principal axes, or `None` if it encloses nothing.
///
/// For `Convex`, pass the hull.
pub(crate) fn of_mesh(mesh: &Mesh, rule: MeshInertia) -> Option<InertialSpec> {
    let faces =
        |apex: Vec3<f64>| mesh.corners().map(move |corners| corners.map(|corner| Vec3::from(corner) - apex));
    let area = |[a, b, c]: [Vec3<f64>; 3]| (b - a).cross(c - a).length() / 2.0;
    let weight = |[a, b, c]: [Vec3<f64>; 3]| match rule {
        MeshInertia::Shell => area([a, b, c]),
        MeshInertia::Legacy => a.dot(b.cross(c)).abs() / 6.0,
        _ => a.dot(b.cross(c)) / 6.0,
    };
    // A face is a simplex of three corners; with the apex, at the origin, it is one of four.
    let count = if rule == MeshInertia::Shell { 3.0 } else { 4.0 };
    let mean = |apex: Vec3<f64>, weight: &dyn Fn([Vec3<f64>; 3]) -> f64, count: f64| {
        let (total, moment) = faces(apex).fold((0.0, Vec3::ZERO), |(total, moment), face| {
            (total + weight(face), moment + (face[0] + face[1] + face[2]) * (weight(face) / count))
        });
        (total, apex + moment * (1.0 / total))
    };
    let (surface, middle) = mean(Vec3::ZERO, &area, 3.0);
    let (amount, centre) = mean(middle, &weight, count);
    if !(amount > 1e-9 * surface * surface.sqrt() || rule == MeshInertia::Shell && amount > 0.0) {
        return None;
    }
    // Over a simplex of n corners p, the mean of x·y is (Σ pₓp_y + Σpₓ Σp_y) / (n (n + 1)).
    let (mut mass, mut products) = (0.0, [0.0; 6]);
    for face @ [a, b, c] in faces(centre) {
        let weight = weight(face);
        mass += weight;
        for (product, (i, j)) in products.iter_mut().zip([(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]) {
            *product += weight / (count * (count + 1.0))
                * [a, b, c, a + b + c].iter().map(|p| p[i] * p[j]).sum::<f64>();
        }
    }
    let [xx, yy, zz, xy, xz, yz] = products;
    let (moments, axes) = principal_axes(Sym3([yy + zz, xx + zz, xx + yy, -xy, -xz, -yz]));
    Some(InertialSpec { mass, pose: Pose::new(centre, axes), tensor: Sym3::diagonal(moments) })
}
