//! The node test in f32, to the bit. `docs/rays.md` states its rules and the ranges behind them.

pub mod steps;

use self::steps::{AXIS_ORDERS, Crossing, EXPONENT_SHIFT, FloatLanes, RayAxis, Shear, Slabs};
use super::query::{largest, magnitude, power_of_two};
use super::{Boxes, Facet, Facets, Format, Key, LaneHit, Ray, Span, Transform, Triangles};

/// The f32 format, one number at a time. A [`Key`] is the bits of a distance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Float;

impl Float {
    /// A ray that starts more cells than this from a grid's corner misses that tree.
    pub const MAX_ORIGIN: f32 = power_of_two(44);
    /// The least that a direction's largest component may be, in cells.
    pub const MIN_DIRECTION: f32 = power_of_two(-30);
    /// The most that it may be.
    pub const MAX_DIRECTION: f32 = power_of_two(60);
    /// A component under this share of the largest one counts as zero.
    pub const FLAT: f32 = power_of_two(-24);
    /// Boxes grow by this share of the largest coordinate in play, twice what rounding can take.
    pub const PADDING: f32 = power_of_two(-18);
    /// A hit fewer cells than this from the origin is at the origin.
    pub const MIN_DEPTH: f32 = power_of_two(-8);
    /// A corner with less than this share of a hit has none.
    pub const MIN_WEIGHT: f32 = power_of_two(-40);
    /// Two products cancel if their bits differ by less than this.
    pub const CANCELLATION: u32 = 1 << 17;

    /// The weight of each corner of a triangle, from their sheared coordinates: twice the signed area between the
    /// ray and the opposite edge. Its sign is exact, and it is off by at most 2⁻¹⁷ of itself.
    #[cold]
    #[inline(never)]
    pub fn exact_weights(x: [f32; 3], y: [f32; 3]) -> [f32; 3] {
        let edge_function = |from: usize, to: usize| {
            let left = x[from] * y[to];
            let right = y[from] * x[to];
            if !cancel(left, right) {
                return left - right;
            }
            // An f64 holds each product exactly, and the difference of two that are so close.
            (f64::from(x[from]) * f64::from(y[to]) - f64::from(y[from]) * f64::from(x[to])) as f32
        };
        [edge_function(1, 2), edge_function(2, 0), edge_function(0, 1)]
    }
}

#[inline(always)]
fn cancel(left: f32, right: f32) -> bool {
    left.to_bits().abs_diff(right.to_bits()) < Float::CANCELLATION
}

/// Magnitudes are compared as integers, which a CPU with no FPU does far sooner.
impl FloatLanes for Float {
    type Numbers = f32;
    type Mask = bool;
    const IS_SINGLE: bool = true;

    #[inline(always)]
    fn splat(self, number: f32) -> f32 {
        number
    }

    #[inline(always)]
    fn any(self, mask: bool) -> bool {
        mask
    }

    #[inline(always)]
    fn select(self, mask: bool, yes: f32, no: f32) -> f32 {
        if mask { yes } else { no }
    }

    #[inline(always)]
    fn is_less(self, a: f32, b: f32) -> bool {
        a < b
    }

    #[inline(always)]
    fn is_within(self, a: f32, bound: f32) -> bool {
        magnitude(a) < bound.to_bits()
    }

    #[inline(always)]
    fn larger(self, a: f32, b: f32) -> f32 {
        f32::from_bits(a.to_bits().max(b.to_bits()))
    }

    #[inline(always)]
    fn copysign(self, a: f32, b: f32) -> f32 {
        a.copysign(b)
    }

    #[inline(always)]
    fn add_bits(self, a: f32, b: f32) -> f32 {
        f32::from_bits(a.to_bits().wrapping_add(b.to_bits()))
    }

    #[inline(always)]
    fn cancel(self, left: [f32; 3], right: [f32; 3]) -> bool {
        cancel(left[0], right[0]) || cancel(left[1], right[1]) || cancel(left[2], right[2])
    }

    #[inline(always)]
    fn exact_weights(self, x: [f32; 3], y: [f32; 3]) -> [f32; 3] {
        Self::exact_weights(x, y)
    }
}

