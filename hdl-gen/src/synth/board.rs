//! From a unit to a bitstream for the ULX3S board, through nextpnr.

use std::collections::BTreeMap;
use std::path::Path;

use super::{NETLIST, Part, Synthesis, map, read_json};
use crate::error::at;
use crate::sim::Sources;
use crate::tools::{self, Tool};
use crate::{Config, Error, Interface, Result, SpiUnit};

/// The bitstream's name in the folder of a run.
pub const BITSTREAM: &str = "kinray_ulx3s.bit";
/// The board's clock, unless another is asked for.
pub const BOARD_MHZ: u32 = 60;
/// The SCK that a bitstream is routed for: the fastest that an STM32F4 makes.
pub const SCK_MHZ: u32 = 42;
pub(super) const TOP: &str = "kinray_ulx3s";
/// The nodes in the board's 32 MB.
pub(super) const SDRAM_NODES: u32 = 1 << 19;
/// The module that `sdram.py` writes.
const SDRAM: &str = "kinray_sdram.v";

/// Each port, its ball, and its pull: the oscillator, button FIRE1, LED 0, and GP0 to GP4 on header J1.
const PINS: [(&str, &str, &str); 8] = [
    ("oscillator", "G2", "NONE"),
    ("button", "R1", "DOWN"),
    ("led", "B2", "NONE"),
    ("spi_sck", "B11", "DOWN"),
    ("spi_cs_n", "A10", "UP"),
    ("spi_mosi", "A9", "DOWN"),
    ("spi_miso", "B9", "NONE"),
    ("spi_ready", "A7", "NONE"),
];

/// Each port of the SDRAM, and its balls from bit 0 up.
const SDRAM_PINS: [(&str, &str); 10] = [
    ("clk", "F19"),
    ("cke", "F20"),
    ("cs_n", "P20"),
    ("ras_n", "R20"),
    ("cas_n", "T19"),
    ("we_n", "T20"),
    ("a", "M20 M19 L20 L19 K20 K19 K18 J20 J19 H20 N19 G20 G19"),
    ("ba", "P19 N20"),
    ("dm", "U19 E20"),
    ("dq", "J16 L18 M18 N18 P18 T18 T17 U20 E19 D20 D19 C20 E18 F18 J18 J17"),
];

fn constraints(has_sdram: bool) -> String {
    let pin = |port: &str, ball: &str, buffer: &str| {
        format!("LOCATE COMP \"{port}\" SITE \"{ball}\";\nIOBUF PORT \"{port}\" IO_TYPE=LVCMOS33 {buffer};\n")
    };
    let mut lines = PINS.map(|(port, ball, pull)| pin(port, ball, &format!("PULLMODE={pull}"))).to_vec();
    for (name, balls) in SDRAM_PINS.iter().filter(|_| has_sdram) {
        for (bit, ball) in balls.split(' ').enumerate() {
            let index = if ball == *balls { String::new() } else { format!("[{bit}]") };
            lines.push(pin(&format!("sdram_{name}{index}"), ball, "PULLMODE=NONE SLEWRATE=FAST"));
        }
    }
    lines.concat()
        + &format!("FREQUENCY PORT \"oscillator\" 25 MHZ;\nFREQUENCY PORT \"spi_sck\" {SCK_MHZ} MHZ;\n")
}

/// LiteDRAM's controller for the board's chip.
fn sdram_controller(config: &Config, mhz: u32) -> Result<String> {
    if config.memory > Some(SDRAM_NODES)
        || config.axi_data_bits != 32
        || config.axi_address_bits != 32
        || mhz > 100
    {
        let cause = format!(
            "the board's SDRAM takes {SDRAM_NODES} nodes and 100 MHz at most, on 32 bits of data and address"
        );
        return Err(Error::Config(cause));
    }
    let folder = tools::scratch()?;
    let arguments = ["-c", include_str!("sdram.py"), &mhz.to_string(), &config.axi_id_bits.to_string()];
    Tool::LITEDRAM.run_python(folder.path(), arguments)?;
    let path = folder.path().join(SDRAM);
    std::fs::read_to_string(&path).map_err(at(&path))
}

/// The top level, the pin constraints and, for a unit with outside memory, the SDRAM's controller.
pub(super) fn files(config: &Config, mhz: u32) -> Result<Vec<(String, String)>> {
    let mut top = include_str!("ulx3s.v").replace("MHZ = 60", &format!("MHZ = {mhz}"));
    let mut files = vec![(format!("{TOP}.lpf"), constraints(config.memory.is_some()))];
    if config.memory.is_some() {
        top = top.replacen("`default", &format!("`define SDRAM_ID_BITS {}\n`default", config.axi_id_bits), 1);
        files.push((SDRAM.to_owned(), sdram_controller(config, mhz)?));
    }
    files.push((format!("{TOP}.v"), top));
    Ok(files)
}

impl SpiUnit {
    /// The whole board's design, at `mhz`, with LiteDRAM's controller and a model of the SDRAM chip. The unit
    /// must have [`Config::memory`], as [`Part::Ecp5_85F`]'s has.
    pub fn on_board(config: &Config, mhz: u16) -> Result<Self> {
        if config.memory.is_none() {
            return Err(Error::Config(
                "a unit with no outside memory is the same on the board and off it".into(),
            ));
        }
        let top = format!("{TOP}_model");
        let mut sources = [config.unit()?.verilog(), files(config, mhz.into())?].concat();
        sources.retain(|(name, _)| name.ends_with(".v"));
        sources.push((format!("{top}.v"), include_str!("ulx3s_model.v").to_owned()));
        let ports =
            ["rst", "spi_sck", "spi_cs_n", "spi_mosi", "spi_miso", "spi_ready"].map(str::to_owned).into();
        let flags = format!("-GMHZ={mhz} -Wno-fatal -Wno-lint -Wno-style --no-timing");
        let flags = flags.split(' ').map(str::to_owned).collect();
        let mut unit = Self::of(Sources { top, files: sources, clock: "clk", ports, flags }, 0, None)?;
        unit.set_clocks(mhz, mhz.min(SCK_MHZ as u16));
        // The chip's start-up takes 200 microseconds.
        unit.wait(200 * u64::from(mhz) + 1000);
        Ok(unit)
    }
}

/// Synthesises, places and routes a unit for a ULX3S with this part, clocked at `mhz`, in `folder`.
///
/// The folder then has the file [`BITSTREAM`], unless the report's clock is under `mhz` or its SCK under
/// [`SCK_MHZ`].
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
    let slowest = |is_sck: bool| {
        let clocks = routed.fmax.iter().filter(|(name, _)| name.contains("sck") == is_sck);
        clocks.map(|(_, clock)| clock.achieved).reduce(f64::min)
    };
    report.mhz = slowest(false);
    report.sck_mhz = slowest(true);
    report.used.luts = routed.utilization.get("TRELLIS_COMB").map_or(report.used.luts, |share| share.used);
    if report.mhz >= Some(mhz.into()) && report.sck_mhz >= Some(SCK_MHZ.into()) {
        Tool::ECPPACK.run(folder, ["--compress", "routed.config", BITSTREAM])?;
    }
    Ok(report)
}
