//! The node pipeline: any node in, its boxes, triangles or transformed ray out, with no stalls.
//!
//! It computes what `docs/rays.md` specifies, and shares no code with `kinray_core`'s node test,
//! which is its reference.

mod beats;
mod fixed_lane;
mod fixed_setup;
mod float_lane;
mod float_setup;
mod layout;

use kinray_core::ray::NodeKind;

use self::beats::Beats;
pub(crate) use self::layout::{INDEX_BITS, NODE_BITS, NodeBits, TRANSLATION};
use crate::netlist::{Builder, Ports, Wire, bundle, cat, pick, tree};
use crate::{Config, Number};

pub(crate) const PIPELINE: &str = "kinray_node_pipeline";
pub(crate) const LANE: &str = "kinray_lane";
/// A distance that is not negative: a binary32 number without its sign.
pub(crate) const KEY_BITS: u32 = 31;

bundle! {
    /// The part of a ray that is still of interest.
    struct Span[shape: ()] {
        near: KEY_BITS,
        entry: KEY_BITS,
        limit: KEY_BITS,
    }
}

bundle! {
    /// Where on a triangle a ray crosses it, as `kinray_core::ray::Facet`. The weights have no sign.
    struct Facet[shape: ()] {
        u: KEY_BITS,
        v: KEY_BITS,
        is_front: 1,
    }
}

/// What a lane finds in its two places.
struct LaneResult<'m> {
    met: Wire<'m>,
    keys: Wire<'m>,
    /// Its triangle's, if hits are wide.
    facet: Option<Wire<'m>>,
}

/// A triangle's corner in the frame in which the ray is the z axis.
#[derive(Clone, Copy)]
struct Sheared<T> {
    x: T,
    y: T,
    z: T,
}

/// Where a ray enters a box, and whether it meets it.
struct Clipped<'m> {
    entry: Wire<'m>,
    overlaps: Wire<'m>,
}

/// The inputs of the set-up, in either arithmetic: an instance's transform, and a world ray.
struct SetupInputs<'m> {
    beats: Beats<'m>,
    /// The transform's twelve numbers, by columns.
    entries: Vec<Wire<'m>>,
    origin: Wire<'m>,
    direction: Wire<'m>,
}

impl<'m> SetupInputs<'m> {
    fn new(m: &'m Builder, beats: u32) -> Self {
        let beats = Beats::new(m, beats);
        Self {
            beats,
            entries: beats.input("transform", 384).chunks(32),
            origin: beats.input("origin", 96),
            direction: beats.input("direction", 96),
        }
    }

    /// One row of the transform, without its translation.
    fn row(&self, axis: usize) -> Wire<'m> {
        cat((0..3).map(|column| self.entries[3 * column + axis])).named(&format!("row{axis}"))
    }

    fn translation(&self, axis: usize) -> Wire<'m> {
        self.entries[TRANSLATION + axis]
    }
}

/// The bits of a ray made ready for one tree.
pub(crate) fn ray_bits(number: Number) -> u32 {
    match number {
        Number::Float => float_setup::GridRay::width(()),
        Number::Fixed => fixed_setup::GridRay::width(()),
    }
}

/// The products that a lane forms for a triangle, and for two boxes.
pub(crate) fn lane_products(number: Number) -> [u32; 2] {
    match number {
        Number::Float => float_lane::PRODUCTS,
        Number::Fixed => fixed_lane::PRODUCTS,
    }
}

/// The larger of two unsigned numbers.
pub(crate) fn larger<'m>(a: Wire<'m>, b: Wire<'m>) -> Wire<'m> {
    a.below(b).select(b, a)
}

/// `items` from index `first` on, cyclically.
fn rotated<'m>(items: [Wire<'m>; 3], first: Wire<'m>) -> [Wire<'m>; 3] {
    [0, 1, 2].map(|place| pick(first, (0..3).map(|start| items[(start + place) % 3])))
}

