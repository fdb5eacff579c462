//! All of the unit that does not depend on its interface.

use kinray_hal::rtu::map::{self, command, feature, progress};

use super::records::{Answer, Query};
use super::{bus, counters, registers, ring, scan};
use crate::netlist::{Builder, Ports, Wire, cat};
use crate::{Config, Interface, Number};

/// The registers that tell what was generated.
fn constants<'m>(m: &'m Builder, config: &Config) -> Vec<(&'static str, Wire<'m>)> {
    let features = [
        (feature::RANGES, true),
        (feature::SCORING, config.scoring),
        (feature::DMA, config.interface == Interface::Axi),
        (feature::WIDE_HITS, config.wide_hits),
    ];
    let features: u32 = features.iter().map(|&(bit, is_there)| bit * u32::from(is_there)).sum();
    vec![
        ("identity", m.constant(32, map::IDENTITY_VALUE)),
        ("number", m.flag(config.number != Number::Float)),
        ("scan_capacity", m.constant(12, config.scan)),
        ("scene_capacity", m.constant(27, config.scene_capacity())),
        ("features", m.constant(4, features)),
    ]
}

/// Its inputs are the bus and the fetch's ports. Behind AXI, it also has a stream of rays and the state of DMA.
pub(super) fn engine<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "All of the unit that does not depend on its interface: registers, scanner, traversal and counters.",
    );
    m.latency(&format!("{} clocks from `address` to `read_data`.", bus::READ_CLOCKS));
    let has_stream = config.interface == Interface::Axi;
    let or_zero = |name, width| inputs.find(name).unwrap_or(m.zero(width));
    let address = inputs.get("address");

    m.note("The registers.");
    let counted = m.feedback(&counters::REGISTERS);
    let scanned = m.feedback(&[("candidates_made", 7), ("poses_scored", 7)]);
    let status = m.forward("status", 4);
    let state = m.forward("progress", 18);
    let is_register = (!address.above(registers::ADDRESS_BITS).any()).named("is_register");
    let own = vec![
        ("address", address.low(registers::ADDRESS_BITS)),
        ("write", inputs.get("write") & is_register),
        ("data", inputs.get("data")),
        ("status", *status),
        ("progress", *state),
        ("dma_errors", or_zero("dma_errors", 3)),
    ];
    let given = [own, constants(m, config), counted.wires(), scanned.wires()].concat();
    let registers = m.instance("kinray_registers", "registers", registers::registers, &given);
    let commanded = |bit: u32| registers.get("command").bit(bit.ilog2());

    m.note("The scanner's rays go ahead of the stream's.");
    let offer = m.forward("offer", 1);
    let offered = m.forward("offered", Query::width(config));
    let stream_ready = m.forward("stream_ready", 1);
    let answer_ready = m.forward("takes_answer", 1);
    let own = vec![
        ("admit", inputs.find("query_valid").map_or(*offer, |valid| *offer | (valid & *stream_ready))),
        ("query", inputs.find("query").map_or(*offered, |query| offer.select(*offered, query))),
        ("hold_new", or_zero("invalidating", 1)),
        ("pause", or_zero("pause", 1)),
        ("answer_ready", *answer_ready),
    ];
    let given = [
        own,
        registers.select(&["node_count", "step_limit"]),
        inputs.select(&["reply_valid", "reply", "node"]),
    ];
    let ring = m.part("traversal", &given.concat(), |m, inputs| ring::traversal(m, inputs, config));
    ring.export("request");
    ring.export("drained");

    m.note("The top bit of a tag tells whose an answer is.");
    let answer = Answer::unpack(config, ring.get("answer"));
    let is_scanned = if has_stream { answer.tag.high(1) } else { m.flag(true) };
    let own = vec![
        ("start_scan", commanded(command::SCAN)),
        ("start_batch", commanded(command::BATCH)),
        ("answer_valid", is_scanned.gate(ring.get("answer_valid"))),
    ];
    let given = [
        own,
        inputs.select(&bus::SIGNALS),
        registers.select(&scan::SETTINGS),
        ring.select(&["roomy", "answer"]),
    ];
    let scanner = m.part("scanner", &given.concat(), |m, inputs| scan::scanner(m, inputs, config));
    let scanning = scanner.get("running");
    let has_candidates = scanner.get("has_candidates");
    scanned.drive(&scanner);
    offer.drive(scanner.get("offer"));
    offered.drive(scanner.get("query"));
    // The scanner counts on the slots that it has seen free, so the stream waits for a whole scan.
    stream_ready.drive(ring.get("has_slot") & !scanning);
    answer_ready.drive(is_scanned.select(scanner.get("answer_ready"), or_zero("answer_ready", 1)));
    status.drive(cat([ring.get("busy"), or_zero("invalidating", 1), scanning, or_zero("dma_runs", 1)]));
    state.drive(cat([
        scanner.get("retired").zero_extend(progress::CANDIDATES.ilog2()),
        has_candidates,
        scanning,
    ]));

    m.note("Counters, faults and events.");
    let own = vec![
        ("answers", ring.get("answer_valid") & *answer_ready),
        ("outcome", answer.outcome),
        ("missed", or_zero("missed", 1)),
        ("is_empty_turn", ring.get("request_turn").delay(config.fetch_clocks()) & !inputs.get("reply_valid")),
        ("scanning", scanning),
        ("dma_runs", or_zero("dma_runs", 1)),
        ("has_candidates", has_candidates),
        ("clear_counters", commanded(command::CLEAR_COUNTERS)),
        ("clear_faults", commanded(command::CLEAR_FAULTS)),
    ];
    let given =
        [own, ring.select(&["tests_node", "busy"]), registers.select(&["event_mask", "clear_events"])];
    let counters = m.part("counters", &given.concat(), counters::counters);
    counted.drive(&counters);

    let read_data = is_register.delay(1).select(registers.get("read_data"), scanner.get("read_data"));
    m.output("read_data", read_data.reg("read_word"));
    if config.has_cache() {
        m.outputs(&[("invalidate", commanded(command::INVALIDATE)), ("base", registers.get("node_base"))]);
    }
    if has_stream {
        m.outputs(&registers.select(&["dma_rays", "dma_hits", "dma_count"]));
        m.outputs(&[
            ("dma_start", commanded(command::DMA)),
            ("irq", counters.get("irq")),
            ("query_ready", *stream_ready),
            ("answer_valid", ring.get("answer_valid") & !is_scanned),
            ("answer", ring.get("answer")),
        ]);
    } else {
        m.output("needs_host", (!scanning | has_candidates).strobe().reg("is_ready"));
    }
}