/// A ray on a tree's grid, as [`Float`] tests it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRay {
    /// The origin, in whole cells.
    pub origin: [f32; 3],
    /// The origin moved forward by the padding, from which entries are measured.
    pub entry_origin: [f32; 3],
    /// The origin moved back by the padding, from which exits are measured.
    pub exit_origin: [f32; 3],
    /// The reciprocal of the direction.
    pub inverse: [f32; 3],
    /// The axis of the direction's largest component; the lowest among equals.
    pub major: u8,
    /// The slopes of axes `major + 1` and `major + 2` (modulo 3) against the major one.
    pub shear: [f32; 2],
}

/// The nearest whole number, ties to even, with no negative zero.
#[inline(always)]
pub(crate) fn round_to_cell(value: f32) -> f32 {
    const WHOLE: f32 = power_of_two(23);
    let shift = WHOLE.copysign(value);
    if magnitude(value) < magnitude(WHOLE) { (value + shift) - shift } else { value }
}

#[inline(always)]
fn key(distance: f32) -> Key {
    distance.to_bits() as Key
}

/// The axes across, up and along a ray.
#[inline(always)]
fn axes(major: u8) -> [usize; 3] {
    // With a match, the optimiser knows that each is under 3.
    let [across, up, along] = match major {
        0 => AXIS_ORDERS[0],
        1 => AXIS_ORDERS[1],
        _ => AXIS_ORDERS[2],
    };
    [across.into(), up.into(), along.into()]
}

/// A node's planes along one axis, in the order in which a ray meets them.
struct Planes<'a> {
    slabs: Slabs<Float>,
    entries: &'a [u8; 8],
    exits: &'a [u8; 8],
}

impl<'a> Planes<'a> {
    #[inline(always)]
    fn new(ray: &FloatRay, boxes: &'a Boxes, axis: usize) -> Self {
        let frame = boxes.frame();
        let along = RayAxis::<Float> {
            inverse: ray.inverse[axis],
            entry_origin: ray.entry_origin[axis],
            exit_origin: ray.exit_origin[axis],
        };
        let exponent = f32::from_bits(u32::from(frame.exponent[axis]) << EXPONENT_SHIFT);
        let backward = usize::from(along.inverse.is_sign_negative());
        Self {
            slabs: along.slabs(Float, frame.corner[axis] as f32, exponent),
            entries: &boxes.planes()[axis][backward],
            exits: &boxes.planes()[axis][1 - backward],
        }
    }

    #[inline(always)]
    fn enter(&self, slot: usize) -> Key {
        key(self.slabs.enter(self.entries[slot].into()))
    }

    #[inline(always)]
    fn leave(&self, slot: usize) -> Key {
        key(self.slabs.leave(self.exits[slot].into()))
    }
}

/// Where a ray enters a box, if it meets it. Most boxes are ruled out after two or three planes.
#[inline(always)]
fn entry([x, y, z]: &[Planes; 3], slot: usize, span: Span) -> Option<Key> {
    let leave_x = Some(x.leave(slot)).filter(|&leave| leave >= span.entry)?;
    let leave_y = Some(y.leave(slot)).filter(|&leave| leave >= span.entry)?;
    let enter_x = Some(x.enter(slot)).filter(|&enter| enter <= leave_y)?;
    let enter_y = Some(y.enter(slot)).filter(|&enter| enter <= leave_x)?;
    let leave_z = Some(z.leave(slot)).filter(|&leave| leave >= enter_x && leave >= enter_y)?;
    let entry = span.entry.max(enter_x).max(enter_y).max(z.enter(slot));
    (entry <= leave_x && entry <= leave_y && entry <= leave_z && entry <= span.limit).then_some(entry)
}

/// A leaf's vertices in the frame in which the ray is the third axis, with a place for any vertex number.
#[inline(always)]
fn sheared(ray: &FloatRay, leaf: &Triangles) -> [[f32; 3]; 8] {
    let [across, up, along] = axes(ray.major);
    let shear =
        Shear::<Float> { origin: [ray.origin[across], ray.origin[up], ray.origin[along]], slopes: ray.shear };
    let mut sheared = [[0.0; 3]; 8];
    for (vertex, sheared) in sheared[..Triangles::VERTICES].iter_mut().enumerate() {
        let coordinate = |axis: usize| leaf.coordinate(vertex, axis) as f32;
        *sheared = shear.apply([coordinate(across), coordinate(up), coordinate(along)]);
    }
    sheared
}

