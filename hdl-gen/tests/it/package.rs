//! What `kinray rtu verilog` writes: sources that can be read, and what takes them into a system.

use std::path::Path;
use std::process::Command;

use kinray_hal::rtu::{Outline, map};
use kinray_hdl::{Config, Interface, Number, Tool, package};
use zerocopy::IntoBytes;

use crate::flows::written;
use crate::world::{hills, lone};

fn small(interface: Interface) -> Config {
    let mut config = Config::new(Number::Fixed, 1);
    config.interface = interface;
    config
}

#[test]
fn two_configurations_with_prefixes_are_one_design() {
    let mut other = small(Interface::Axi);
    other.rays = 8;
    let packages = [(small(Interface::Axi), "left"), (other, "right")];
    let mut files = packages.map(|(config, prefix)| package(&config, Some(prefix)).unwrap().files).concat();
    files.push(("both.v".into(), "module both; left_rtu a (); right_rtu b (); endmodule\n".into()));
    let (folder, sources) = written(&files);
    assert!(sources.iter().all(|name| !name.contains("kinray")));
    Tool::IVERILOG.run(folder.path(), [&["-tnull", "-sboth"], &sources[..]].concat()).unwrap();

    let error = package(&small(Interface::Axi), Some("a; b")).unwrap_err();
    assert!(error.to_string().starts_with("the prefix must be a letter"), "{error}");
}

#[test]
fn every_module_states_its_latency_and_no_wire_is_only_a_number() {
    for config in [Config::new(Number::Float, 4), small(Interface::Spi)] {
        for (name, text) in config.unit().unwrap().verilog() {
            assert!(text.starts_with("// ") && text.contains("\n// Latency: "), "{name}");
            let is_numbered =
                |word: &&str| word.strip_prefix('n').is_some_and(|rest| rest.parse::<u32>().is_ok());
            let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            assert_eq!(words.find(is_numbered), None, "{name}");
        }
    }
}

#[test]
fn the_c_driver_opens_a_uio_device_and_takes_only_a_whole_file_of_nodes() {
    let mut files = package(&small(Interface::Axi), None).unwrap().files;
    files.retain(|(name, _)| name.ends_with(['c', 'h']));
    let (folder, _) = written(&files);
    let mut port = vec![0_u32; 1 << 17];
    port[..3].copy_from_slice(&[map::IDENTITY_VALUE, 1, 16]);
    port[map::FEATURES as usize / 4] = map::feature::DMA;
    let nodes = Vec::from_iter(Outline::file(&lone(&hills(4, Number::Fixed))));
    let contents = [
        ("dev/uio0", port.as_bytes()),
        ("sys/class/uio/uio0/maps/map1/addr", b"0x0000000830000000\n"),
        ("sys/class/uio/uio0/maps/map1/size", b"0x0000000000010000\n"),
        ("hills.nodes", nodes.as_flattened()),
    ];
    for (name, bytes) in contents {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let flags =
        "-std=c11 -Wall -Wextra -Wpedantic -Wconversion -Werror -I. -DKINRAY_RTU_UIO_ROOT=\".\" -o driver";
    let mut compile = Command::new("cc");
    compile.args(flags.split(' ')).args(["kinray_rtu.c", "kinray_rtu_uio.c"]);
    compile.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver.c"));
    let mut run = Command::new(folder.path().join("driver"));
    run.arg("hills.nodes");
    for mut command in [compile, run] {
        let output = command.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
