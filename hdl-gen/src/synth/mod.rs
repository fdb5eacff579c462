//! Maps a unit onto an FPGA with Yosys, and reports what it takes.

mod board;
mod netlist;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub use self::board::{BITSTREAM, BOARD_MHZ, SCK_MHZ, route};
use crate::error::{Error, Result, at};
use crate::tools::{self, Tool};
use crate::{Config, Interface, Number, node};

/// The modules of which a unit may have several copies, and whose inputs are not constant.
const REPEATED: &str =
    "kinray_lane kinray_measure kinray_shear kinray_reciprocal17 kinray_fadd kinray_fmul kinray_fdiv";

/// Shallow memories that Yosys would make of LUTs, of which an ECP5-25F has none to spare.
const WIDE_MEMORIES: &str = "m:world_rays m:grid_rays kinray_fifo_32x1??/m:items";

/// What Yosys leaves of a unit for an ECP5, in the folder of a run.
const NETLIST: &str = "netlist.json";

/// An FPGA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// AMD XC7A200T.
    Artix7_200T,
    /// AMD XC7Z020.
    Zynq7020,
    /// Lattice LFE5U-85F.
    Ecp5_85F,
    /// Lattice LFE5U-25F.
    Ecp5_25F,
}

/// Counts of an FPGA's resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// Look-up tables, with those that serve as memory, shift registers or carry chains.
    pub luts: u32,
    /// Flip-flops.
    pub flip_flops: u32,
    /// DSP48E1 or MULT18X18D blocks.
    pub multipliers: u32,
    /// RAMB36E1 blocks (a RAMB18E1 counts half, rounded up in all) or DP16KD blocks.
    pub block_rams: u32,
}

/// The multiplications of one lane. Without sharing it would need `for_triangle + for_boxes` multipliers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Sharing {
    /// The multipliers in the lane's netlist.
    pub built: u32,
    /// The products that a triangle needs.
    pub for_triangle: u32,
    /// The products that two boxes need.
    pub for_boxes: u32,
}

/// What a unit takes of a part.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Synthesis {
    /// What it uses.
    #[serde(flatten)]
    pub used: Resources,
    /// The highest clock, if it was routed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mhz: Option<f64>,
    /// The highest SCK inside the part, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sck_mhz: Option<f64>,
    /// What the part has.
    pub available: Resources,
    /// Whether the part has enough of everything.
    pub fits: bool,
    /// How boxes and triangles share a lane's multipliers.
    pub lane_multipliers: Sharing,
}

impl Part {
    /// What the part has, by its data sheet.
    fn resources(self) -> Resources {
        match self {
            Self::Artix7_200T => {
                Resources { luts: 134_600, flip_flops: 269_200, multipliers: 740, block_rams: 365 }
            }
            Self::Zynq7020 => {
                Resources { luts: 53_200, flip_flops: 106_400, multipliers: 220, block_rams: 140 }
            }
            Self::Ecp5_85F => {
                Resources { luts: 83_640, flip_flops: 83_640, multipliers: 156, block_rams: 208 }
            }
            Self::Ecp5_25F => Resources { luts: 24_288, flip_flops: 24_288, multipliers: 28, block_rams: 56 },
        }
    }

    /// Whether it is an ECP5, which open tools can route.
    pub fn is_ecp5(self) -> bool {
        matches!(self, Self::Ecp5_85F | Self::Ecp5_25F)
    }

    /// The unit that suits the part: behind AXI on AMD's, and behind SPI on an ECP5. On the 85F its scene is
    /// in the ULX3S's SDRAM.
    pub fn config(self, number: Number, lanes: u32) -> Config {
        let config = Config::new(number, lanes);
        let board = Config { interface: Interface::Spi, axi_data_bits: 32, axi_id_bits: 3, ..config.clone() };
        match self {
            Self::Ecp5_85F => Config { stack: 16, memory: Some(board::SDRAM_NODES), ..board },
            Self::Ecp5_25F => {
                Config { rays: 16 * lanes.min(4), stack: 8, nodes: 512, scan: 512, scoring: false, ..board }
            }
            _ => config,
        }
    }
}

