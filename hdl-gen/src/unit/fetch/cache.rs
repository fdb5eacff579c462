//! The cache of nodes.

use super::reader;
use crate::Config;
use crate::netlist::{Builder, Ports, Wire, cat, index_bits, pick};
use crate::node::{INDEX_BITS, NODE_BITS};
use crate::unit::fifo::{Rate, queue, queue_at};
use crate::unit::records::Step;

const REFILLS: u32 = 16;

/// High once `condition` has held for `2^bits − 1` turns in a row, which asks the scheduler for a gap.
fn has_lasted<'m>(name: &str, bits: u32, turn: Wire<'m>, condition: Wire<'m>) -> Wire<'m> {
    let turns = turn.builder().register(name, bits, 0_u8);
    turns.load(turn, condition.gate(turns.successor()));
    turns.all()
}

pub(super) fn cache<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "A direct-mapped cache with one node a line. A step that misses steps aside, and rejoins with its node \
         in a turn that no hit uses, so no other ray waits for it. Steps that miss on a node that is already \
         being read share that read: they look again in turns that are empty.",
    );
    m.latency(&format!(
        "{} clocks from `request` to `reply` for a hit, and 1 more to `node`.",
        config.fetch_clocks()
    ));
    let line_bits = index_bits(config.nodes);
    let tags = m.memory("tags", INDEX_BITS - line_bits + 1, config.nodes);
    let lines = m.memory("lines", NODE_BITS, config.nodes);
    let line = |step: Step<'m>| step.address.low(line_bits);
    let tag = |step: Step<'m>| cat([step.address.above(line_bits), m.flag(true)]);
    let or_low = |name| inputs.find(name).unwrap_or(m.flag(false));

    m.note("Take the request, or in an empty turn a step that shares a read.");
    let is_asked = inputs.get("request_valid");
    let shares = m.forward("shares", 1);
    let sharer = m.forward("sharer", Step::width(config));
    let sharers = queue("sharers", config.rays, *shares, *sharer);
    let is_empty = (inputs.get("request_turn") & !is_asked).named("is_empty");
    sharers.ready.drive(is_empty);
    let valid = (is_asked | (is_empty & sharers.valid)).reg("is_taken");
    let turn = inputs.get("request_turn").delay(config.fetch_clocks());
    let request = is_asked.select(inputs.get("request"), sharers.head).reg("asked");
    let looked_up = request.reg("looked_up");
    let decided = looked_up.reg("decided");
    let missing = decided.reg("missing");
    let [asked, looked_up, decided] = [request, looked_up, decided].map(|step| Step::unpack(config, step));

    m.note("Look the line up. A line that is being replaced meanwhile counts as a miss.");
    let refilling = m.forward("refilling", 1);
    let refilled_line = m.forward("refilled_line", line_bits);
    let clashes = |step| *refilling & line(step).equals(*refilled_line);
    let is_cached = tags.read("old_tag", line(asked)).equals(tag(looked_up));
    let is_cached = (is_cached & !clashes(asked).reg("clashed") & !clashes(looked_up)).named("is_cached");
    let is_served = (is_cached | looked_up.idle | looked_up.fault.any()).reg("is_served");
    let hit = (valid.delay(2) & is_served).named("hit");
    let miss = (valid.delay(2) & !is_served).named("miss");

    m.note(
        "One read is under way for each remainder of an address. Only the first miss on it asks the memory.",
    );
    let remainder_bits = (config.axi_id_bits + 2).clamp(4, 8);
    let remainder = |step: Step<'m>| step.address.low(remainder_bits);
    let being_read = m.register("being_read", 1 << remainder_bits, 0_u8);
    let is_shared = pick(remainder(decided), being_read.chunks(1)).named("is_shared");
    let reads = (miss & !is_shared).reg("reads");
    shares.drive((miss & is_shared).reg("waits"));
    sharer.drive(missing);
    let misses = queue("misses", config.rays, reads, missing);
    let room = m.forward("room", 1);
    let mut given = vec![("valid", misses.valid), ("step", misses.head), ("base", inputs.get("base"))];
    given.extend([("room", *room), ("is_damaged", or_low("is_damaged"))]);
    given.extend(inputs.starting("m_axi_"));
    let reader = m.instance(reader::MODULE, "reader", |m| reader::reader(m, config), &given);
    reader.export("m_axi_");
    misses.ready.drive(reader.get("ready"));
    // Only a bus as wide as a node brings one on every clock.
    let rate = if config.axi_data_bits == NODE_BITS { Rate::EveryClock } else { Rate::EveryOtherClock };
    let arrival = cat([reader.get("node"), reader.get("read_step")]);
    let refills = queue_at(rate, "refills", REFILLS, reader.get("arrived"), arrival);
    room.drive(refills.level.below(refills.level.literal(REFILLS - 4)).reg("has_room"));

    m.note("Merge the refills in. A read counts as under way until the look-ups that came too early are decided.");
    let new_node = refills.head.low(NODE_BITS).reg("new_node");
    let refill = Step::unpack(config, refills.head.above(NODE_BITS).named("refill"));
    let is_free = (turn & !hit).named("is_free");
    let merges = (is_free & refills.valid).strobe().named("merges");
    refills.ready.drive(is_free);
    refilling.drive(merges & !refill.fault.any());
    refilled_line.drive(line(refill));
    // A line is read two clocks after its tag, so it may be written one after.
    lines.write(refilling.strobe().delay(1), refilled_line.delay(1), new_node);
    let finished = remainder(refill).named("merged_remainder").delay(2).one_hot(merges.delay(2));
    being_read.next((*being_read | remainder(decided).one_hot(miss)) & !finished);
    let node = merges.delay(1).select(new_node, lines.read("old_node", line(decided)));
    m.output("reply_valid", hit | merges);
    m.output("reply", hit.select(decided.pack(config), refill.pack(config)));
    m.output("node", node);
    m.output("missed", reads);

    m.note("If requests leave no gap for a refill or a second look, ask for one now and then.");
    let refill_waits = has_lasted("refill_waits", 3, turn, hit & refills.valid);
    let sharer_waits = has_lasted("sharer_waits", 6, inputs.get("request_turn"), is_asked & sharers.valid);
    let is_crowded = (refills.level.above(3).any() & hit).strobe().reg("is_crowded");
    m.output("pause", refill_waits | sharer_waits | is_crowded);

    m.note("After a reset or on request, wait for the rays that have started, and then clear every tag.");
    let invalidate = inputs.get("invalidate");
    let is_stale = m.register("is_stale", 1, 1_u8);
    let swept = m.register("swept", line_bits, 0_u8);
    let sweeps = (*is_stale & inputs.get("drained")).named("sweeps");
    swept.cases(&[(invalidate, m.zero(line_bits)), (sweeps, swept.successor())]);
    is_stale.set_clear(invalidate, sweeps & swept.all());
    let cleared =
        inputs.find("forgotten").map_or(*swept, |node| sweeps.select(*swept, node.resized(line_bits)));
    let clears = (sweeps | or_low("forgets")).named("clears");
    tags.write(clears | *refilling, clears.select(cleared, line(refill)), (!clears).gate(tag(refill)));
    m.output("invalidating", *is_stale | or_low("is_writing"));
}
