//! Contacts of a height field, which comes first, with a convex shape, in the field's frame.
//!
//! Each triangle under the shape pushes along its own normal on what lies over it. Where the ground is convex,
//! a ridge or a peak can touch the shape's side, so there the triangle's prism is tested too, and its contact
//! is kept only if the ground falls away on all sides. So seams between triangles are never felt.

use super::convex::{add_patch, separation};
use super::manifold::Point;
use super::patch::Patch;
use super::polygon::{Polygon, clip};
use super::support::{Convex, Support};
use crate::math::{Scalar, Vec3};

/// Ground that rises less than this against a contact's plane falls away from it.
const LEVEL: f64 = 0.01;

pub(super) struct Field<'a, S> {
    /// From 0 to 1, x fastest.
    pub(super) heights: &'a [f32],
    pub(super) columns: usize,
    /// Half-sizes in x and y, and the height of a sample of 1.
    pub(super) size: Vec3<S>,
    pub(super) base: S,
}

/// A triangle, counter-clockwise from above, and all below it down to a floor.
struct Prism<S> {
    top: [Vec3<S>; 3],
    floor: S,
}

impl<S: Scalar> Support<S> for Prism<S> {
    fn farthest(&self, direction: Vec3<S>) -> Vec3<S> {
        let corners = self
            .top
            .map(|corner| if direction.z < S::ZERO { Vec3 { z: self.floor, ..corner } } else { corner });
        corners.into_iter().fold(corners[0], |best, corner| {
            if (corner - best).dot(direction) > S::ZERO { corner } else { best }
        })
    }

    fn centre(&self) -> Vec3<S> {
        let top = (self.top[0] + self.top[1] + self.top[2]) * S::of(1.0 / 3.0);
        Vec3 { z: (top.z + self.floor) * S::HALF, ..top }
    }

    /// Rounding goes by the distance from the field's origin.
    fn extent(&self) -> S {
        self.top[0].length() + (self.top[2] - self.top[0]).length() - self.floor
    }
}

