//! Boxes and triangles in fixed point: the decompressor, and the lane. No factor is over 18 bits.

use kinray_core::ray::{Fixed, NodeKind};

use super::fixed_setup::{GridRay, Line};
use super::{Beats, Clipped, Facet, LANE, LaneResult, NodeBits, Sheared, Span, larger, rotated};
use crate::float::{F32, quotient};
use crate::netlist::{Builder, Ports, Wire, bundle, cat, pick, tree};

/// For a triangle: six for the edges and three weights. For boxes: eight planes.
pub(super) const PRODUCTS: [u32; 2] = [9, 8];
/// A sheared vertex: two signed offsets from the line, and a depth.
const VERTEX_BITS: u32 = 18 + 18 + 16;

bundle! {
    /// One axis of a node's lattice, in mirrored units: as depths, or on a minor axis as rises of the line.
    struct Axis[shape: ()] {
        exponent: 5,
        mirrored: 1,
        entry_base: 19,
        exit_base: 19,
    }
}

bundle! {
    /// What a lane needs of a ray to turn depths into distances.
    struct Ruler[shape: ()] {
        origin: 32,
        pace: 18,
        exponent: 8,
    }
}

/// For each of four lanes, whether its two places are met, and their keys.
pub(super) fn lanes<'m>(
    beats: Beats<'m>,
    node: NodeBits<'m>,
    ray: Wire<'m>,
    span: Wire<'m>,
    with_facets: bool,
) -> Vec<LaneResult<'m>> {
    let m = ray.builder();
    let local = GridRay::unpack((), ray);
    m.note("Shear the six vertices, so that the ray becomes the depth axis.");
    let points = (0..6).map(|vertex| {
        let point = cat((0..3).map(|axis| node.coordinates(axis).field(24 * vertex + 8, 16)));
        [("point", point), ("major", local.major), ("mirrored", local.mirrored), ("lines", local.lines)]
    });
    let vertices = beats.instances("kinray_shear", "shear", shear, points);
    let vertices = cat(vertices.iter().map(|sheared| sheared.get("vertex"))).named("vertices");

    m.note("Put the lattice's major axis first, and measure the others from the line.");
    let lines = local.lines.split::<2>().map(|line| Line::unpack((), line));
    let frame = [0, 1, 2].map(|axis| cat([node.corner(axis).high(16), node.exponent(axis).low(5)]));
    let frame = rotated(frame, local.major);
    let axes = [0, 1, 2].map(|place: usize| {
        let mirrored = local.mirrored.bit(place as u32);
        let corner = (frame[place].low(16) ^ mirrored.repeat(16)).reg("corner").zero_extend(19);
        let (base, entry_padding, exit_padding) = match place {
            0 => (corner, 0, 0),
            _ => (corner - lines[place - 1].start.sign_extend(19), Fixed::ENTRY_PADDING, Fixed::EXIT_PADDING),
        };
        let entry_base = base - base.literal(entry_padding);
        let exit_base = base + base.literal(exit_padding + 1);
        Axis { exponent: frame[place].above(16), mirrored, entry_base, exit_base }.pack(()).reg("axis")
    });

    m.note("Each lane takes its triangle's corners, and its two boxes' planes.");
    let is_leaf = node.is(NodeKind::Triangles).named("leaf");
    let reach = local.origin.above(16).any();
    let floor = (!local.origin.high(1)).gate(cat([local.origin.low(16), reach])).reg("floor");
    let inputs = |lane: u32| {
        let planes = (0..3).flat_map(|axis| node.planes(axis)).map(|side| side.field(16 * lane, 16));
        [
            ("is_leaf", is_leaf),
            ("vertices", vertices),
            ("corners", node.corners(lane)),
            ("major", local.major),
            ("axes", cat(axes)),
            ("planes", cat(planes)),
            ("runs", cat(lines.map(|line| cat([line.run, line.shift])))),
            ("floor", floor),
        ]
    };
    let places = beats.instances(LANE, "lane", |m| lane(m, with_facets), (0..4).map(inputs));

    m.note("Depths become distances, which compare between trees.");
    let ruler = Ruler { origin: local.origin, pace: local.pace, exponent: local.exponent }.pack(());
    let inputs = places.iter().map(|lane| {
        let found = [("crossed", lane.get("met")), ("depths", lane.get("depths"))];
        [&found[..], &[("is_leaf", is_leaf), ("ruler", ruler), ("span", span)]].concat()
    });
    let measured = beats.instances("kinray_measure", "measure", measure, inputs);
    let result = |(measured, lane): (&Ports<'m>, &Ports<'m>)| LaneResult {
        met: measured.get("met"),
        keys: measured.get("keys"),
        facet: lane.find("facet"),
    };
    measured.iter().zip(&places).map(result).collect()
}

