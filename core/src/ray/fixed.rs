//! The node test in fixed point, to the bit, for chips with no FPU and FPGAs with 18×18 multipliers.
//!
//! Coordinates are the top 16 bits of a tree's; call their step a unit. A ray becomes a line that
//! climbs the grid along its major axis, mirrored so that it climbs the other two as well. A place on
//! it is a depth along that axis, and only the last step turns a depth into a distance, which has the
//! bits of an f32 so that trees can be compared. `docs/rays.md` states the range and the precision.

use super::query::power_of_two;
use super::{Boxes, Facet, Facets, Format, GRID_BITS, Key, LaneHit, Ray, Span, Transform, Triangles};

/// The fixed-point format. It uses integers alone. A [`Key`] is the bits of an f32 distance.
///
/// A ray that is out of its range for a tree misses that tree, so cast through a
/// [`FixedScene`](super::FixedScene), which refuses such a ray.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fixed;

/// A ray on a tree's grid, as [`Fixed`] tests it. Arrays start at the major axis, or just after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedRay {
    /// The axis of the direction's largest component; the lowest among equals.
    pub major: u8,
    /// Whether the ray runs backward along each axis, whose coordinates are then inverted.
    pub mirrored: [bool; 3],
    /// The line on the two minor axes.
    pub lines: [FixedLine; 2],
    /// The depth of the origin.
    pub origin: i32,
    /// The distance that a unit of depth takes: an 18-bit significand.
    pub pace: u32,
    /// Its scale: the biased exponent of the distance to a depth 2³⁰ past the origin, if `pace` is 2¹⁷.
    pub exponent: u8,
}

/// One minor coordinate of a [`FixedRay`], as a function of depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedLine {
    /// Its value at depth zero, from −2¹⁶ to 2¹⁶ − 1.
    pub start: i32,
    /// Its slope, in 2⁻¹⁷. Never zero.
    pub slope: u32,
    /// The slope's reciprocal, rounded down, is `run · 2^(shift − 16)`.
    pub run: u32,
    /// From 0 to 16.
    pub shift: u32,
}

const SPARE_BITS: u32 = GRID_BITS - Fixed::GRID_BITS;
const LAST: u32 = (1 << Fixed::GRID_BITS) - 1;

impl Fixed {
    /// The bits of a grid that it reads. It takes any tree, and one built with this many loses least.
    pub const GRID_BITS: u32 = 16;
    /// The sum of two biased exponents at which a product of two 18-bit significands counts units.
    pub const UNIT_EXPONENT: u32 = 2 * (127 + 17) + SPARE_BITS;
    /// Such a product must lose at least this many bits, which keeps a term of the origin under 2²⁸ units.
    pub const LEAST_SHIFT: u32 = 8;
    /// Units by which a box's entry planes are moved out: a sheared vertex is rounded by less.
    pub const ENTRY_PADDING: u32 = 1;
    /// Units by which its exit planes are moved out, which also covers rounding the reciprocal down.
    pub const EXIT_PADDING: u32 = 4;
    /// The bits after the point in a corner's share of a hit.
    pub const WEIGHT_BITS: u32 = 15;
}

/// An f32 cut to 18 significant bits.
#[derive(Clone, Copy)]
struct Short {
    is_negative: bool,
    exponent: u32,
    significand: u32,
}

impl From<f32> for Short {
    #[inline(always)]
    fn from(value: f32) -> Self {
        let bits = value.to_bits();
        let exponent = value.to_bits() >> 23 & 0xff;
        let significand = if exponent == 0 { 0 } else { 1 << 17 | bits >> 6 & 0x1_ffff };
        Self { is_negative: bits >> 31 != 0, exponent, significand }
    }
}

/// `a · b`, rounded toward zero, where a product whose exponents add up to `scale` is not shifted.
#[inline(always)]
fn term(a: Short, b: Short, scale: u32) -> Option<i32> {
    if a.significand == 0 || b.significand == 0 {
        return Some(0);
    }
    let shift = scale.checked_sub(a.exponent + b.exponent + Fixed::LEAST_SHIFT)?;
    let product = ((u64::from(a.significand) * u64::from(b.significand)) >> Fixed::LEAST_SHIFT) as u32;
    let size = product.checked_shr(shift).unwrap_or(0) as i32;
    Some(if a.is_negative != b.is_negative { -size } else { size })
}

