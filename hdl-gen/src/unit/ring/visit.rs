//! A ray's visit to one node.

use kinray_core::ray::NodeKind;
use kinray_hal::rtu::map::Fault;

use super::admission::WorldRay;
use crate::Config;
use crate::netlist::{Builder, Ports, cat};
use crate::node::{self, NodeBits, Span};
use crate::unit::records::{Step, or_fault};

/// The stage at which a step's node and ray have come out of their memories and through a register.
const JOINED: u32 = 2;

pub(super) fn visit<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Keeps the rays, joins a step and its node with its ray, and takes them through the node pipeline. \
         `valid` and `slot` come a clock before the results, so that the ray's state can be read in time.",
    );
    let world_rays = m.memory("world_rays", WorldRay::width(()), config.rays);
    let requests = m.memory("requests", config.tag_bits() + 1, config.rays);
    let grid_rays = m.memory("grid_rays", node::ray_bits(config.number), 2 * config.rays);
    world_rays.write(inputs.get("new_valid"), inputs.get("new_slot"), inputs.get("new_ray"));
    requests.write(inputs.get("new_valid"), inputs.get("new_slot"), inputs.get("new_request"));

    m.note("Look up the ray, in the world and on the grid of the tree that it is in.");
    let valid = inputs.get("reply_valid").strobe();
    m.pace(valid, config.beats());
    let step = Step::unpack(config, inputs.get("reply"));
    let node = NodeBits(inputs.get("node").kept(JOINED));
    let world = WorldRay::unpack((), world_rays.read("world", step.slot).kept(JOINED));
    let ray = grid_rays.read("grid_ray", cat([step.slot, step.level.bit(1)])).kept(JOINED);
    let span = Span { near: world.near, entry: step.entry.kept(JOINED), limit: step.limit.kept(JOINED) };
    let operands = [
        ("valid", valid),
        ("node", node.0),
        ("ray", ray),
        ("origin", world.origin),
        ("direction", world.direction),
        ("span", span.pack(())),
    ];
    let result = node::instantiate(m, config, &operands);
    let done = result.get("done");

    m.note("A ray starts at an instance, and finds none inside a mesh.");
    let [id, mask, owner] = node.label();
    let is_seen = ((mask & world.mask).any() & !owner.equals(world.ignored)).reg("is_seen");
    let has_node = (!step.idle & !step.fault.any()).named("has_node");
    let is_instance = node.is(NodeKind::Instance).named("is_instance");
    let is_misplaced = is_instance.select(step.level.bit(1), !step.level.any()).reg("is_misplaced");
    let is_bad = (result.get("malformed") | is_misplaced).named("is_bad");
    let is_sound = (has_node & !is_bad).named("is_sound");

    m.note("Entering an instance replaces the ray of the level below.");
    let enters = (is_sound & (is_instance & is_seen) & result.get("entered")).named("goes_in");
    let late = inputs.get("reply").with(done).named("tested");
    let tested = Step::unpack(config, late);
    grid_rays.write(done & enters, cat([tested.slot, tested.level.bit(0)]), result.get("entered_ray"));
    let before = |clocks| done.stage().map(|stage| stage - clocks);
    let request = requests.read("request_word", step.slot.align(before(2))).reg("request");
    m.outputs(&[("valid", valid.align(before(1))), ("slot", step.slot)]);
    m.outputs(&[
        ("step", late),
        ("fault", or_fault(tested.fault, has_node & is_bad, Fault::BadNode)),
        ("kind", node.kind().named("node_kind")),
        ("index", node.index().named("node_index")),
        ("id", id.named("node_id")),
        ("enters", enters),
        ("met", is_sound.gate(result.get("met"))),
        ("keys", result.get("keys")),
        ("order", result.get("order")),
        ("facet", result.find("facet").unwrap_or(m.flag(false))),
        ("tag", request.low(config.tag_bits())),
        ("any_hit", request.high(1)),
    ]);
    m.output("tests_node", (valid & has_node).now());
}
