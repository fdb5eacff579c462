//! Bakes a mesh into a signed distance field.
//!
//! Samples near a triangle get their exact nearest point, and hand it on to those farther away. The sign is a
//! vote of three winding numbers, along x, y and z, so a small hole or an overlap in the mesh does no harm.

use kinray_core::math::Vec3;
use kinray_core::model::spec::SdfSpec;

use crate::mesh::Mesh;

/// The cells along the longest side of the mesh's box, by default, and at most.
pub(super) const DEFAULT_CELLS: usize = 64;
pub(super) const MAX_CELLS: usize = 256;
/// The cells around the mesh's box. The odd fractions keep samples off the faces and edges of tidy meshes.
const BORDER: Vec3<f64> = Vec3::new(2.137, 2.291, 2.413);
/// Distances up to so many cells are exact.
const BAND: f64 = 2.0;

#[derive(Debug)]
pub(super) struct Field {
    origin: Vec3<f64>,
    spacing: f64,
    counts: Vec3<usize>,
    unit: f64,
    samples: Vec<i16>,
}

impl Field {
    pub(super) fn bake(mesh: &Mesh, [low, high]: [Vec3<f64>; 2], cells: usize) -> Self {
        let size = high - low;
        let spacing = size.x.max(size.y).max(size.z) / cells as f64;
        let counts = (size * spacing.recip() + BORDER * 2.0).map(|cells| cells.ceil() as usize + 1);
        let unit = spacing * counts.map(|count| count as f64).length() / f64::from(i16::MAX);
        let mut field = Self { origin: low - BORDER * spacing, spacing, counts, unit, samples: Vec::new() };
        let in_cells =
            |&corner: &u32| (Vec3::from(mesh.vertices[corner as usize]) - field.origin) * spacing.recip();
        let triangles: Vec<[Vec3<f64>; 3]> =
            mesh.triangles.iter().map(|corners| corners.each_ref().map(in_cells)).collect();
        let signed =
            |(offset, votes): (Vec3<f64>, u8)| if votes >= 2 { -offset.length() } else { offset.length() };
        let distances = field.offsets(&triangles).into_iter().zip(field.votes(&triangles)).map(signed);
        field.samples = distances.map(|cells| (cells * spacing / unit).round() as i16).collect();
        field
    }

    pub(super) fn spec(&self) -> SdfSpec<'_> {
        let mut spec = SdfSpec::default();
        (spec.origin, spec.counts) =
            (self.origin.map(|x| x as f32).into(), self.counts.map(|count| count as u32).into());
        (spec.spacing, spec.unit, spec.samples) = (self.spacing as f32, self.unit as f32, &self.samples);
        spec
    }

    fn len(&self) -> usize {
        self.counts.x * self.counts.y * self.counts.z
    }

    fn strides(&self) -> Vec3<usize> {
        Vec3::new(1, self.counts.x, self.counts.x * self.counts.y)
    }

    /// The samples along one axis that are within `margin` of a triangle's box.
    fn around(&self, [a, b, c]: [Vec3<f64>; 3], axis: usize, margin: f64) -> std::ops::Range<usize> {
        let (low, high) = (a.smaller(b).smaller(c)[axis] - margin, a.larger(b).larger(c)[axis] + margin);
        low.ceil() as usize..(high as usize + 1).min(self.counts[axis])
    }

    /// From each sample to its nearest point of the mesh, in cells.
    fn offsets(&self, triangles: &[[Vec3<f64>; 3]]) -> Vec<Vec3<f64>> {
        let (strides, mut offsets) = (self.strides(), vec![Vec3::X * 1e9; self.len()]);
        let offer = |best: &mut Vec3<f64>, offset: Vec3<f64>| {
            if offset.length_squared() < best.length_squared() {
                *best = offset;
            }
        };
        for &triangle in triangles {
            let normal = (triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]).normalized();
            for z in self.around(triangle, 2, BAND) {
                for y in self.around(triangle, 1, BAND) {
                    for x in self.around(triangle, 0, BAND) {
                        let corners = triangle.map(|corner| corner - Vec3::new(x as f64, y as f64, z as f64));
                        if normal.dot(corners[0]).abs() <= BAND {
                            offer(
                                &mut offsets[x + y * strides.y + z * strides.z],
                                nearest_to_origin(corners, normal),
                            );
                        }
                    }
                }
            }
        }
        for axis in [0, 1, 2, 0, 1, 2] {
            let (stride, step) = (strides[axis], [Vec3::X, Vec3::Y, Vec3::Z][axis]);
            let followers =
                (0..self.len()).filter(|index| !(index / stride).is_multiple_of(self.counts[axis]));
            for (from, to, step) in followers
                .clone()
                .map(|index| (index - stride, index, step))
                .chain(followers.rev().map(|index| (index, index - stride, -step)))
            {
                let handed = offsets[from] - step;
                offer(&mut offsets[to], handed);
            }
        }
        offsets
    }

    /// For each sample, along how many axes the mesh winds around it.
    fn votes(&self, triangles: &[[Vec3<f64>; 3]]) -> Vec<u8> {
        let (strides, mut votes) = (self.strides(), vec![0; self.len()]);
        for axis in 0..3 {
            let (across, up, mut windings) = ((axis + 1) % 3, (axis + 2) % 3, vec![0i32; self.len()]);
            for &triangle in triangles {
                for v in self.around(triangle, up, 0.0) {
                    for u in self.around(triangle, across, 0.0) {
                        let flat = triangle.map(|corner| [corner[across] - u as f64, corner[up] - v as f64]);
                        let areas = [(1, 2), (2, 0), (0, 1)]
                            .map(|(i, j)| flat[i][0] * flat[j][1] - flat[i][1] * flat[j][0]);
                        if areas.iter().all(|&area| area > 0.0) || areas.iter().all(|&area| area < 0.0) {
                            let total: f64 = areas.iter().sum();
                            let crossing =
                                (0..3).map(|corner| areas[corner] * triangle[corner][axis]).sum::<f64>()
                                    / total;
                            let behind = (crossing.ceil() as usize).min(self.counts[axis] - 1);
                            windings[behind * strides[axis] + u * strides[across] + v * strides[up]] +=
                                total.signum() as i32;
                        }
                    }
                }
            }
            for index in 0..self.len() {
                if !(index / strides[axis]).is_multiple_of(self.counts[axis]) {
                    windings[index] += windings[index - strides[axis]];
                }
                votes[index] += u8::from(windings[index] != 0);
            }
        }
        votes
    }
}

fn nearest_to_origin(corners: [Vec3<f64>; 3], normal: Vec3<f64>) -> Vec3<f64> {
    let sides = [0, 1, 2].map(|side| (corners[side], corners[(side + 1) % 3] - corners[side]));
    if sides.iter().all(|(start, along)| start.cross(*along).dot(normal) > 0.0) {
        return normal * normal.dot(corners[0]);
    }
    let feet = sides.map(|(start, along)| {
        start + along * (-start.dot(along) / along.length_squared().max(1e-30)).clamp(0.0, 1.0)
    });
    feet.into_iter()
        .fold(feet[0], |best, foot| if foot.length_squared() < best.length_squared() { foot } else { best })
}