/// A ray on the grid: its origin in units, and its direction scaled until a component has 30 bits.
struct OnGrid {
    origin: [i32; 3],
    direction: [i32; 3],
    exponent: u8,
}

fn transform(ray: &Ray, to_grid: &Transform) -> Option<OnGrid> {
    let columns = to_grid.columns();
    let top = |values: &[f32]| values.iter().fold(0, |top, &value| Short::from(value).exponent.max(top));
    let from = ray.origin();
    let along = ray.direction();
    let scale = top(columns[..3].as_flattened()) + top(&along) + Fixed::LEAST_SHIFT;
    let mut origin = [0; 3];
    let mut direction = [0; 3];
    for row in 0..3 {
        origin[row] = term(columns[3][row].into(), 1.0.into(), Fixed::UNIT_EXPONENT)?;
        for column in 0..3 {
            let entry = columns[column][row].into();
            origin[row] += term(entry, from[column].into(), Fixed::UNIT_EXPONENT)?;
            direction[row] += term(entry, along[column].into(), scale)?;
        }
    }
    // A rigid transform leaves at most four leading zeros. With more than seven, bits are lost.
    let spare = direction.iter().fold(0, |all, part| all | part.unsigned_abs()).leading_zeros() - 2;
    let exponent = (127 + Fixed::UNIT_EXPONENT + spare).wrapping_sub(scale);
    let is_in_range = spare < 8 && (32..=253).contains(&exponent);
    is_in_range.then(|| OnGrid {
        origin,
        direction: direction.map(|part| part << spare),
        exponent: exponent as u8,
    })
}

/// Just under 2³⁴ over a 17-bit number whose top bit is set: 18 bits, the top one set.
#[inline(always)]
fn reciprocal(divisor: u32) -> u32 {
    // Two steps keep to 32-bit division.
    let dividend = 0x1_ffff << 15;
    let divisor = divisor.max(1);
    (dividend / divisor) << 2 | (((dividend % divisor) << 2) / divisor)
}

/// The axis `place` after `major`.
#[inline(always)]
fn axis(major: u8, place: usize) -> usize {
    [0, 1, 2, 0, 1, 2][(usize::from(major & 3) + place) % 6]
}

impl FixedRay {
    /// A coordinate of the tree on the axis `place` after the major one, in mirrored units.
    #[inline(always)]
    fn units(&self, place: usize, coordinate: u32) -> u32 {
        coordinate >> SPARE_BITS ^ if self.mirrored[place] { LAST } else { 0 }
    }

    /// The distance to a depth, rounded down; `None` behind the origin.
    #[inline(always)]
    fn distance(&self, depth: u32) -> Option<Key> {
        let ahead = u32::try_from(depth as i32 - self.origin).ok()?;
        if ahead == 0 {
            return Some(0);
        }
        let spare = ahead.leading_zeros() - 1;
        let product = ((u64::from(ahead << spare >> 13) * u64::from(self.pace)) >> 11) as u32;
        let carry = product >> 24;
        Some(((u32::from(self.exponent) + carry - spare) << 23 | product >> carry & 0x7f_ffff) as Key)
    }
}

impl FixedLine {
    /// The depth at which the line has risen by `rise`, rounded down; at least 2¹⁶ if that is off the grid.
    #[inline(always)]
    fn depth(&self, rise: u32) -> u32 {
        if rise > LAST >> self.shift {
            return u32::MAX;
        }
        ((u64::from(rise << self.shift) * u64::from(self.run)) >> 16) as u32
    }
}

/// One axis of a node's lattice, in mirrored units: as depths, or on a minor axis as rises of the line.
struct Slabs<'a> {
    exponent: u32,
    /// All ones on a mirrored axis.
    mirror: i32,
    entry_base: i32,
    exit_base: i32,
    entry_planes: &'a [u8; 8],
    exit_planes: &'a [u8; 8],
}