impl Facets for Float {
    fn facet(self, ray: &FloatRay, leaf: &Triangles, lane: usize) -> Option<Facet> {
        let sheared = sheared(ray, leaf);
        let row = |axis: usize| leaf.corners(lane).map(|vertex| sheared[vertex][axis]);
        let crossing = Crossing::new(self, row(0), row(1), true).filter(|crossing| crossing.inside)?;
        let [a, b, c] = crossing.weights;
        let area = (a + b) + c;
        let share =
            |weight: f32| Some(weight / area).filter(|&share| share >= Self::MIN_WEIGHT).unwrap_or(0.0);
        let [.., along] = axes(ray.major);
        let is_front = area.is_sign_negative() != ray.inverse[along].is_sign_negative();
        Some(Facet { u: share(b), v: share(c), is_front })
    }
}

impl Format for Float {
    type Ray = FloatRay;

    #[inline(always)]
    fn key(self, distance: f32) -> Key {
        key(distance)
    }

    #[inline(always)]
    fn distance(self, key: Key) -> f32 {
        f32::from_bits(key as u32)
    }

    #[inline(always)]
    fn prepare(self, ray: &Ray, to_grid: &Transform) -> Option<FloatRay> {
        let [x, y, z] = to_grid.point(ray.origin());
        let direction = to_grid.vector(ray.direction());
        let origin = [round_to_cell(x), round_to_cell(y), round_to_cell(z)];
        let reach = largest(origin);
        let speed = largest(direction);
        let speeds = magnitude(Self::MIN_DIRECTION)..=magnitude(Self::MAX_DIRECTION);
        if reach > magnitude(Self::MAX_ORIGIN) || !speeds.contains(&speed) {
            return None;
        }
        let mut entry_origin = origin;
        let mut exit_origin = origin;
        let mut inverse = [0.0; 3];
        let mut slope = [0.0; 3];
        for axis in 0..3 {
            let (along, kept) = RayAxis::new(
                self,
                origin[axis],
                direction[axis],
                f32::from_bits(reach),
                f32::from_bits(speed),
            );
            inverse[axis] = along.inverse;
            entry_origin[axis] = along.entry_origin;
            exit_origin[axis] = along.exit_origin;
            slope[axis] = kept;
        }
        let is_major = |axis: usize| magnitude(direction[axis]) == speed;
        let major = if is_major(0) { 0 } else { 2 - u8::from(is_major(1)) };
        let [across, up, along] = axes(major);
        let shear = [slope[across] * inverse[along], slope[up] * inverse[along]];
        Some(FloatRay { origin, entry_origin, exit_origin, inverse, major, shear })
    }

    #[inline(always)]
    fn for_each_box(self, ray: &FloatRay, boxes: &Boxes, span: Span, mut visit: impl FnMut(usize, Key)) {
        let planes = [Planes::new(ray, boxes, 0), Planes::new(ray, boxes, 1), Planes::new(ray, boxes, 2)];
        for slot in (0..boxes.count()).rev() {
            if let Some(entry) = entry(&planes, slot, span) {
                visit(slot, entry);
            }
        }
    }

    #[inline(always)]
    fn triangles(self, ray: &FloatRay, leaf: &Triangles, span: Span) -> Option<LaneHit> {
        let [.., along] = axes(ray.major);
        let sheared = sheared(ray, leaf);
        let mut nearest = None;
        let mut limit = span.limit;
        for lane in 0..leaf.count() {
            let [a, b, c] = leaf.corners(lane);
            let row = |axis: usize| [sheared[a][axis], sheared[b][axis], sheared[c][axis]];
            let Some(crossing @ Crossing { inside: true, .. }) = Crossing::new(self, row(0), row(1), true)
            else {
                continue;
            };
            let found = key(crossing.distance(self, row(2), ray.inverse[along]));
            let distance = found.max(span.entry);
            if found >= span.near && distance <= limit {
                nearest = Some(LaneHit { distance, lane: lane as u32 });
                limit = distance - 1;
            }
        }
        nearest
    }
}
