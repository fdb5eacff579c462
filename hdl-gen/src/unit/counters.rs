//! What the unit tells of its own work: counters, faults and events.

use kinray_hal::rtu::map::{self, Fault};

use crate::netlist::{Builder, Ports, Wire, cat};

/// The registers that this module gives, with their widths.
pub(super) const REGISTERS: [(&str, u32); 7] = [
    ("rays", 32),
    ("nodes", 32),
    ("misses", 32),
    ("stalls", 32),
    ("clocks", 32),
    ("faults", 5),
    ("events", 4),
];

pub(super) fn counters<'m>(m: &'m Builder, inputs: &Ports<'m>) {
    m.purpose("Counts rays, nodes, misses, stalls and clocks, and keeps the faults and the events.");
    m.latency("3 clocks at most from what happens to its register.");
    let answered = inputs.get("answers").strobe().reg("answered");
    let outcome = inputs.get("outcome").reg("last_outcome");
    let counted = [
        ("rays", answered & !outcome.is(map::CANDIDATE)),
        ("nodes", inputs.get("tests_node")),
        ("misses", inputs.get("missed")),
        ("stalls", inputs.get("busy") & inputs.get("is_empty_turn")),
        ("clocks", inputs.get("busy")),
    ];
    for (name, happens) in counted {
        let counter = m.register(&format!("{name}_count"), 32, 0_u8);
        let counts = happens.strobe().reg(&format!("counts_{name}"));
        counter.cases(&[(inputs.get("clear_counters"), m.zero(32)), (counts, counter.successor())]);
        m.output(name, *counter);
    }

    m.note("A fault stays until it is cleared.");
    let faults = m.register("seen", 5, 0_u8);
    let codes = Fault::BadRay as u8..=Fault::StepLimit as u8;
    let new_faults = answered.gate(cat(codes.map(|code| outcome.is(code)))).named("new_faults");
    faults.next((!inputs.get("clear_faults")).gate(*faults) | new_faults);
    m.output("faults", *faults);

    m.note("So does an event.");
    let falls = |name: &str| -> Wire<'m> { inputs.get(name).strobe().delay(1) & !inputs.get(name) };
    let happens =
        cat([falls("scanning"), falls("dma_runs"), m.flag(false), new_faults.any()]).named("happens");
    let pending = m.register("pending", 4, 0_u8);
    pending.set_clear(happens, inputs.get("clear_events"));
    let events = *pending | inputs.get("has_candidates").gate(pending.literal(map::event::CANDIDATES));
    m.output("events", events);
    m.output("irq", (events & inputs.get("event_mask")).any().strobe().reg("interrupts"));
}
