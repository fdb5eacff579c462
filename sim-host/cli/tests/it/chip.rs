//! `kinray chip`: the emulated microcontrollers against the desktop. Counts of instructions are exact.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::firmware::LINTED;

/// A ball in a funnel that is a distance field, and convex shapes that fall on a height field.
const SCENE: &str = r#"<mujoco><option cone="elliptic"/><asset>
  <hfield name="hills" nrow="3" ncol="3" size="1 1 0.1 0.1" elevation="1 2 4  2 0 1  3 3 2"/>
  <mesh name="funnel" vertex="1 0 1  -0.5 0.9 1  -0.5 -0.9 1  0 0 0.4  0 0 0" scale="0.3 0.3 0.3"
    face="0 1 3  1 2 3  2 0 3  1 0 4  2 1 4  0 2 4"/></asset><worldbody>
  <geom type="hfield" hfield="hills"/><geom type="sdf" mesh="funnel" pos="3 0 0"/>
  <body pos="3.02 0 0.27"><freejoint/><geom size="0.05"/></body>
  <body pos="0.3 0.2 0.16" euler="20 30 0"><freejoint/><geom type="cylinder" size="0.05 0.08"/><site name="eye" euler="180 0 0"/></body>
  <body pos="0.3 0.22 0.33"><freejoint/><geom type="box" size="0.05 0.06 0.04"/></body></worldbody>
  <sensor><rangefinder site="eye"/><accelerometer site="eye"/></sensor></mujoco>"#;

/// Clippy changes the code that it compiles, so only runs whose counts do not matter are linted.
fn chip(line: &str, linted: bool) -> Value {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("scene.xml"), SCENE).unwrap();
    fs::write(folder.path().join("rays.csv"), "0.3,0.2,2,0,0,-1\n3.1,0,1,0,0,-1\n0,0,1,0,0,1\n").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kinray"));
    command.args(["chip", "--json"]).args(line.split(' ')).current_dir(&folder);
    let output = command.envs(LINTED.into_iter().filter(|_| linted)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(figures["matches_host"], true);
    figures
}

fn count(figures: &Value, work: &str) -> u64 {
    figures["instructions"][work].as_u64().unwrap()
}

#[test]
fn the_quadruped_fits_a_kilohertz_on_a_cortex_m4f() {
    let figures = chip("quadruped --steps 1000", false);
    let size = |key: &str| figures[key].as_u64().unwrap();
    assert!(size("most_contacts") >= 4 && count(&figures, "step_mean") > 10_000, "{figures}");
    assert!(count(&figures, "step_mean") <= 70_000 && count(&figures, "step_max") <= 110_000, "{figures}");
    assert!(size("ram_bytes") <= 32 << 10 && size("flash_bytes") <= 192 << 10, "{figures}");
}

#[test]
fn software_floats_have_the_desktops_bits_over_a_thousand_steps_with_contacts() {
    for cpu in ["cortex-m0", "rv32imac"] {
        let figures = chip(&format!("quadruped --cpu {cpu} --steps 1000"), true);
        assert!(figures["most_contacts"].as_u64() >= Some(4), "{figures}");
    }
}

#[test]
fn a_snapshot_of_terrain_and_a_distance_field_goes_on_bit_for_bit_on_the_chip() {
    let figures = chip("scene.xml --resume 100 --steps 150 --rays rays.csv", true);
    assert!(figures["most_contacts"].as_u64() >= Some(4), "{figures}");
    assert!(count(&figures, "snapshot") > 0 && count(&figures, "ray_mean") > 0);
}

#[test]
fn fixed_point_takes_under_a_third_of_software_floats_and_its_profile_adds_up() {
    let fixed = chip("arm --cpu cortex-m0 --number fixed --profile", false);
    let float = chip("arm --cpu cortex-m0 --no-contacts --steps 0", false);
    for work in ["inverse_dynamics", "gravity_torque"] {
        assert!(3 * count(&fixed, work) <= count(&float, work), "{fixed} {float}");
        // The timer and the trace count in two ways, and differ only by the calls that mark the work.
        let rows = fixed["profile"][work].as_array().unwrap();
        let traced: f64 = rows.iter().map(|row| row[1].as_f64().unwrap()).sum();
        assert!((traced - count(&fixed, work) as f64).abs() < 40.0, "{fixed}");
        assert!(rows[0][0].as_str().unwrap().contains("product"), "{fixed}");
    }
}
