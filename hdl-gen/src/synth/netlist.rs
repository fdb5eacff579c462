//! Simulates what Yosys made of a unit: the ECP5's cells, in place of the source.

use std::fs;
use std::path::Path;

use super::NETLIST;
use super::board::SDRAM_NODES;
use crate::error::at;
use crate::sim::Sources;
use crate::tools::{self, Tool};
use crate::{Result, SpiUnit};

const TOP: &str = "kinray_rtu_spi";
/// Yosys's models of look-up tables, flip-flops, LUT RAM and carry chains.
const MODELS: [&str; 2] = ["common_sim", "ccu2c_sim"];
/// Parameters of a block RAM that are the same in all of a unit's, and that `ecp5_blocks.v` takes for granted.
const RAM_MODES: &str = "ASYNC_RESET_RELEASE CLKAMUX CLKBMUX CSDECODE_A CSDECODE_B GSR REGMODE_A REGMODE_B \
                         RESETMODE WRITEMODE_A WRITEMODE_B";

impl SpiUnit {
    /// The netlist that [`synthesize`](crate::synthesize) or [`route`](crate::route) left in `folder`, cell
    /// by cell. Its first run compiles for minutes.
    pub fn synthesized(folder: &Path) -> Result<Self> {
        let netlist = folder.join(NETLIST);
        let scratch = tools::scratch()?;
        fs::copy(&netlist, scratch.path().join(NETLIST)).map_err(at(&netlist))?;
        let models = MODELS.map(|name| format!("write_file {name}.v +/ecp5/{name}.vh")).join("; ");
        let contents = (0..64).map(|row| format!("INITVAL_{row:02X}"));
        let unset = Vec::from_iter(RAM_MODES.split(' ').map(str::to_owned).chain(contents)).join(" -unset ");
        // Verilator takes a vector whose bits depend on each other for a loop.
        let script = format!(
            "read_json {NETLIST}; hierarchy -top {TOP}; splitnets; opt_clean -purge; rename -hide; \
             setparam -unset {unset} t:DP16KD; write_verilog -noattr cells.v; {models}"
        );
        Tool::YOSYS.run(scratch.path(), ["-q", "-p", &script])?;
        let mut files = vec![("ecp5_blocks.v".to_owned(), include_str!("ecp5_blocks.v").to_owned())];
        for name in MODELS.into_iter().chain(["cells"]).map(|name| format!("{name}.v")) {
            let path = scratch.path().join(&name);
            files.push((name, fs::read_to_string(&path).map_err(at(&path))?));
        }
        let cells = &files[files.len() - 1].1;
        let declared =
            cells.lines().filter_map(|line| line.strip_prefix("  input ").or(line.strip_prefix("  output ")));
        let names = declared.filter_map(|rest| rest.strip_suffix(';')?.rsplit(' ').next());
        let ports = ["rst"].into_iter().chain(names.filter(|name| !["clk", "rst"].contains(name)));
        let ports = ports.map(str::to_owned).collect();
        let flags =
            "-DNO_INCLUDES -Wno-fatal -Wno-lint -Wno-style -Wno-PINNOTFOUND --no-timing --flatten".split(' ');
        let flags = flags.map(str::to_owned).collect();
        Self::of(Sources { top: TOP.to_owned(), files, clock: "clk", ports, flags }, SDRAM_NODES, None)
    }
}