impl<S: Scalar> Field<'_, S> {
    fn cells(&self) -> [i32; 2] {
        [self.columns as i32 - 1, (self.heights.len() / self.columns) as i32 - 1]
    }

    fn spacing(&self, axis: usize) -> S {
        S::TWO * self.size[axis] / S::from_f32(self.cells()[axis] as f32)
    }

    /// A place along an axis, in cells.
    fn place(&self, point: Vec3<S>, axis: usize) -> S {
        (point[axis] + self.size[axis]) / self.spacing(axis)
    }

    fn cell(&self, point: Vec3<S>, axis: usize) -> i32 {
        (self.place(point, axis).to_f32() as i32).clamp(0, self.cells()[axis] - 1)
    }

    /// A sample. Those past the border are at the bottom of the base.
    fn corner(&self, [column, row]: [i32; 2]) -> Vec3<S> {
        let inside = (0..=self.cells()[0]).contains(&column) && (0..=self.cells()[1]).contains(&row);
        let along =
            |axis: usize, index: i32| S::from_f32(index as f32) * self.spacing(axis) - self.size[axis];
        let height =
            || S::from_f32(self.heights[row as usize * self.columns + column as usize]) * self.size.z;
        Vec3::new(along(0, column), along(1, row), if inside { height() } else { -self.base })
    }

    fn covers(&self, point: Vec3<S>) -> bool {
        point.x.abs() <= self.size.x && point.y.abs() <= self.size.y
    }

    /// The ground over or under a point that the field covers.
    fn ground(&self, point: Vec3<S>) -> Vec3<S> {
        let [column, row] = [0, 1].map(|axis| self.cell(point, axis));
        let (u, v) = (
            self.place(point, 0) - S::from_f32(column as f32),
            self.place(point, 1) - S::from_f32(row as f32),
        );
        let side = self.corner(if u > v { [column + 1, row] } else { [column, row + 1] }).z;
        let (first, last) = (self.corner([column, row]).z, self.corner([column + 1, row + 1]).z);
        Vec3 { z: first + (side - first) * u.larger(v) + (last - side) * u.smaller(v), ..point }
    }

    /// Whether no ground next to a point of the surface rises above the plane of `normal` through it.
    fn falls_away(&self, point: Vec3<S>, normal: Vec3<S>) -> bool {
        let (east, north) =
            (Vec3::X * (self.spacing(0) * S::of(0.05)), Vec3::Y * (self.spacing(1) * S::of(0.05)));
        let here = self.ground(point);
        [east, east + north, north, -east, -east - north, -north]
            .into_iter()
            .filter(|&step| self.covers(point + step))
            .all(|step| {
                let way = self.ground(point + step) - here;
                way.dot(normal) <= S::of(LEVEL) * way.length()
            })
    }

    pub(super) fn collide(&self, shape: &Convex<'_, S>, patch: &mut Patch<S>) {
        let bound = |sign: S| {
            Vec3::new(0, 1, 2).map(|axis| {
                shape.surface([Vec3::X, Vec3::Y, Vec3::Z][axis] * sign)[axis] + patch.reach * sign
            })
        };
        let (low, high) = (bound(-S::ONE), bound(S::ONE));
        if !(0..2).all(|axis| low[axis] <= self.size[axis] && high[axis] >= -self.size[axis])
            || high.z < -self.base
        {
            return;
        }
        // What comes from beside or below the field is not pushed up through it.
        let on_top = self.covers(shape.centre()) && shape.centre().z >= -self.base;
        for row in self.cell(low, 1)..=self.cell(high, 1) {
            for column in self.cell(low, 0)..=self.cell(high, 0) {
                // Each cell is split from its lowest x and y to its highest.
                for steps in [[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]] {
                    let samples = steps.map(|[right, up]| [column + right, row + up]);
                    let top = samples.map(|sample| self.corner(sample));
                    if top.iter().any(|corner| corner.z >= low.z) {
                        self.collide_triangle(samples, top, shape, on_top, patch);
                    }
                }
            }
        }
    }

    fn collide_triangle(
        &self,
        samples: [[i32; 2]; 3],
        top: [Vec3<S>; 3],
        shape: &Convex<'_, S>,
        on_top: bool,
        patch: &mut Patch<S>,
    ) {
        let normal = (top[1] - top[0]).cross(top[2] - top[0]).normalized();
        let (height, lowest) = (|point: Vec3<S>| normal.dot(point - top[0]), shape.surface(-normal));
        if height(lowest) > patch.reach {
            return;
        }
        let over = |mut corners: Polygon<S>| {
            for side in 0..3 {
                // Neighbours overlap a little, so that nothing slips between them.
                let outward = (top[(side + 1) % 3] - top[side]).cross(Vec3::Z);
                clip(&mut corners, |point| {
                    outward.dot(point - normal * height(point) - top[side])
                        - outward.length_squared() * S::of(1e-4)
                });
            }
            corners
        };
        let deepest = over([lowest].into_iter().collect());
        if on_top {
            let feature =
                shape.feature(-normal).iter().map(|&corner| corner - normal * shape.radius()).collect();
            for &point in over(feature).iter().chain(&deepest) {
                patch.add(Point::on_second(point, normal, height(point)));
            }
        }
        // The sample across each side completes a parallelogram.
        let across = |side: usize| {
            self.corner([0, 1].map(|axis| {
                samples[side][axis] + samples[(side + 1) % 3][axis] - samples[(side + 2) % 3][axis]
            }))
        };
        let bends = (0..3).any(|side| height(across(side)) < -S::of(1e-4) * (top[2] - top[0]).length());
        if on_top && (!deepest.is_empty() || !bends) {
            return;
        }
        let prism = Prism { top, floor: -self.base };
        if let Some(found) = separation(&prism, shape, patch.reach)
            && self.falls_away(found.second - found.normal * found.distance, found.normal)
        {
            add_patch(&prism, shape, &found, patch);
        }
    }
}
