//! Simulates what Yosys made of a unit: the ECP5's cells, in place of the source.

use std::fs;
use std::path::Path;

use crate::error::at;
use crate::sim::Sources;
use crate::tools::{self, Tool};
use crate::{Result, SpiUnit};

/// The netlist's name in the folder of a run.
pub(super) const FILE: &str = "netlist.v";
/// Yosys's models of look-up tables, flip-flops, LUT RAM and carry chains.
const MODELS: [&str; 2] = ["common_sim", "ccu2c_sim"];

impl SpiUnit {
    /// The netlist that [`synthesize`](crate::synthesize) or [`route`](crate::route) left in `folder`, cell
    /// by cell. Its first run compiles for minutes.
    pub fn synthesized(folder: &Path) -> Result<Self> {
        let read = |path: &Path| fs::read_to_string(path).map_err(at(path));
        let mut files = vec![
            (FILE.to_owned(), read(&folder.join(FILE))?),
            ("ecp5_blocks.v".to_owned(), include_str!("ecp5_blocks.v").to_owned()),
        ];
        let scratch = tools::scratch()?;
        let script = MODELS.map(|name| format!("write_file {name}.v +/ecp5/{name}.vh")).join("; ");
        Tool::YOSYS.run(scratch.path(), ["-q", "-p", &script])?;
        for name in MODELS.map(|name| format!("{name}.v")) {
            files.push((name.clone(), read(&scratch.path().join(name))?));
        }
        let ports = ["rst", "spi_sck", "spi_cs_n", "spi_mosi", "spi_miso"].map(str::to_owned).into();
        let flags = "-Wno-fatal -Wno-lint -Wno-style -Wno-PINNOTFOUND --no-timing --flatten".split(' ');
        let flags = flags.map(str::to_owned).collect();
        Self::of(Sources { top: "kinray_rtu_spi".to_owned(), files, clock: "clk", ports, flags }, None)
    }
}
