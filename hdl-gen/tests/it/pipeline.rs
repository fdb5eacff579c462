//! The node pipeline against the node test of `kinray_core`.

use kinray_hdl::{Check, Config, Number, Report};

fn assert_sound(report: &Report, nodes: u64, lanes: u64) {
    assert_eq!(report.first_mismatch, None);
    assert_eq!((report.nodes, report.mismatches), (nodes, 0));
    assert_eq!(report.cycles, (nodes - 1) * 4 / lanes + u64::from(report.latency));
    let least = report.boxes_met.min(report.leaves_hit).min(report.instances_entered);
    assert!(least > nodes / 20, "the stream hardly exercises a kind of node: {report:?}");
}

fn with_wide_hits(number: Number, lanes: u32) -> Config {
    let mut config = Config::new(number, lanes);
    config.wide_hits = true;
    config
}

#[test]
fn four_f32_lanes_match_software_at_a_node_a_clock() {
    let check = Check::new(&Config::new(Number::Float, 4), 100_000).unwrap();
    assert_sound(&check.in_verilator(None).unwrap(), 100_000, 4);
}

#[test]
fn two_lanes_match_in_icarus_and_a_planted_fault_is_caught() {
    let mut check = Check::new(&with_wide_hits(Number::Float, 2), 100).unwrap();
    assert_sound(&check.in_icarus().unwrap(), 100, 2);

    // An adder that truncates is wrong by one unit in the last place at most.
    assert!(check.design_mut().plant_fault("kinray_fadd", "round_up", false));
    let report = check.in_icarus().unwrap();
    assert!(report.mismatches > 0 && report.first_mismatch.is_some());
}

#[test]
fn shared_fixed_point_lanes_match_software_with_no_unknown_bit() {
    for lanes in [1, 2] {
        let check = Check::new(&with_wide_hits(Number::Fixed, lanes), 250).unwrap();
        assert_sound(&check.in_icarus().unwrap(), 250, lanes.into());
    }
}

#[test]
fn four_fixed_point_lanes_match_software_at_a_node_a_clock() {
    let check = Check::new(&Config::new(Number::Fixed, 4), 200_000).unwrap();
    assert_sound(&check.in_verilator(None).unwrap(), 200_000, 4);
}
