//! `kinray chip`: the emulated microcontrollers against the desktop.

use std::process::Command;

use serde_json::Value;

fn chip(line: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kinray"));
    let output = command.args(["chip", "--json"]).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(figures["matches_host"], true);
    figures
}

#[test]
fn every_cpu_has_the_desktops_bits_over_a_thousand_steps_with_contacts() {
    for cpu in ["cortex-m4f", "cortex-m0", "rv32imac"] {
        let figures = chip(&format!("quadruped --cpu {cpu} --steps 1000"));
        assert!(figures["most_contacts"].as_u64() >= Some(4), "{figures}");
        assert!(figures["instructions"]["step_mean"].as_u64() > Some(10_000), "{figures}");
    }
}
