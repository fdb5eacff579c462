//! The generated files in other people's tools: lint, Icarus, bus models and Yosys.

use std::path::Path;

use kinray_hal::rtu::map;
use kinray_hdl::{
    Config, Error, Interface, Number, Tool, kit, provable_designs, register_table, write_files,
};
use tempfile::TempDir;

use crate::world::{Room, choosy_rays};

pub(crate) fn written(files: &[(String, String)]) -> (TempDir, Vec<&str>) {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), files).unwrap();
    (folder, files.iter().map(|(name, _)| name.as_str()).filter(|name| name.ends_with(".v")).collect())
}

/// A kit for a unit whose cache is far smaller than the scene.
fn small_kit(number: Number, rays: u32) -> Vec<(String, String)> {
    let mut config = Config::new(number, 2);
    config.nodes = 16;
    config.rays = 32;
    config.axi_data_bits = 64;
    config.axi_id_bits = 3;
    config.wide_hits = true;
    let mut files = Vec::new();
    Room::with_tree(config.number, |tree| files = kit(&config, &tree.scene(), &choosy_rays(rays)).unwrap());
    files
}

#[test]
fn units_at_the_ends_of_every_range_are_clean_under_lint() {
    let mut least = Config::new(Number::Float, 1);
    least.rays = 8;
    least.stack = 2;
    least.nodes = 16;
    least.scan = 16;
    least.axi_data_bits = 32;
    least.axi_id_bits = 1;
    let mut most = Config::new(Number::Float, 4);
    most.rays = 1024;
    most.stack = 32;
    most.nodes = 65_536;
    most.scan = 2048;
    most.axi_address_bits = 64;
    most.axi_id_bits = 8;
    most.wide_hits = true;
    let mut spi = Config::new(Number::Fixed, 2);
    spi.interface = Interface::Spi;
    spi.scoring = false;
    let mut outside = least.clone();
    outside.number = Number::Fixed;
    outside.interface = Interface::Spi;
    outside.memory = Some(1 << 23);
    for config in [least, most, spi, outside] {
        let files = config.unit().unwrap().verilog();
        let (folder, sources) = written(&files);
        let log = Tool::VERILATOR.run(folder.path(), [&["--lint-only", "-Wall"], &sources[..]].concat());
        assert!(log.as_ref().is_ok_and(|log| !log.contains("%Warning")), "{config}: {}", log.unwrap_err());
    }
}

#[test]
fn a_parameter_out_of_range_is_named() {
    let error = Config::new(Number::Float, 3).unit().unwrap_err();
    assert_eq!(error.to_string(), "lanes must be a power of two from 1 to 4, not 3");
}

#[test]
fn the_kit_passes_in_icarus_and_fails_on_a_wrong_hit() {
    let files = small_kit(Number::Float, 6);
    let (folder, sources) = written(&files);
    Tool::IVERILOG.run(folder.path(), [&["-o", "bench.vvp"], &sources[..]].concat()).unwrap();
    assert!(Tool::VVP.run(folder.path(), ["bench.vvp"]).unwrap().contains("PASS: 6 rays"));

    let hits = folder.path().join("hits.hex");
    std::fs::write(&hits, std::fs::read_to_string(&hits).unwrap().replacen('0', "1", 1)).unwrap();
    let failure = Tool::VVP.run(folder.path(), ["bench.vvp"]);
    assert!(
        matches!(&failure, Err(Error::Tool { output, .. }) if output.contains("1 wrongly")),
        "{failure:?}"
    );
}

#[test]
fn the_axi_ports_pass_against_the_bus_models_of_cocotbext_axi() {
    let files = small_kit(Number::Fixed, 24);
    let (folder, _) = written(&files);
    let python = Tool::COCOTB.locate().unwrap().with_file_name("python");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bus_models.py");
    let output =
        std::process::Command::new(python).arg("-B").arg(script).arg(folder.path()).output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.contains("TESTS=3 PASS=3"), "{log}");
}

#[test]
fn yosys_proves_the_queues_the_handshakes_and_the_clock_crossing_and_not_broken_ones() {
    let mut refuted = 0;
    for mut design in provable_designs() {
        assert!(design.prove().unwrap(), "{}", design.top());
        let top = design.top().to_owned();
        if ["pop", "can_ask", "is_idle", "can_take", "can_call"]
            .iter()
            .any(|net| design.plant_fault(&top, net, true))
        {
            assert!(!design.prove().unwrap(), "{top} with a fault");
            refuted += 1;
        }
    }
    assert_eq!(refuted, 7);
}

/// The lines of a module's port list, without their commas.
fn ports(config: &Config) -> String {
    let design = config.unit().unwrap();
    let (_, text) =
        design.verilog().into_iter().find(|(name, _)| *name == format!("{}.v", design.top())).unwrap();
    let lines = text.lines().skip_while(|line| !line.starts_with("module")).take_while(|&line| line != ");");
    lines.map(|line| line.trim_end_matches([',', '(', ' ']).to_owned() + "\n").collect()
}

/// Users' designs and drivers depend on each line of the stored file. A new line may join it.
#[test]
fn ports_and_registers_are_those_that_were_released() {
    let axi = Config::new(Number::Float, 4);
    let mut spi = Config::new(Number::Fixed, 1);
    spi.interface = Interface::Spi;
    let mut interface = ports(&axi) + &ports(&spi);
    for register in map::REGISTERS {
        let map::Register { name, offset, bits, access, reset, .. } = register;
        interface += &format!("{offset:#04x} {name} {bits} {access:?} {reset:#x}\n");
    }
    macro_rules! list {
        ($($value:expr),*) => { $(interface += &format!("{} = {:#x}\n", stringify!($value), $value as u64);)* };
    }
    {
        use map::{command::*, status::*, *};
        list!(
            IDENTITY_VALUE,
            INVALIDATE,
            CLEAR_COUNTERS,
            CLEAR_FAULTS,
            SCAN,
            BATCH,
            BUSY,
            INVALIDATING,
            SCANNING
        );
        list!(TABLE, DISTANCES, OBJECTS, CANDIDATES, SCENE, RAY_WORDS, CANDIDATE_RING, FAULT_DISTANCE);
        list!(
            MISS,
            HIT,
            CANDIDATE,
            Fault::BadRay,
            Fault::Bus,
            Fault::BadNode,
            Fault::StackOverflow,
            Fault::StepLimit
        );
        list!(FRAME_WORDS, FRAME_WRITE, FRAME_ACCEPTED, FRAME_BURST);
        list!(RANGES, POSES, SCORES, MEASURED, COSTS, POSE_RING, COST_STEPS, TAG_BITS, PART);
        list!(MAX_RANGE, FAULT_RANGE, NO_RANGE, FAULT_SCORE);
    }
    for (group, name, value, _) in map::FLAGS {
        interface += &format!("{group}::{name} = {value:#x}\n");
    }
    assert!(interface == include_str!("interface.txt"), "the interface is now:\n{interface}");
}

#[test]
fn the_manual_has_the_table_that_the_register_description_gives() {
    let manual =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/rtu.md")).unwrap();
    assert!(manual.contains(&register_table()), "docs/rtu.md should have:\n{}", register_table());
}