impl<'a> Slabs<'a> {
    #[inline(always)]
    fn new(ray: &FixedRay, boxes: &'a Boxes, place: usize) -> Self {
        let axis = axis(ray.major, place);
        let frame = boxes.frame();
        let backward = ray.mirrored[place];
        let corner = ray.units(place, frame.corner[axis]) as i32;
        let (start, entry_padding, exit_padding) = match place {
            0 => (0, 0, 0),
            _ => (ray.lines[place - 1].start, Fixed::ENTRY_PADDING, Fixed::EXIT_PADDING),
        };
        Self {
            exponent: u32::from(frame.exponent[axis] & 31),
            mirror: -i32::from(backward),
            entry_base: corner - start - entry_padding as i32,
            // Corner and step are rounded down apart, so their sum may be a unit short.
            exit_base: corner - start + exit_padding as i32 + 1,
            entry_planes: &boxes.planes()[axis][usize::from(backward)],
            exit_planes: &boxes.planes()[axis][usize::from(!backward)],
        }
    }

    #[inline(always)]
    fn offset(&self, step: u8) -> i32 {
        (u32::from(step) << self.exponent >> SPARE_BITS) as i32 ^ self.mirror
    }

    #[inline(always)]
    fn enter(&self, slot: usize) -> u32 {
        (self.offset(self.entry_planes[slot]) + self.entry_base).max(0) as u32
    }

    /// `None` if the line is past the plane at depth zero.
    #[inline(always)]
    fn leave(&self, slot: usize) -> Option<u32> {
        u32::try_from(self.offset(self.exit_planes[slot]) + self.exit_base).ok()
    }
}

/// The depth at which a ray's line enters a box, if the ray meets it.
#[inline(always)]
fn entry(ray: &FixedRay, [major, minors @ ..]: &[Slabs; 3], slot: usize) -> Option<u32> {
    let mut enter = major.enter(slot);
    let mut leave = major.leave(slot)?.min(LAST);
    for (line, slabs) in ray.lines.iter().zip(minors) {
        leave = Some(leave.min(line.depth(slabs.leave(slot)?))).filter(|&leave| leave >= enter)?;
        enter = Some(enter.max(line.depth(slabs.enter(slot)))).filter(|&enter| enter <= leave)?;
    }
    (leave as i32 >= ray.origin).then_some(enter)
}

/// A leaf's vertices as their two offsets from the line and their depth, with a place for any vertex number.
#[inline(always)]
fn sheared(ray: &FixedRay, leaf: &Triangles) -> [[i32; 3]; 8] {
    let mut sheared = [[0; 3]; 8];
    for (vertex, sheared) in sheared[..Triangles::VERTICES].iter_mut().enumerate() {
        let units = |place: usize| ray.units(place, leaf.coordinate(vertex, axis(ray.major, place)));
        let z = units(0);
        let aside = |place: usize| {
            let line = &ray.lines[place - 1];
            units(place) as i32 - line.start - ((u64::from(line.slope) * u64::from(z)) >> 17) as i32
        };
        *sheared = [aside(1), aside(2), z as i32];
    }
    sheared
}

/// If a triangle of sheared vertices covers the line: each corner's weight in 16 bits, and whether the corners
/// run anticlockwise as seen from a lesser depth.
#[inline(always)]
fn weights([a, b, c]: [[i32; 3]; 3]) -> Option<([u64; 3], bool)> {
    let edge =
        |p: [i32; 3], q: [i32; 3]| i64::from(p[0]) * i64::from(q[1]) - i64::from(p[1]) * i64::from(q[0]);
    let u = edge(b, c);
    let v = edge(c, a);
    let w = edge(a, b);
    let is_negative = u < 0 || v < 0 || w < 0;
    if is_negative == (u > 0 || v > 0 || w > 0) {
        return None;
    }
    let areas = [u, v, w].map(i64::unsigned_abs);
    let spare = (areas[0] | areas[1] | areas[2]).leading_zeros();
    Some((areas.map(|area| area << spare >> 48), is_negative))
}