fn shear(m: &Builder) {
    m.purpose(
        "Gives a vertex's depth along a ray's major axis, and its two offsets from the ray at that depth.",
    );
    let point = m.input("point", 48);
    let major = m.input("major", 2);
    let mirrored = m.input("mirrored", 3);
    let lines = m.input("lines", 2 * Line::width(())).split::<2>().map(|line| Line::unpack((), line));
    let ranked = rotated(point.split(), major);
    let [z, x, y] =
        [0, 1, 2].map(|place| (ranked[place] ^ mirrored.bit(place as u32).repeat(16)).reg("units"));
    let [x, y] = [(x, lines[0]), (y, lines[1])].map(|(across, line)| {
        let rise = line.slope.times(z).high(16).reg("rise");
        ((across.zero_extend(18) - line.start.sign_extend(18)).reg("offset") - rise.zero_extend(18))
            .reg("aside")
    });
    m.output("vertex", cat([x, y, z]));
}

/// One side of a box on a minor axis, before its multiplication.
#[derive(Clone, Copy)]
struct Side<'m> {
    /// How far the line must rise to the plane, scaled by the reciprocal's shift.
    rise: Wire<'m>,
    run: Wire<'m>,
    /// Whether the line reaches the plane only past the grid.
    is_beyond: Wire<'m>,
}

/// A box as a line sees it. A depth with bit 16 set is past the grid.
struct Slabs<'m> {
    near: Wire<'m>,
    far: Wire<'m>,
    /// Entries first.
    sides: [Side<'m>; 4],
    /// Whether the line is already past one of the exits at depth zero.
    is_passed: Wire<'m>,
}

/// `steps` has the low and high plane of each axis, the major one first.
fn slabs<'m>(axes: [Axis<'m>; 3], runs: [Wire<'m>; 2], steps: [Wire<'m>; 3]) -> Slabs<'m> {
    let plane = |place: usize, exit: usize| {
        let axis = axes[place];
        let [low, high] = steps[place].split();
        let step = axis.mirrored.select([high, low][exit], [low, high][exit]).reg("step");
        let offset = step.zero_extend(25).shift_left(axis.exponent).high(17).zero_extend(19);
        ((offset ^ axis.mirrored.repeat(19)) + [axis.entry_base, axis.exit_base][exit]).reg("plane")
    };
    let is_past = |plane: Wire<'m>| plane.field(16, 2).any();
    let sides = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(minor, exit)| {
        let rise = plane(1 + minor, exit);
        let is_ahead = !rise.high(1);
        let shift = runs[minor].high(5).with(rise);
        let too_high = !rise.builder().constant(18, u16::MAX).shift_right(shift);
        Side {
            rise: is_ahead.gate(rise.low(16).shift_left(shift)),
            run: runs[minor].low(17),
            is_beyond: (is_ahead & (rise.low(18) & too_high).any()).reg("is_beyond"),
        }
    });
    let near = plane(0, 0);
    let far = plane(0, 1);
    Slabs {
        near: (!near.high(1)).gate(cat([near.low(16), is_past(near)])).reg("near"),
        far: (far.low(16) | is_past(far).repeat(16)).reg("far").zero_extend(17),
        sides,
        is_passed: cat([0, 1, 2].map(|place| plane(place, 1).high(1))).any().reg("is_passed"),
    }
}

/// Where the line enters a box, and whether it is inside it at some depth from `floor` on.
fn clip<'m>(slabs: &Slabs<'m>, depths: &[Wire<'m>], floor: Wire<'m>) -> Clipped<'m> {
    let depth = |side: usize| cat([depths[side].low(16), depths[side].bit(16) | slabs.sides[side].is_beyond]);
    let smaller = |a: Wire<'m>, b: Wire<'m>| a.below(b).select(a, b);
    let enter = larger(larger(slabs.near, depth(0)), depth(1)).reg("enter");
    let leave = smaller(smaller(slabs.far, depth(2)), depth(3)).reg("leave");
    Clipped {
        entry: enter.low(16),
        overlaps: (!leave.below(enter) & !leave.below(floor) & !slabs.is_passed).reg("overlaps"),
    }
}

