//! The steps of the f32 node test, written once for any width.
//!
//! A CPU without vectors runs them on single numbers. The desktop runs them on the axes, boxes or triangles of one
//! ray, or on eight rays. So all have the same bits.
//!
//! Triangles follow Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013): vertices
//! are sheared so that the ray is an axis, and neighbours compute the same products for their edge.
//! Where those products cancel, as for a triangle seen edge-on, their difference is taken exactly.

use core::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

use super::Float;
use crate::ray::GRID_BITS;
use crate::ray::query::power_of_two;

/// The operations on one or more `f32`s side by side. None meets a NaN whose result is used.
pub trait FloatLanes: Copy {
    /// A number in each lane.
    type Numbers: Copy
        + Add<Output = Self::Numbers>
        + Sub<Output = Self::Numbers>
        + Mul<Output = Self::Numbers>
        + Div<Output = Self::Numbers>;
    /// A truth in each lane.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;
    /// There is one lane, so a branch can skip what a mask would drop.
    const IS_SINGLE: bool;

    /// One number in every lane.
    fn splat(self, number: f32) -> Self::Numbers;
    /// Whether any lane is set.
    fn any(self, mask: Self::Mask) -> bool;
    /// `yes` in the lanes that are set, and `no` in the others.
    fn select(self, mask: Self::Mask, yes: Self::Numbers, no: Self::Numbers) -> Self::Numbers;
    /// `a < b`.
    fn is_less(self, a: Self::Numbers, b: Self::Numbers) -> Self::Mask;
    /// `|a| < bound`, for a bound that is not negative.
    fn is_within(self, a: Self::Numbers, bound: Self::Numbers) -> Self::Mask;
    /// The larger of two numbers that are not negative.
    fn larger(self, a: Self::Numbers, b: Self::Numbers) -> Self::Numbers;
    /// The size of `a` with the sign of `b`.
    fn copysign(self, a: Self::Numbers, b: Self::Numbers) -> Self::Numbers;
    /// The sum of two numbers' bits, as integers.
    fn add_bits(self, a: Self::Numbers, b: Self::Numbers) -> Self::Numbers;
    /// Whether the bits of any of the three pairs differ by less than [`Float::CANCELLATION`].
    fn cancel(self, left: [Self::Numbers; 3], right: [Self::Numbers; 3]) -> Self::Mask;
    /// [`Float::exact_weights`] in each lane.
    fn exact_weights(self, x: [Self::Numbers; 3], y: [Self::Numbers; 3]) -> [Self::Numbers; 3];
}

/// The axes across, up and along a ray, for each axis that its direction is largest in.
pub const AXIS_ORDERS: [[u8; 3]; 3] = [[1, 2, 0], [2, 0, 1], [0, 1, 2]];

/// Where an `f32` has its exponent.
pub const EXPONENT_SHIFT: u32 = f32::MANTISSA_DIGITS - 1;

/// What a ray's direction and origin come to along an axis of a tree's grid.
#[derive(Clone, Copy)]
pub struct RayAxis<L: FloatLanes> {
    /// The reciprocal of the direction.
    pub inverse: L::Numbers,
    /// The origin moved forward by the padding, from which entries are measured.
    pub entry_origin: L::Numbers,
    /// The origin moved back by the padding, from which exits are measured.
    pub exit_origin: L::Numbers,
}

impl<L: FloatLanes> RayAxis<L> {
    /// `reach` and `speed` are the largest magnitudes of the origin and the direction along any axis.
    /// With it comes the direction, or zero where that is flat.
    #[inline(always)]
    pub fn new(
        lanes: L,
        origin: L::Numbers,
        direction: L::Numbers,
        reach: L::Numbers,
        speed: L::Numbers,
    ) -> (Self, L::Numbers) {
        let extent = lanes.larger(reach, lanes.splat(power_of_two(GRID_BITS as i32)));
        let floor = speed * lanes.splat(Float::FLAT);
        let is_flat = lanes.is_within(direction, floor);
        let divisor = lanes.select(is_flat, floor, direction);
        let padding = lanes.copysign(extent * lanes.splat(Float::PADDING), divisor);
        let axis = Self {
            inverse: lanes.splat(1.0) / divisor,
            entry_origin: origin + padding,
            exit_origin: origin - padding,
        };
        (axis, lanes.select(is_flat, lanes.splat(0.0), direction))
    }

