//! Which step goes next.

use kinray_hal::rtu::map::Fault;

use crate::Config;
use crate::netlist::{Builder, Ports, index_bits};
use crate::unit::fifo::queue;
use crate::unit::records::{Step, or_fault};

pub(super) fn scheduler<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Issues a step in each turn of the node pipeline. Rays that have started go before fresh ones.",
    );
    m.latency("4 clocks from `next_step` to `request`, if nothing waits before it.");
    let waiting = queue("waiting", config.rays, inputs.get("goes_on"), inputs.get("next_step"));

    m.note("Choose.");
    let phase = m.register("phase", 2, 0_u8);
    phase.next(phase.successor());
    let turn = (*phase & phase.literal(config.beats() - 1)).is(0_u8).named("is_turn");
    let may_issue = (turn & !inputs.get("pause")).named("may_issue");
    let may_start = (inputs.get("has_fresh") & !inputs.get("hold_new")).named("may_start");
    let starts = (may_issue & !waiting.valid & may_start).named("takes_fresh");
    let issues = (starts | (may_issue & waiting.valid)).named("issues");
    waiting.ready.drive(may_issue);
    let issued =
        Step::unpack(config, waiting.valid.select(waiting.head, inputs.get("first_step")).reg("issued"));

    m.note("A node past the end of the scene is never fetched.");
    let is_outside = (!issued.idle & !issued.address.below(inputs.get("node_count"))).named("is_outside");
    let request = Step { fault: or_fault(issued.fault, is_outside, Fault::BadNode), ..issued };
    let started = m.register("started", index_bits(config.rays) + 1, 0_u8);
    started.tally(starts, inputs.get("ends").reg("ended"));
    m.outputs(&[
        ("starts", starts),
        ("request_valid", issues.strobe().delay(2)),
        ("request", request.pack(config).reg("checked")),
        ("request_turn", turn.strobe().delay(2)),
        ("drained", !started.any()),
    ]);
}