fn lane<'m>(m: &'m Builder, with_facet: bool) {
    m.purpose(
        "Finds the depth at which a line crosses one triangle or enters two boxes, on the same multipliers. \
         The boxes' eight minor planes ride on the triangle's edge functions and weights.",
    );
    let is_leaf = m.input("is_leaf", 1);
    let corners = m.input("corners", 9);
    let vertices = m.input("vertices", 6 * VERTEX_BITS).chunks(VERTEX_BITS);
    let axes = m.input("axes", 3 * Axis::width(())).split().map(|axis| Axis::unpack((), axis));
    let planes = rotated(m.input("planes", 96).split(), m.input("major", 2));
    let runs = m.input("runs", 44).split();
    let floor = m.input("floor", 17);

    m.note("The planes of the two boxes, as depths and as rises of the line.");
    let boxes = [0, 8]
        .map(|low| slabs(axes, runs, planes.map(|axis| cat([0, 16].map(|side| axis.field(side + low, 8))))));
    let mut sides = boxes.iter().flat_map(|slabs| slabs.sides);
    let mut depths = Vec::new();
    let mut multiply = |a: Wire<'m>, b: Wire<'m>| {
        let (a, b) = sides.next().map_or((a, b), |side| {
            (is_leaf.select(a, side.rise.zero_extend(18)), is_leaf.select(b, side.run.zero_extend(18)))
        });
        let product = a.reg("left").times_signed(b.reg("right")).reg("product");
        depths.push(product.field(16, 17));
        product
    };

    m.note("The edge functions are exact, so no ray passes between neighbours.");
    let corner = |vertex| pick(vertex, vertices.clone()).reg("corner");
    let [a, b, c] = corners.split().map(corner).map(|corner| Sheared {
        x: corner.low(18),
        y: corner.field(18, 18),
        z: corner.high(16),
    });
    let products = [(b, c), (c, a), (a, b)].map(|(p, q)| [multiply(p.x, q.y), multiply(p.y, q.x)]);
    let edges = products.map(|[left, right]| (left - right).reg("edge_function"));
    let above = cat(edges.map(|edge| !edge.high(1) & edge.any()));
    let below = cat(edges.map(|edge| edge.high(1)));
    let inside = (above.any() ^ below.any()).reg("pierced");

    m.note("Cut them to 16-bit weights, and interpolate the depth.");
    let areas = edges.map(|edge| edge.low(35).negated_if(edge.high(1)).reg("area"));
    let spare = (areas[0] | areas[1] | areas[2]).leading_zeros().reg("area_spare");
    let weights = areas.map(|area| area.shift_left(spare).high(16).zero_extend(18));
    let parts =
        [0, 1, 2].map(|corner| multiply(weights[corner], [a, b, c][corner].z.zero_extend(18)).low(32));
    let volume = tree(parts.map(|part| part.zero_extend(34)), |a, b| a + b).high(19).reg("volume");
    let weights = weights.map(|weight| weight.reg("weight"));
    let total = tree(weights, |a, b| a + b).reg("total_weight");
    let depth = quotient(volume, total, 16).named("depth");

    let [first, second] = [0, 1].map(|index| clip(&boxes[index], &depths[4 * index..], floor));
    m.outputs(&[
        ("met", cat([is_leaf.select(inside, first.overlaps), second.overlaps])),
        ("depths", cat([is_leaf.select(depth, first.entry), second.entry])),
    ]);
    if with_facet {
        m.note("Each corner's share of the weight. Every mirrored axis turns the corners' order round.");
        let [u, v] = [weights[1], weights[2]].map(|weight| {
            let steps = F32::from_integer(quotient(weight.with(total), total, Fixed::WEIGHT_BITS + 1));
            steps.is_nonzero().gate(steps.scaled(1.0 / (1 << Fixed::WEIGHT_BITS) as f32).magnitude())
        });
        let is_front =
            axes.iter().fold(below.any(), |is_front, axis| is_front ^ axis.mirrored).reg("is_front");
        m.output("facet", Facet { u, v, is_front }.pack(()).reg("place"));
    }
}

fn measure(m: &Builder) {
    m.purpose("Turns a lane's two depths into distances, rounded down, and holds them against the span.");
    let is_leaf = m.input("is_leaf", 1);
    let crossed = m.input("crossed", 2);
    let ruler = Ruler::unpack((), m.input("ruler", Ruler::width(())));
    let [(first, is_behind), (second, _)] = m.input("depths", 32).split().map(|depth| {
        let ahead = (depth.zero_extend(32) - ruler.origin).reg("ahead");
        let spare = ahead.low(31).leading_zeros().reg("spare");
        let is_ahead = (ahead.any() & !ahead.high(1)).reg("is_ahead");
        let significand = ahead.low(31).shift_left(spare).high(18).reg("significand");
        let product = significand.times(ruler.pace).high(25).reg("scaled");
        let exponent = (ruler.exponent - spare.zero_extend(8)).reg("exponent").plus(product.high(1));
        let fraction = product.high(1).select(product.field(1, 23), product.low(23));
        (is_ahead.gate(cat([fraction, exponent])).reg("distance"), ahead.high(1))
    });
    let span = Span::unpack((), m.input_at("span", Span::width(()), first.stage()));
    let is_short = (is_leaf & (is_behind | first.below(span.near))).reg("is_short");
    let keys = [first, second].map(|key| larger(key, span.entry).reg("raised"));
    let within = cat([!span.limit.below(keys[0]) & !is_short, !span.limit.below(keys[1])]);
    m.outputs(&[("met", (crossed & within).reg("accepted")), ("keys", cat(keys))]);
}
