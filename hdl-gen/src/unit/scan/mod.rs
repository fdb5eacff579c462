//! Scans, batches and the scoring of poses: casting for a host that has no streams.

mod feeder;
mod results;
mod scorer;

use super::bus;
use crate::Config;
use crate::netlist::{Builder, Ports, index_bits};

/// The bits of a count of rays.
const COUNT_BITS: u32 = 12;
/// The registers that hold a scan's settings.
pub(super) const SETTINGS: [&str; 11] = [
    "scan_pose",
    "scan_near",
    "scan_far",
    "scan_mask",
    "scan_ignored",
    "scan_any_hit",
    "scan_count",
    "range_exponent",
    "cost_shift",
    "poses_given",
    "candidates_taken",
];

pub(super) fn scanner<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Casts a table of directions from a pose (a scan) or of whole rays (a batch), and files the answers. \
         Between those, it casts the directions from each pose that waits for a score.",
    );
    m.latency("1 clock from `address` to `read_data`. A ray is offered every 10 clocks.");
    let bus = inputs.select(&bus::SIGNALS);
    let scanning = m.register("scanning", 1, 0_u8);
    let is_scoring = m.forward("is_scoring", 1);
    let is_feeding = m.forward("is_feeding", 1);
    let offer = m.forward("offered", 1);
    let running = (*scanning | *is_scoring).named("is_running");
    let starts = ((inputs.get("start_scan") | inputs.get("start_batch")) & !running).named("starts");

    m.note("Answers are filed by the ray's number, and retired in that order.");
    let mut given = vec![("restart", starts), ("offer", *offer), ("lists_candidates", *scanning)];
    given.extend(inputs.select(&["address", "answer_valid", "answer", "range_exponent", "candidates_taken"]));
    let results = m.part("results", &given, |m, inputs| results::results(m, inputs, config));
    scanning.set_clear(starts, !*is_feeding & results.get("is_settled"));

    m.note("The scorer has the feeder while no scan does.");
    let mut start = starts;
    let mut pose = inputs.get("scan_pose");
    let mut count = inputs.get("scan_count");
    let mut read_data = results.get("read_data");
    let mut scored = inputs.get("poses_given").literal(0_u8);
    if config.scoring {
        let mut given = vec![("may_begin", !*scanning & !*is_feeding), ("range", results.get("range"))];
        given.push(("retires", results.get("retires") & !*scanning));
        given.extend([bus.clone(), inputs.select(&["scan_count", "cost_shift", "poses_given"])].concat());
        let scorer = m.part("scorer", &given, |m, inputs| scorer::scorer(m, inputs, config));
        is_scoring.drive(scorer.get("is_scoring").strobe().reg("has_poses"));
        start = start | scorer.get("start");
        pose = scanning.select(pose, scorer.get("pose"));
        count = starts.select(count, scorer.get("beams"));
        read_data = read_data | scorer.get("read_data");
        scored = scorer.get("poses_scored");
    } else {
        is_scoring.drive(m.flag(false));
    }

    m.note("The feeder makes the rays.");
    let mut given = vec![
        ("start", start),
        ("batch", starts & inputs.get("start_batch")),
        ("count", count),
        ("pose", pose),
        ("any_hit", *scanning & inputs.get("scan_any_hit")),
        ("may_begin", inputs.get("roomy") & results.get("has_places")),
        ("number", results.get("listed").low(index_bits(config.scan))),
    ];
    given.extend([bus, inputs.select(&["scan_near", "scan_far", "scan_mask", "scan_ignored"])].concat());
    let feeder = m.part("feeder", &given, |m, inputs| feeder::feeder(m, inputs, config));
    is_feeding.drive(feeder.get("is_feeding"));
    offer.drive(feeder.get("offer"));

    m.outputs(&feeder.select(&["offer", "query"]));
    m.outputs(&results.select(&["answer_ready", "retired", "candidates_made", "has_candidates"]));
    m.outputs(&[("read_data", read_data), ("running", running), ("poses_scored", scored)]);
}
