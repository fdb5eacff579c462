//! Whether a ray ends, and what it has to report.

use kinray_hal::rtu::map::{self, Fault};

use super::best_hit::Progress;
use crate::Config;
use crate::netlist::{Builder, Ports};
use crate::node::KEY_BITS;
use crate::unit::records::{Answer, OUTCOME_BITS, Step, or_fault};

pub(super) fn verdict<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose("Ends a ray or sends it round again, and makes its answer if it ends or comes to a shape.");
    let valid = inputs.get("valid");
    m.pace(valid, config.beats());
    let next = Step::unpack(config, inputs.get("next"));
    let progress = Progress::unpack(config, inputs.get("progress"));

    m.note("A ray ends when it has nowhere to go, or with a fault.");
    let is_satisfied = (inputs.get("hits") & inputs.get("any_hit")).named("is_satisfied");
    let is_done = (!(inputs.get("enters") | inputs.get("has_next")) | is_satisfied).named("is_done");
    let is_endless = inputs.get("step_limit").below(inputs.get("steps")).reg("is_endless");
    let fault = or_fault(inputs.get("fault"), inputs.get("overflows"), Fault::StackOverflow);
    let fault = or_fault(fault, !is_done & is_endless, Fault::StepLimit).reg("last_fault");
    let is_last = (is_done | fault.any()).reg("is_last");

    m.note("Its answer.");
    let outcome = |code: u32| m.constant(OUTCOME_BITS, code);
    let has_hit = (is_last & progress.found & !fault.any()).named("has_hit");
    let ending = fault.any().select(fault, progress.found.select(outcome(map::HIT), outcome(map::MISS)));
    let no_distance = m.constant(KEY_BITS, f32::INFINITY.to_bits());
    let is_part = (!is_last & next.level.bit(1)).named("is_part");
    let answer = Answer {
        tag: inputs.get("tag"),
        outcome: is_last.select(ending.named("ending"), outcome(map::CANDIDATE)),
        distance: is_last.select(has_hit.select(next.limit, no_distance), next.entry),
        id: is_part.select(progress.within, has_hit.gate(progress.id)),
        primitive: is_last.select(has_hit.gate(progress.primitive), next.address),
        is_part,
        met_shape: progress.met_shape,
        facet: has_hit.gate(progress.facet),
    };
    m.outputs(&[
        ("ends", valid & is_last),
        ("ended_slot", next.slot),
        ("goes_on", valid & !is_last),
        ("next_step", inputs.get("next")),
        ("reports", valid & (is_last | next.idle)),
        ("answer", answer.pack(config)),
    ]);
}
