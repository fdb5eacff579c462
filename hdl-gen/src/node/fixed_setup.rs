//! Takes a world ray onto a tree's grid, in fixed point.

use kinray_core::ray::Fixed;

use super::{SetupInputs, TRANSLATION, larger, rotated};
use crate::float::{F32, quotient};
use crate::netlist::{Builder, Wire, bundle, cat, tree};

bundle! {
    /// One minor coordinate of a ray as a function of depth, as `kinray_core::ray::FixedLine`.
    struct Line[shape: ()] {
        start: 17,
        slope: 17,
        run: 17,
        shift: 5,
    }
}

bundle! {
    /// A ray on a tree's grid, as `kinray_core::ray::FixedRay`.
    struct GridRay[shape: ()] {
        major: 2,
        mirrored: 3,
        lines: 2 * Line::width(()),
        origin: 32,
        pace: 18,
        exponent: 8,
    }
}

fn dot(m: &Builder) {
    m.purpose(
        "The dot product of two binary32 vectors, plus an offset, as an integer. Factors are cut to 18 bits. A \
         product whose exponents add up to `scale` keeps its top 28 bits, and a larger one overflows.",
    );
    let row = F32::vector(m.input("row", 96));
    let vector = F32::vector(m.input("column", 96));
    let offset = F32(m.input("offset", 32));
    let scale = m.input("scale", 9);
    let factors = row.into_iter().zip(vector.map(Some)).chain([(offset, None)]);
    let terms: Vec<_> = factors
        .map(|(a, b)| {
            let left = cat([a.0.field(6, 17), m.flag(true)]).reg("left");
            let product = match b {
                Some(b) => {
                    left.times(cat([b.0.field(6, 17), m.flag(true)]).reg("right")).high(28).reg("product")
                }
                None => left.scaled(9).zero_extend(28),
            };
            let b = b.unwrap_or(F32::constant(m, 1.0));
            let exponents = (a.exponent().zero_extend(10) + b.exponent().zero_extend(10)).reg("exponents");
            let nonzero = (a.is_nonzero() & b.is_nonzero()).reg("nonzero");
            let shift = (scale.zero_extend(10) - exponents).named("shift");
            let shows = (nonzero & !shift.above(5).any()).reg("shows");
            let size = shows.gate(product.shift_right(shift.low(5).reg("places"))).reg("size");
            let term = size.zero_extend(32).negated_if(a.sign() ^ b.sign()).reg("term");
            (term, (nonzero & shift.high(1)).reg("too_large"))
        })
        .collect();
    let sum = tree(terms.iter().map(|&(term, _)| term), |a, b| (a + b).reg("partial"));
    m.outputs(&[
        ("sum", sum),
        ("overflow", cat(terms.iter().map(|&(_, too_large)| too_large)).any().reg("overflowed")),
    ]);
}

