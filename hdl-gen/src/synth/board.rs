//! From a unit to a bitstream for the ULX3S board, through nextpnr.

use std::collections::BTreeMap;
use std::path::Path;

use super::{NETLIST, Part, Synthesis, map, read_json};
use crate::tools::{self, Tool};
use crate::{Config, Error, Interface, Result};

/// The bitstream's name in the folder of a run.
pub const BITSTREAM: &str = "kinray_ulx3s.bit";
/// The board's clock, unless another is asked for.
pub const BOARD_MHZ: u32 = 60;
pub(super) const TOP: &str = "kinray_ulx3s";

/// Each port, its ball, and its pull: the oscillator, button FIRE1, LED 0, and GP0 to GP3 on header J1.
const PINS: [(&str, &str, &str); 7] = [
    ("oscillator", "G2", "NONE"),
    ("button", "R1", "DOWN"),
    ("led", "B2", "NONE"),
    ("spi_sck", "B11", "DOWN"),
    ("spi_cs_n", "A10", "UP"),
    ("spi_mosi", "A9", "DOWN"),
    ("spi_miso", "B9", "NONE"),
];

/// The top level and the pin constraints.
pub(super) fn files(mhz: u32) -> [(String, String); 2] {
    let pins = PINS.map(|(port, ball, pull)| {
        format!("LOCATE COMP \"{port}\" SITE \"{ball}\";\nIOBUF PORT \"{port}\" IO_TYPE=LVCMOS33 PULLMODE={pull};\n")
    });
    [
        (format!("{TOP}.v"), include_str!("ulx3s.v").replace("MHZ = 60", &format!("MHZ = {mhz}"))),
        (format!("{TOP}.lpf"), pins.concat() + "FREQUENCY PORT \"oscillator\" 25 MHZ;\n"),
    ]
}

/// Synthesises, places and routes a unit for a ULX3S with this part, clocked at `mhz`, in `folder`.
///
/// The folder then has the file [`BITSTREAM`], unless the report's clock is under `mhz`.
pub fn route(config: &Config, part: Part, mhz: u32, folder: &Path) -> Result<Synthesis> {
    #[derive(serde::Deserialize)]
    struct Report {
        fmax: BTreeMap<String, Clock>,
        utilization: BTreeMap<String, Share>,
    }
    #[derive(serde::Deserialize)]
    struct Clock {
        achieved: f64,
    }
    #[derive(serde::Deserialize)]
    struct Share {
        used: u32,
    }

    let refuse = |cause: String| Err(Error::Config(cause));
    let device = match part {
        Part::Ecp5_85F if config.interface == Interface::Spi => "--85k",
        Part::Ecp5_25F if config.interface == Interface::Spi => "--25k",
        _ => return refuse("only a unit behind SPI, on an ECP5, can be routed".to_owned()),
    };
    if !(10..=200).contains(&mhz) || !mhz.is_multiple_of(5) {
        return refuse(format!("the clock must be a multiple of 5 MHz from 10 to 200, not {mhz}"));
    }
    Tool::NEXTPNR.locate()?;
    Tool::ECPPACK.locate()?;
    let mut report = map(config, part, mhz, folder)?;
    // A bitstream of an earlier run must not pass for this one's.
    tools::remove_file(&folder.join(BITSTREAM))?;
    if !report.fits {
        return refuse(format!("the unit takes {:?}, and the part has {:?}", report.used, report.available));
    }
    // On a full 25F the static placer's wires are an eighth shorter than the default's, and router2 never ends.
    let arguments = format!(
        "{device} --package CABGA381 --speed 6 --json {NETLIST} --lpf {TOP}.lpf --textcfg routed.config \
         --placer static --report routed.json --timing-allow-fail --quiet --log nextpnr.log"
    );
    Tool::NEXTPNR.run(folder, arguments.split_whitespace())?;
    let routed: Report = read_json(&folder.join("routed.json"), "nextpnr")?;
    report.mhz = routed.fmax.values().map(|clock| clock.achieved).reduce(f64::min);
    report.used.luts = routed.utilization.get("TRELLIS_COMB").map_or(report.used.luts, |share| share.used);
    if report.mhz >= Some(mhz.into()) {
        Tool::ECPPACK.run(folder, ["--compress", "routed.config", BITSTREAM])?;
    }
    Ok(report)
}