/// What these counts of the cells of Yosys's libraries take.
fn resources_of(cells: &BTreeMap<String, u32>) -> Resources {
    let mut used = Resources::default();
    let mut half_rams = 0;
    for (cell, count) in cells {
        match cell.as_str() {
            "INV" | "SRL16E" | "SRLC32E" | "RAM32X1S" | "RAM64X1S" => used.luts += count,
            "CCU2C" | "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => used.luts += 2 * count,
            "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => used.luts += 4 * count,
            "TRELLIS_DPR16X4" => used.luts += 6 * count,
            "TRELLIS_FF" | "FDRE" | "FDSE" => used.flip_flops += count,
            "DSP48E1" | "MULT18X18D" => used.multipliers += count,
            "RAMB18E1" => half_rams += count,
            "RAMB36E1" | "DP16KD" | "PDPW16KD" => used.block_rams += count,
            _ if cell.starts_with("LUT") => used.luts += count,
            _ => {}
        }
    }
    used.block_rams += u32::div_ceil(half_rams, 2);
    used
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path, program: &'static str) -> Result<T> {
    let text = fs::read(path).map_err(at(path))?;
    serde_json::from_slice(&text)
        .map_err(|error| Error::Tool { program, output: format!("{}: {error}", path.display()) })
}

/// Synthesises a unit in `folder`, which keeps the sources, the log and, for an ECP5, the netlist.
pub fn synthesize(config: &Config, part: Part, folder: &Path) -> Result<Synthesis> {
    map(config, part, BOARD_MHZ, folder)
}

fn map(config: &Config, part: Part, mhz: u32, folder: &Path) -> Result<Synthesis> {
    #[derive(serde::Deserialize)]
    struct Statistics {
        design: Cells,
    }
    #[derive(serde::Deserialize)]
    struct Cells {
        num_cells_by_type: BTreeMap<String, u32>,
    }

    let design = config.unit()?;
    Tool::YOSYS.locate()?;
    let mut files = design.verilog();
    let mut top = design.top();
    if part.is_ecp5() && config.interface == Interface::Spi {
        files.extend(board::files(config, mhz)?);
        top = board::TOP;
    }
    tools::write_files(folder, &files)?;
    let names = files.iter().map(|(name, _)| name.as_str()).filter(|name| name.ends_with(".v"));
    let names = Vec::from_iter(names).join(" ");
    // Mapping a module once is many times quicker than mapping each of its copies.
    // `-cmp2softlogic` would save LUTs, but with it Yosys 0.69 maps `5 < x` as `5 <= x`.
    let map = if part.is_ecp5() {
        format!(
            "setattr -set ram_style \"block\" {WIDE_MEMORIES}; setattr -mod -set keep_hierarchy 1 {REPEATED}; synth_ecp5 -nowidelut -top {top} -run :check; \
             setattr -mod -unset keep_hierarchy; flatten; delete t:$scopeinfo; opt_clean -purge; hierarchy -top {top}; \
             blackbox =A:whitebox; write_json {NETLIST}"
        )
    } else {
        format!("synth_xilinx -family xc7 -noiopad -noclkbuf -top {top}")
    };
    let script = format!(
        "read_verilog {names}; {map}; setattr -unset keep_hierarchy; flatten; opt_clean; tee -q -o cells.json stat -json"
    );
    Tool::YOSYS.run(folder, ["-q", "-l", "yosys.log", "-p", &script])?;

    let cells = read_json::<Statistics>(&folder.join("cells.json"), "yosys")?.design.num_cells_by_type;
    let used = resources_of(&cells);
    let available = part.resources();
    let counts = |of: Resources| [of.luts, of.flip_flops, of.multipliers, of.block_rams];
    let fits = counts(used).into_iter().zip(counts(available)).all(|(used, available)| used <= available);
    let [for_triangle, for_boxes] = node::lane_products(config.number);
    let lane_multipliers = Sharing { built: design.multipliers(node::LANE), for_triangle, for_boxes };
    Ok(Synthesis { used, mhz: None, sck_mhz: None, available, fits, lane_multipliers })
}
