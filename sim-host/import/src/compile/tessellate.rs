//! Meshes for the primitives, so that an RTU can finish every ray by itself.
//!
//! A solid is a closed surface of revolution with its vertices on the true surface. A box's is exact.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::f64::consts::TAU;

use kinray_core::ShapeKind;
use kinray_core::math::Vec3;

use super::CompileOptions;
use super::meshes::PreparedMesh;
use crate::description::{Geom, Item};
use crate::input::Result;
use crate::mesh::Mesh;

/// Gives each visible primitive a mesh for rays, if the options ask for it. Equal shapes share one.
pub(super) fn primitives(
    geoms: &mut [Item<Geom>],
    options: &CompileOptions,
    meshes: &mut Vec<PreparedMesh>,
) -> Result<()> {
    use ShapeKind::{Box, Capsule, Cylinder, Ellipsoid, Plane, Sphere};
    let segments = options.tessellate.map(|segments| segments.clamp(4, 256).next_multiple_of(4));
    let mut known = HashMap::new();
    for geom in geoms {
        let shape = geom.spec.shape;
        let size = geom.spec.size;
        let mesh: &dyn Fn() -> Mesh = match (shape, segments, options.tessellate_planes) {
            _ if geom.opacity() == 0.0 => continue,
            (Sphere | Capsule | Ellipsoid | Cylinder | Box, Some(segments), _) => {
                &move || solid(shape, size, segments)
            }
            (Plane, _, Some(reach)) => &move || rectangle(size, reach.max(1).into()),
            _ => continue,
        };
        geom.spec.asset = match known.entry((shape as u8, size.to_array().map(f64::to_bits))) {
            Entry::Occupied(place) => *place.get(),
            Entry::Vacant(place) => {
                let mesh = PreparedMesh::for_rays(&mesh());
                meshes.push(mesh.map_err(|error| {
                    geom.origin.error_of(error.kind, format!("its triangles: {}", error.cause))
                })?);
                *place.insert(meshes.len() as u32 - 1)
            }
        };
        geom.spec.tessellated = true;
    }
    Ok(())
}

fn rectangle(size: Vec3<f64>, reach: f64) -> Mesh {
    let [x, y] = [size.x, size.y].map(|half| if half > 0.0 { half } else { reach });
    let vertices = vec![[x, y, 0.0], [-x, y, 0.0], [-x, -y, 0.0], [x, -y, 0.0]];
    Mesh { vertices, triangles: vec![[0, 1, 2], [0, 2, 3]] }
}

fn solid(shape: ShapeKind, size: Vec3<f64>, segments: usize) -> Mesh {
    let turn = |step: usize| libm::sincos(TAU * step as f64 / segments as f64);
    let circle: Vec<_> = (0..segments).map(turn).map(|(sin, cos)| [size.x * cos, size.x * sin]).collect();
    // The rings of a ball from the bottom up, without its poles.
    let rings = |steps: std::ops::Range<usize>, radius: f64, lift: f64| {
        steps.map(turn).map(move |(sin, cos)| (sin, lift - radius * cos))
    };
    let quarter = segments / 4;
    let half = segments / 2;
    match shape {
        ShapeKind::Box => {
            let square =
                [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]].map(|[x, y]| [x * size.x, y * size.y]);
            lathe(&square, [(1.0, -size.z), (1.0, size.z)], size.z)
        }
        ShapeKind::Cylinder => lathe(&circle, [(1.0, -size.y), (1.0, size.y)], size.y),
        ShapeKind::Capsule => {
            let profile = rings(1..quarter + 1, size.x, -size.y).chain(rings(quarter..half, size.x, size.y));
            lathe(&circle, profile, size.x + size.y)
        }
        ShapeKind::Ellipsoid => {
            let ellipse: Vec<_> = circle.iter().map(|&[x, y]| [x, y * size.y / size.x]).collect();
            lathe(&ellipse, rings(1..half, size.z, 0.0), size.z)
        }
        _ => lathe(&circle, rings(1..half, size.x, 0.0), size.x),
    }
}

/// Copies of an anticlockwise outline, each at a (scale, height), between poles at `±pole`.
fn lathe(outline: &[[f64; 2]], profile: impl IntoIterator<Item = (f64, f64)>, pole: f64) -> Mesh {
    let ring = |(scale, z): (f64, f64)| outline.iter().map(move |&[x, y]| [scale * x, scale * y, z]);
    let mut vertices: Vec<_> = profile.into_iter().flat_map(ring).collect();
    let around = outline.len() as u32;
    let bottom = vertices.len() as u32;
    vertices.extend([[0.0, 0.0, -pole], [0.0, 0.0, pole]]);
    let mut triangles = Vec::new();
    for a in 0..bottom {
        let b = a - a % around + (a + 1) % around;
        if a < around {
            triangles.push([bottom, b, a]);
        }
        if a + around < bottom {
            triangles.extend([[a, b, b + around], [a, b + around, a + around]]);
        } else {
            triangles.push([a, b, bottom + 1]);
        }
    }
    Mesh { vertices, triangles }
}