/// Just under 2^(16 + bits) over a 17-bit number whose top bit is set.
fn reciprocal(divisor: Wire<'_>, bits: u32) -> Wire<'_> {
    let describe = |m: &Builder| {
        m.purpose("Just under the reciprocal of a number from a half to one.");
        let divisor = cat([m.input("a", 16), m.flag(true)]);
        m.output("y", quotient(divisor.literal(0x1_ffff_u32), divisor, bits));
    };
    let module = format!("kinray_reciprocal{bits}");
    divisor.builder().instance(&module, "reciprocal", describe, &[("a", divisor.low(16))]).get("y")
}

pub(super) fn setup(m: &Builder, beats: u32) {
    m.purpose("Takes a world ray onto a tree's grid, as a line that climbs its major axis.");
    let given = SetupInputs::new(m, beats);
    let SetupInputs { beats, origin, direction, .. } = given;

    m.note("Transform the origin into units, and the direction at the scale of its largest possible term.");
    let transformed = |vector, offsets: [_; 3], scale| {
        let inputs = |axis| {
            [("row", given.row(axis)), ("column", vector), ("offset", offsets[axis]), ("scale", scale)]
        };
        let dots = beats.instances("kinray_dot", "dot", dot, (0..3).map(inputs));
        Vec::from_iter(dots.iter().map(|dot| [dot.get("sum"), dot.get("overflow")]))
    };
    let top = |values: &[_]| {
        let exponents = values.iter().map(|&value| F32(value).exponent());
        let thirds: Vec<_> = exponents
            .collect::<Vec<_>>()
            .chunks(3)
            .map(|three| tree(three.to_vec(), larger).reg("top"))
            .collect();
        tree(thirds, larger).reg("topmost").zero_extend(9)
    };
    let scale = (top(&given.entries[..TRANSLATION]) + top(&direction.chunks(32))).named("scale");
    let unit_scale = m.constant(9, Fixed::UNIT_EXPONENT - Fixed::LEAST_SHIFT);
    let origin = transformed(origin, [0, 1, 2].map(|axis| given.translation(axis)), unit_scale);
    let direction = transformed(direction, [m.zero(32); 3], scale.reg("direction_scale"));
    let overflow = cat(origin.iter().map(|&[_, overflow]| overflow)).any();
    let origin: Vec<_> = origin.into_iter().map(|[sum, _]| sum).collect();
    let direction: Vec<_> = direction.into_iter().map(|[sum, _]| sum).collect();

    m.note("Scale the direction to 17 bits, and put its major axis first.");
    let backward = [0, 1, 2].map(|axis| direction[axis].high(1).named("backward"));
    let sizes = [0, 1, 2].map(|axis| direction[axis].low(30).negated_if(backward[axis]).above(6).reg("size"));
    let (lead, spare) = (sizes[0] | sizes[1] | sizes[2]).high(8).normalized();
    let spare = spare.reg("spare");
    let speeds = sizes.map(|size| size.shift_left(spare).high(17).reg("speed"));
    let is_major = |axis: usize| {
        !speeds[axis].below(speeds[(axis + 1) % 3]) & !speeds[axis].below(speeds[(axis + 2) % 3])
    };
    let major = (!is_major(0)).gate(cat([is_major(1), !is_major(1)])).reg("major");
    let speeds = rotated(speeds, major).map(|speed| speed.reg("ranked_speed"));
    let bias = m.constant(11, 127 + Fixed::UNIT_EXPONENT - Fixed::LEAST_SHIFT);
    let exponent = (bias.plus(spare) - scale.zero_extend(11)).reg("exponent");
    let is_scaled =
        lead.high(1) & !exponent.below(exponent.literal(32_u8)) & exponent.below(exponent.literal(254_u8));
    let mirrored = rotated(backward, major).map(|flag| flag.reg("mirrored"));
    let origin = rotated([0, 1, 2].map(|axis| origin[axis]), major).map(|part| part.reg("ranked_origin"));
    let origin = [0, 1, 2].map(|place| {
        let inverted = origin[place] ^ mirrored[place].repeat(32);
        cat([inverted.low(16), inverted.above(16).plus(mirrored[place])]).reg("mirrored_origin")
    });

    m.note("Each minor axis gets its slope, its value at depth zero, and the slope's reciprocal.");
    let pace = reciprocal(speeds[0], 18).named("pace");
    let lines =
        beats.map([1, 2].map(|place| vec![speeds[place], pace, origin[place], origin[0]]).to_vec(), |item| {
            let [speed, pace, across, along] = item[..] else { unreachable!("four wires") };
            let slope = speed.times(pace).field(17, 17).reg("rough_slope");
            let slope = cat([slope.bit(0) | !slope.any(), slope.above(1)]).reg("slope");
            let rise = slope.zero_extend(18).times_signed(along).above(17).reg("rise");
            let start = (across.sign_extend(33) - rise).reg("start");
            let crosses = (start.above(16).all() | !start.above(16).any()).reg("crosses");
            let shift = slope.leading_zeros().reg("shift");
            let run = reciprocal(slope.shift_left(shift).reg("normal_slope"), 17);
            vec![Line { start: start.low(17), slope, run, shift }.pack(()), crosses]
        });
    let (lines, crosses): (Vec<_>, Vec<_>) = lines.iter().map(|outputs| (outputs[0], outputs[1])).unzip();
    let ray = GridRay {
        major,
        mirrored: cat(mirrored),
        lines: cat(lines),
        origin: origin[0],
        pace,
        exponent: exponent.low(8),
    };
    m.outputs(&[
        ("ray", ray.pack(())),
        ("in_range", (is_scaled & !overflow).reg("fits") & crosses[0] & crosses[1]),
    ]);
}
