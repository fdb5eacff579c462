//! Boxes and triangles in f32: the decompressor, and the lane that tests two boxes or one triangle.

use std::array::from_fn;

use kinray_core::ray::{Float, NodeKind};

use super::float_setup::GridRay;
use super::{Beats, Clipped, Facet, LANE, LaneResult, NODE_BITS, NodeBits, Sheared, Span, larger, rotated};
use crate::float::{F32, Product};
use crate::netlist::{Builder, Wire, cat, pick};

/// For a triangle: six shears, six for the edges, three weights and the distance. For boxes: twelve planes.
pub(super) const PRODUCTS: [u32; 2] = [16, 12];

/// For each of four lanes, whether its two places are met, and their keys.
pub(super) fn lanes<'m>(
    beats: Beats<'m>,
    node: NodeBits<'m>,
    ray: Wire<'m>,
    span: Wire<'m>,
    with_facets: bool,
) -> Vec<LaneResult<'m>> {
    let m = ray.builder();
    let inputs = [("valid", beats.start), ("node", node.0), ("ray", ray)];
    let unpacked = m.instance("kinray_decompress", "unpack", |m| decompress(m, beats.count), &inputs);
    let inputs = unpacked.get("parts").split::<4>().map(|part| {
        let shared = ["is_leaf", "vertices", "scales", "bases"].map(|name| (name, unpacked.get(name)));
        [&shared[..], &[("part", part), ("span", span)]].concat()
    });
    let lanes = beats.instances(LANE, "lane", |m| lane(m, with_facets), inputs).into_iter();
    lanes
        .map(|lane| LaneResult { met: lane.get("met"), keys: lane.get("keys"), facet: lane.find("facet") })
        .collect()
}

fn decompress(m: &Builder, beats: u32) {
    m.purpose(
        "Does what all lanes have in common. A leaf gives six vertices relative to the ray's origin, and the \
         shear and reciprocal as `scales`. Boxes give the distances to their lattice's corner as `bases`, and \
         from plane to plane as `scales`. Each lane's part is its vertex numbers or its twelve planes.",
    );
    let beats = Beats::new(m, beats);
    let node = NodeBits(beats.input("node", NODE_BITS));
    let ray = GridRay::unpack((), beats.input("ray", GridRay::width(())));
    let is_leaf = node.is(NodeKind::Triangles).named("leaf");
    let inverse = F32::vector(ray.inverse);

    m.note("Subtract the origin from six vertices, with the major axis first, or from the corner twice.");
    let coordinates = rotated([0, 1, 2].map(|axis| node.coordinates(axis)), ray.major);
    let origin = rotated(ray.origin.split(), ray.major);
    let padded = cat([ray.entry_origin, ray.exit_origin]).chunks(32);
    let operands = (0..18).map(|index| {
        let axis = index as usize % 3;
        let mut point = coordinates[axis].field(24 * (index / 3), 24);
        let mut from = origin[axis];
        if let Some(&padded) = padded.get(index as usize) {
            point = is_leaf.select(point, node.corner(index % 3));
            from = is_leaf.select(from, padded);
        }
        [point.reg("point"), from.reg("from")]
    });
    let relative = beats.each(operands, |[point, from]| (F32::from_integer(point) - F32(from)).0);
    let products = (0..6).map(|index| [relative[index], inverse[index % 3].0]);
    let bases = beats.each(products, |[offset, inverse]| (F32(offset) * F32(inverse)).0);

    m.note("A ray that runs backward along an axis enters by the high plane.");
    let steps = cat((0..3).map(|axis| inverse[axis as usize].times_power(node.exponent(axis)).0));
    let [along, ..] = rotated(ray.inverse.split(), ray.major);
    let scales = is_leaf.select(cat([along, ray.shear]), steps).reg("factors");
    let part = |lane: u32| {
        let planes = (0..12).map(|index| {
            let slot = 2 * lane + index / 6;
            let leaving = index / 3 % 2;
            let axis = index % 3;
            let sides = node.planes(axis).map(|planes| planes.field(8 * slot, 8));
            inverse[axis as usize].sign().select(sides[1 - leaving as usize], sides[leaving as usize])
        });
        let planes = cat(planes).named("planes");
        cat([is_leaf.select(node.corners(lane), planes.low(9)), planes.above(9)])
    };
    m.outputs(&[
        ("is_leaf", is_leaf),
        ("vertices", cat(relative)),
        ("scales", scales),
        ("parts", cat((0..4).map(part)).reg("shares")),
    ]);
    m.output("bases", cat(bases));
}

/// The lane's multipliers and adders, each of which does a triangle's operation or a box's.
struct Shared<'m> {
    is_leaf: Wire<'m>,
    planes: Vec<F32<'m>>,
    steps: [F32<'m>; 3],
    bases: Vec<Wire<'m>>,
    /// Plane times step, in the order in which multipliers were asked for.
    offsets: Vec<F32<'m>>,
    /// Offset plus base, likewise.
    distances: Vec<F32<'m>>,
}

impl<'m> Shared<'m> {
    /// `a` and `b` for a triangle; for boxes, the factors of the next plane's offset.
    fn factors(&self, a: F32<'m>, b: F32<'m>) -> [F32<'m>; 2] {
        let plane = self.offsets.len();
        [a.or(self.is_leaf, self.planes[plane]), b.or(self.is_leaf, self.steps[plane % 3])]
    }

