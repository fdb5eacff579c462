//! The ring that rays go round: admission, the scheduler, a visit to a node, the best hit, the stack, a verdict.
//!
//! Nothing in the ring ever stalls. A ray holds a slot and has one step in flight, so a queue with a
//! place for each slot cannot overflow, and back-pressure acts only where steps are issued.

mod admission;
mod best_hit;
mod scheduler;
mod stack;
mod verdict;
mod visit;

use super::fifo::queue;
use super::records::Step;
use crate::Config;
use crate::netlist::{Builder, Ports, index_bits};

pub(super) fn traversal<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Takes rays through both levels of a scene. Each step goes out on `request` to have its node fetched, \
         and comes back on `reply`, in any order, with the node a clock behind it.",
    );
    let slot_bits = index_bits(config.rays);

    m.note("A new ray gets a slot.");
    let ending = m.feedback(&[("ends", 1), ("ended_slot", slot_bits)]);
    let starting = m.feedback(&[("starts", 1)]);
    let given = [inputs.select(&["admit", "query", "node_count"]), ending.wires(), starting.wires()].concat();
    let admission = m.part("admission", &given, |m, inputs| admission::admission(m, inputs, config));

    m.note("A step that has its node is tested against it.");
    let at = |name, stage| (name, inputs.get(name).retimed(Some(stage)));
    let fetched = vec![at("reply_valid", 0), at("reply", 0), at("node", 1)];
    let given = [fetched, admission.starting("new_")].concat();
    let visit = m.part("visit", &given, |m, inputs| visit::visit(m, inputs, config));
    let tested = visit.select(&["valid", "slot", "step", "kind", "index", "enters", "met", "keys", "order"]);

    m.note("Its triangles may be the best hit, and its children go on the stack.");
    let given = [tested.clone(), visit.select(&["id", "facet"])].concat();
    let best = m.part("best_hit", &given, |m, inputs| best_hit::best_hit(m, inputs, config));
    let given = [tested, best.select(&["descends", "limit"])].concat();
    let stack = m.part("stack", &given, |m, inputs| stack::stack(m, inputs, config));

    m.note("The ray ends, or goes round again.");
    let given = [
        visit.select(&["valid", "fault", "enters", "tag", "any_hit"]),
        best.select(&["hits", "steps", "progress"]),
        stack.select(&["has_next", "overflows", "next"]),
        inputs.select(&["step_limit"]),
    ];
    let verdict = m.part("verdict", &given.concat(), |m, inputs| verdict::verdict(m, inputs, config));
    ending.drive(&verdict);
    let answers = queue("answers", 2 * config.rays, verdict.get("reports"), verdict.get("answer"));
    answers.ready.drive(inputs.get("answer_ready"));

    m.note("Steps are issued while every step in flight could still leave an answer.");
    let is_crowded = answers.level.above(slot_bits).any();
    let mut given = vec![("pause", inputs.get("pause") | is_crowded)];
    given.extend(["ends", "goes_on", "next_step"].map(|name| (name, verdict.get(name).now())));
    given.extend(admission.select(&["has_fresh", "first_step"]));
    given.extend(inputs.select(&["hold_new", "node_count"]));
    let scheduler = m.part("scheduler", &given, |m, inputs| scheduler::scheduler(m, inputs, config));
    starting.drive(&scheduler);

    scheduler.export("request");
    scheduler.export("drained");
    admission.export("has_slot");
    admission.export("roomy");
    visit.export("tests_node");
    m.output("busy", admission.get("is_occupied") | answers.level.any());
    m.output("answer_valid", answers.valid);
    m.output("answer", answers.head);
    let clocks = verdict.get("ends").stage().unwrap_or_default();
    m.latency(&format!(
        "{} clocks from a `reply` to the ray's next `request` or {} to its `answer`, if nothing waits before it.",
        clocks + 4,
        clocks + 2
    ));
}

/// Paces a module behind the visit by its `valid`, and gives the step that it works on.
fn paced_step<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) -> Step<'m> {
    m.pace(inputs.get("valid"), config.beats());
    Step::unpack(config, inputs.get("step"))
}