pub(crate) fn instantiate<'m>(m: &'m Builder, config: &Config, inputs: &[(&str, Wire<'m>)]) -> Ports<'m> {
    m.instance(PIPELINE, "nodes", |m| pipeline(m, config), inputs)
}

pub(crate) fn pipeline(m: &Builder, config: &Config) {
    m.purpose(&format!(
        "Tests a ray against one node of any kind every {} clocks, through which its inputs must be held. `met` and `keys` tell of eight boxes, or of \
         triangle i in place 2i; `order` lists the places that are met, nearest first. For an instance, \
         `entered_ray` is the world ray on its grid.",
        config.beats()
    ));
    let beats = Beats::new(m, config.beats());
    let node = NodeBits(beats.input("node", NODE_BITS));
    let ray = beats.input("ray", ray_bits(config.number));
    let origin = beats.input("origin", 96);
    let direction = beats.input("direction", 96);
    let span = beats.input("span", Span::width(()));

    let lanes = match config.number {
        Number::Float => float_lane::lanes(beats, node, ray, span, config.wide_hits),
        Number::Fixed => fixed_lane::lanes(beats, node, ray, span, config.wide_hits),
    };
    let setup = match config.number {
        Number::Float => float_setup::setup,
        Number::Fixed => fixed_setup::setup,
    };
    let inputs = [
        ("valid", beats.start),
        ("transform", node.transform()),
        ("origin", origin),
        ("direction", direction),
    ];
    let entered = m.instance("kinray_setup", "setup", |m| setup(m, beats.count), &inputs);

    m.note("Drop the places that the node does not fill.");
    let is_leaf = node.is(NodeKind::Triangles);
    let is_instance = node.is(NodeKind::Instance);
    let filled = cat((0..8_u8).map(|place| {
        let within =
            |index: u8| if index == 0 { m.flag(true) } else { m.constant(3, index - 1).below(node.last()) };
        !is_instance
            & is_leaf.select(if place % 2 == 0 { within(place / 2) } else { m.flag(false) }, within(place))
    }));
    let met = (cat(lanes.iter().map(|lane| lane.met)) & filled.reg("filled")).named("found");
    let keys = cat(lanes.iter().map(|lane| lane.keys)).named("distances");
    let order = m.instance("kinray_order", "sort", order, &[("met", met), ("keys", keys)]).get("order");
    let mut outputs = vec![
        ("done", beats.start),
        ("malformed", node.is_malformed()),
        ("met", met),
        ("keys", keys),
        ("order", order),
        ("entered", entered.get("in_range")),
        ("entered_ray", entered.get("ray")),
    ];
    if let Some(facets) = lanes.iter().map(|lane| lane.facet).collect::<Option<Vec<_>>>() {
        outputs.push(("facet", pick(order.field(1, 2), facets).named("nearest_facet")));
    }
    m.outputs(&outputs);
}

/// Sorts by rank, so that no distance has to move.
fn order(m: &Builder) {
    m.purpose(
        "Lists eight places: those that are met by rising key, the lower place among equals, then the rest.",
    );
    let met = m.input("met", 8);
    let keys = m.input("keys", 8 * KEY_BITS).chunks(KEY_BITS);
    let key = |place: u32| cat([keys[place as usize], !met.bit(place)]).named(&format!("key{place}"));
    let overtakes =
        |late: u32, early: u32| key(late).below(key(early)).reg(&format!("key{late}_under{early}"));
    let ranks: Vec<_> = (0..8)
        .map(|place| {
            let ahead = (0..8).filter(|&other| other != place).map(|other| {
                if other > place { overtakes(other, place) } else { !overtakes(place, other) }.zero_extend(3)
            });
            tree(ahead, |a, b| a + b).reg(&format!("rank{place}"))
        })
        .collect();
    let holder = |rank: u8| {
        tree((1..8_u8).map(|place| ranks[place as usize].is(rank).gate(m.constant(3, place))), |a, b| a | b)
    };
    m.output("order", cat((0..8).map(holder)).reg("places"));
}