    /// The lattice of a node whose corner and cell size along this axis are `corner` and a power of two,
    /// whose exponent `exponent_bits` holds where an `f32` does, with no bias.
    #[inline(always)]
    pub fn slabs(&self, lanes: L, corner: L::Numbers, exponent_bits: L::Numbers) -> Slabs<L> {
        Slabs {
            step: lanes.add_bits(self.inverse, exponent_bits),
            entry_base: (corner - self.entry_origin) * self.inverse,
            exit_base: (corner - self.exit_origin) * self.inverse,
        }
    }
}

/// One axis of a node's lattice, in distances along a ray.
#[derive(Clone, Copy)]
pub struct Slabs<L: FloatLanes> {
    step: L::Numbers,
    entry_base: L::Numbers,
    exit_base: L::Numbers,
}

impl<L: FloatLanes> Slabs<L> {
    /// Where the ray comes in through a plane of the lattice.
    #[inline(always)]
    pub fn enter(&self, plane: L::Numbers) -> L::Numbers {
        plane * self.step + self.entry_base
    }

    /// Where it goes out through one.
    #[inline(always)]
    pub fn leave(&self, plane: L::Numbers) -> L::Numbers {
        plane * self.step + self.exit_base
    }
}

/// A ray on a tree's grid as triangles see it. Its axes are those across, up and along it.
#[derive(Clone, Copy)]
pub struct Shear<L: FloatLanes> {
    /// The origin, in whole cells.
    pub origin: [L::Numbers; 3],
    /// The slopes across and up against the axis along the ray.
    pub slopes: [L::Numbers; 2],
}

impl<L: FloatLanes> Shear<L> {
    /// A vertex in the frame in which the ray is the third axis.
    #[inline(always)]
    pub fn apply(&self, [across, up, along]: [L::Numbers; 3]) -> [L::Numbers; 3] {
        let z = along - self.origin[2];
        [(across - self.origin[0]) - self.slopes[0] * z, (up - self.origin[1]) - self.slopes[1] * z, z]
    }
}

/// Where a ray passes through a triangle: the weight of each corner.
#[derive(Clone, Copy)]
pub struct Crossing<L: FloatLanes> {
    pub(super) weights: [L::Numbers; 3],
    /// The lanes in which it does.
    pub inside: L::Mask,
}

impl<L: FloatLanes> Crossing<L> {
    /// From the corners' sheared coordinates. `None` if the ray passes outside in all of the lanes `used`.
    #[inline(always)]
    pub fn new(lanes: L, x: [L::Numbers; 3], y: [L::Numbers; 3], used: L::Mask) -> Option<Self> {
        let zero = lanes.splat(0.0);
        let left = [x[1] * y[2], x[2] * y[0], x[0] * y[1]];
        let right = [y[1] * x[2], y[2] * x[0], y[0] * x[1]];
        // Each edge function has the right sign, or is zero. One that is not zero is above 2⁻⁷⁴, so the product of
        // two keeps its sign.
        let mut weights = [left[0] - right[0], left[1] - right[1], left[2] - right[2]];
        let [u, v, w] = weights;
        let mut inside = used & !lanes.is_less(u * v, zero);
        if L::IS_SINGLE && !lanes.any(inside) {
            return None;
        }
        inside = inside & !lanes.is_less(u * w, zero);
        if L::IS_SINGLE && !lanes.any(inside) {
            return None;
        }
        inside = inside & !lanes.is_less(v * w, zero);
        if !lanes.any(inside) {
            return None;
        }
        if lanes.any(inside & lanes.cancel(left, right)) {
            weights = lanes.exact_weights(x, y);
            let [u, v, w] = weights;
            // With no weight at all, the triangle is seen edge-on. That comes here even where the products
            // are zeros, since one pair of them then has equal signs.
            let is_negative = lanes.is_less(u, zero) | lanes.is_less(v, zero) | lanes.is_less(w, zero);
            let is_positive = lanes.is_less(zero, u) | lanes.is_less(zero, v) | lanes.is_less(zero, w);
            inside = inside & (is_negative | is_positive) & !(is_negative & is_positive);
        }
        Some(Self { weights, inside })
    }

    /// The distance along the ray, from the corners' third coordinates and the reciprocal of the direction there.
    #[inline(always)]
    pub fn distance(&self, lanes: L, z: [L::Numbers; 3], inverse: L::Numbers) -> L::Numbers {
        let [u, v, w] = self.weights;
        let depth = ((u * z[0] + v * z[1]) + w * z[2]) / ((u + v) + w);
        let is_at_origin = lanes.is_within(depth, lanes.splat(Float::MIN_DEPTH));
        lanes.select(is_at_origin, lanes.splat(0.0), depth * inverse)
    }
}