/// The depth at which a triangle of sheared vertices covers the line.
#[inline(always)]
fn depth([a, b, c]: [[i32; 3]; 3]) -> Option<u32> {
    let ([u, v, w], _) = weights([a, b, c])?;
    let volume = u * a[2] as u64 + v * b[2] as u64 + w * c[2] as u64;
    Some(((volume >> 15 << 15) / (u + v + w)) as u32)
}

impl Facets for Fixed {
    fn facet(self, ray: &FixedRay, leaf: &Triangles, lane: usize) -> Option<Facet> {
        let sheared = sheared(ray, leaf);
        let ([a, b, c], faces_line) = weights(leaf.corners(lane).map(|vertex| sheared[vertex]))?;
        let share = |weight: u64| {
            let steps = ((weight as u32) << Self::WEIGHT_BITS) / (a + b + c) as u32;
            steps as f32 * power_of_two(-(Self::WEIGHT_BITS as i32))
        };
        // Each mirrored axis turns the corners' order round.
        let is_front = ray.mirrored.iter().fold(faces_line, |is_front, mirrored| is_front ^ mirrored);
        Some(Facet { u: share(b), v: share(c), is_front })
    }
}

impl Format for Fixed {
    type Ray = FixedRay;

    #[inline(always)]
    fn key(self, distance: f32) -> Key {
        distance.to_bits() as Key
    }

    #[inline(always)]
    fn distance(self, key: Key) -> f32 {
        f32::from_bits(key as u32)
    }

    fn prepare(self, ray: &Ray, to_grid: &Transform) -> Option<FixedRay> {
        let OnGrid { origin, direction, exponent } = transform(ray, to_grid)?;
        let speeds = direction.map(|part| part.unsigned_abs() >> 13);
        let is_major = |axis: usize| speeds.iter().all(|&speed| speed <= speeds[axis]);
        let major = if is_major(0) { 0 } else { 2 - u8::from(is_major(1)) };
        let mirrored = [0, 1, 2].map(|place| direction[axis(major, place)] < 0);
        let origin = [0, 1, 2].map(|place| {
            let along = origin[axis(major, place)];
            if mirrored[place] { LAST as i32 - along } else { along }
        });
        let pace = reciprocal(speeds[axis(major, 0)]);
        let line = |place: usize| {
            let slope = (((u64::from(speeds[axis(major, place)]) * u64::from(pace)) >> 17) as u32).max(1);
            let start = i64::from(origin[place]) - ((i64::from(slope) * i64::from(origin[0])) >> 17);
            let shift = slope.leading_zeros() - 15;
            let line = FixedLine { start: start as i32, slope, run: reciprocal(slope << shift) >> 1, shift };
            // Any other line passes the grid by.
            (-(1 << 16)..1 << 16).contains(&start).then_some(line)
        };
        Some(FixedRay { major, mirrored, lines: [line(1)?, line(2)?], origin: origin[0], pace, exponent })
    }

    #[inline(always)]
    fn for_each_box(self, ray: &FixedRay, boxes: &Boxes, span: Span, mut visit: impl FnMut(usize, Key)) {
        let slabs = [Slabs::new(ray, boxes, 0), Slabs::new(ray, boxes, 1), Slabs::new(ray, boxes, 2)];
        for slot in (0..boxes.count()).rev() {
            if let Some(depth) = entry(ray, &slabs, slot)
                && let entry = ray.distance(depth).unwrap_or(0).max(span.entry)
                && entry <= span.limit
            {
                visit(slot, entry);
            }
        }
    }

    #[inline(always)]
    fn triangles(self, ray: &FixedRay, leaf: &Triangles, span: Span) -> Option<LaneHit> {
        let sheared = sheared(ray, leaf);
        let mut nearest = None;
        let mut limit = span.limit;
        for lane in 0..leaf.count() {
            let [a, b, c] = leaf.corners(lane);
            let Some(found) =
                depth([sheared[a], sheared[b], sheared[c]]).and_then(|depth| ray.distance(depth))
            else {
                continue;
            };
            let distance = found.max(span.entry);
            if found >= span.near && distance <= limit {
                nearest = Some(LaneHit { distance, lane: lane as u32 });
                limit = distance - 1;
            }
        }
        nearest
    }
}