    /// `a * b` for a triangle; for boxes, the next plane's offset.
    fn multiply(&mut self, a: F32<'m>, b: F32<'m>) -> F32<'m> {
        let [a, b] = self.factors(a, b);
        let product = a * b;
        self.offsets.push(product);
        product
    }

    /// The same, with the bits that rounding drops.
    fn multiply_whole(&mut self, a: F32<'m>, b: F32<'m>) -> Product<'m> {
        let [a, b] = self.factors(a, b);
        let product = a.times_whole(b);
        self.offsets.push(product.rounded);
        product
    }

    /// `a + b` for a triangle; for boxes, the next plane's distance.
    fn add(&mut self, a: F32<'m>, b: F32<'m>) -> F32<'m> {
        let plane = self.distances.len();
        let sum = a.or(self.is_leaf, F32(self.bases[plane % 6])) + b.or(self.is_leaf, self.offsets[plane]);
        self.distances.push(sum);
        sum
    }
}

/// Where a ray enters a box, raised to `entry`, and whether that is no later than where it leaves.
fn clip<'m>(distances: &[F32<'m>], entry: Wire<'m>) -> Clipped<'m> {
    let [x, y, z] = from_fn(|axis| (!distances[axis].sign()).gate(distances[axis].magnitude()));
    let entry = larger(larger(x, y).reg("enter_xy"), larger(z, entry).reg("enter_z")).reg("enter");
    let too_soon = distances[3..].iter().map(|leave| leave.sign() | leave.magnitude().below(entry));
    Clipped { entry, overlaps: (!cat(too_soon).any()).reg("overlaps") }
}

/// Which of the numbers are positive, and which are negative.
fn signs<'m>(numbers: [F32<'m>; 3], name: &str) -> [Wire<'m>; 2] {
    [
        cat(numbers.map(F32::is_positive)).reg(&format!("{name}_above")),
        cat(numbers.map(F32::is_negative)).reg(&format!("{name}_below")),
    ]
}

fn lane(m: &Builder, with_facet: bool) {
    m.purpose(
        "Tests a ray against one triangle or two boxes, on the same multipliers and adders. The twelve planes \
         of the boxes ride on the triangle's first twelve products and sums.",
    );
    let is_leaf = m.input("is_leaf", 1);
    let vertices = m.input("vertices", 6 * 96).chunks(96);
    let scales = F32::vector(m.input("scales", 96));
    let bases = m.input_at("bases", 6 * 32, Some(3)).chunks(32);
    let part = m.input("part", 96);
    let span = Span::unpack((), m.input("span", Span::width(())));
    let planes = part.chunks(8).into_iter().map(F32::from_integer).collect();
    let mut shared = Shared { is_leaf, planes, steps: scales, bases, offsets: vec![], distances: vec![] };

    m.note("Shear the corners, so that the ray becomes the z axis.");
    let [inverse, shear_x, shear_y] = scales;
    let corners = part.low(9).split::<3>().map(|vertex| pick(vertex, vertices.clone()).reg("corner"));
    let [a, b, c] = corners.map(|corner| {
        let [z, x, y] = F32::vector(corner);
        let dx = shared.multiply(shear_x, z);
        let dy = shared.multiply(shear_y, z);
        Sheared { x: shared.add(x, -dx), y: shared.add(y, -dy), z }
    });

    m.note("Edge functions. Where two products cancel, their difference is exact, so every sign is.");
    let products = [(b, c), (c, a), (a, b)]
        .map(|(p, q)| [shared.multiply_whole(p.x, q.y), shared.multiply_whole(p.y, q.x)]);
    let [u, v, w] = products.map(|[left, right]| {
        let rounded = shared.add(left.rounded, -right.rounded);
        left.less_near(right).or(left.is_near(right, Float::CANCELLATION), rounded)
    });
    let [above, below] = signs([u, v, w], "edges").map(Wire::any);
    let inside = (above ^ below).reg("pierced");

    m.note("Interpolate the depth.");
    let partial_area = shared.add(u, v);
    let partial_volume = shared.add(u * a.z, v * b.z);
    let area = shared.add(partial_area, w);
    let depth = ((partial_volume + w * c.z) / area).named("depth");
    let found = F32((!depth.is_under(Float::MIN_DEPTH)).gate((depth * inverse).0)).reg("found");
    let hit = (inside & !found.sign() & !found.magnitude().below(span.near)).reg("hit");
    let distance = larger(found.magnitude(), span.entry).reg("distance");

    m.note("The slabs of the two boxes.");
    let [first, second] = [0, 6].map(|plane| clip(&shared.distances[plane..plane + 6], span.entry));
    let keys = [is_leaf.select(distance, first.entry), second.entry.with(distance)];
    let within = keys.map(|key| !span.limit.below(key));
    let met = cat([is_leaf.select(hit, first.overlaps) & within[0], second.overlaps & within[1]]);
    m.output("met", met.reg("accepted"));
    m.output("keys", cat(keys).reg("entries"));
    if with_facet {
        m.note("Each corner's share of the area.");
        let [u, v] = [v, w].map(|weight| {
            let share = weight / area;
            (!share.is_under(Float::MIN_WEIGHT)).gate(share.magnitude())
        });
        let is_front = (area.sign() ^ inverse.sign()).reg("is_front");
        m.output("facet", Facet { u, v, is_front }.pack(()).reg("place"));
    }
}
