//! `kinray rtu`: generate, check and synthesise the ray tracing unit.

mod nodes;
mod options;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use kinray::Output;
use kinray_hdl::{
    BITSTREAM, BOARD_MHZ, Check, Config, Interface, Package, Part, Report, SCK_MHZ, Synthesis, package,
    provable_designs, route, synthesize, write_files,
};
use serde_json::json;

pub(crate) use self::options::Sizes;
use self::options::{NumberFlag, PartFlag};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kinray rtu verilog --out rtl\n  kinray rtu check --nodes 100000")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The arithmetic of the node test [default: f32; fixed on an ECP5]
    #[arg(long, global = true, value_enum)]
    number: Option<NumberFlag>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the Verilog sources, the C driver, timing constraints, and files for FuseSoC, LiteX and Vivado
    Verilog {
        /// The folder to write into
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Put the unit behind SPI, and not behind AXI
        #[arg(long)]
        spi: bool,
        /// Start each module's name with this, so that two configurations can be in one design [default: kinray]
        #[arg(long, value_name = "NAME")]
        prefix: Option<String>,
        #[command(flatten)]
        sizes: Sizes,
    },
    /// Write a scene's nodes to a file, for a driver to load
    Nodes(nodes::Args),
    /// Stream hard cases through the node pipeline, and compare every bit with software
    Check {
        /// How many nodes
        #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..))]
        nodes: u64,
        /// 1, 2 or 4; a node takes 4/N clocks
        #[arg(long, value_name = "N", default_value_t = 4)]
        lanes: u32,
        /// Chooses the stream
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// Check each hit's barycentric coordinates and side too
        #[arg(long)]
        wide_hits: bool,
        /// Use Icarus Verilog, at some 50 nodes a second, and not Verilator
        #[arg(long, conflicts_with = "waveform")]
        icarus: bool,
        /// Write every signal on every clock as VCD
        #[arg(long, value_name = "FILE")]
        waveform: Option<PathBuf>,
    },
    /// Prove the queues, the bus handshakes and the clock crossing by induction, in Yosys
    Prove,
    /// Map the unit onto an FPGA with Yosys, and report what it takes
    Synth {
        /// The FPGA; the unit is behind AXI on AMD's and behind SPI on an ECP5
        #[arg(long, value_enum)]
        part: PartFlag,
        /// Keep the sources, logs and netlist in this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        sizes: Sizes,
    },
    /// Make a bitstream for the ULX3S board, with Yosys and nextpnr
    Bitstream {
        /// The board's FPGA: an ECP5
        #[arg(long, value_enum)]
        part: PartFlag,
        /// The folder for the bitstream, the sources, the logs and the netlist
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// The unit's clock, a multiple of 5
        #[arg(long, value_name = "N", default_value_t = BOARD_MHZ)]
        mhz: u32,
        #[command(flatten)]
        sizes: Sizes,
    },
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let is_ecp5 = matches!(args.action, Action::Synth { part, .. } | Action::Bitstream { part, .. }
        if Part::from(part).is_ecp5());
    let number = args.number.unwrap_or(if is_ecp5 { NumberFlag::Fixed } else { NumberFlag::F32 }).into();
    match &args.action {
        Action::Verilog { out, spi, prefix, sizes } => {
            let mut config = sizes.apply(Config::new(number, sizes.lanes));
            config.interface = if *spi { Interface::Spi } else { Interface::Axi };
            let Package { top, files, .. } = package(&config, prefix.as_deref())?;
            write_files(out, &files)?;
            let names: Vec<_> = files.iter().map(|(name, _)| name).collect();
            let text = format!("{top} ({config}): {} files in {}", names.len(), out.display());
            args.print(&json!({"top": top, "files": names}), &text)
        }
        Action::Nodes(scene) => {
            let written = nodes::run(scene, number)?;
            let mut text =
                format!("{}: {} nodes in {} bytes", scene.out.display(), written.nodes, written.bytes);
            if written.origin != [0.0; 3] {
                text += &format!(
                    "\nthe scene is far out, so its origin is moved: subtract {:?} from each ray's",
                    written.origin
                );
            }
            args.print(&written, &text)
        }
        Action::Check { nodes, lanes, seed, wide_hits, icarus, waveform } => {
            let mut config = Config::new(number, *lanes);
            config.wide_hits = *wide_hits;
            let check = Check::new(&config, *nodes)?.seeded(*seed);
            let report = if *icarus {
                check.in_icarus()?
            } else {
                let bar = super::progress::bar(*nodes, "nodes");
                check.in_verilator_with(waveform.as_deref(), &mut |done| bar.set_position(done))?
            };
            args.print(&report, &describe_check(&report))?;
            match report.first_mismatch {
                Some(first) => bail!("the hardware differs from software, first at {first}"),
                None => Ok(()),
            }
        }
        Action::Prove => {
            let designs = provable_designs();
            for design in &designs {
                ensure!(design.prove()?, "Yosys could not prove {}", design.top());
            }
            let names: Vec<_> = designs.iter().map(|design| design.top()).collect();
            args.print(&json!({"proved": names}), &format!("proved {}", names.join(", ")))
        }
        Action::Synth { part, out, sizes } => {
            let part = Part::from(*part);
            let scratch = tempfile::tempdir()?;
            let folder: &Path = out.as_deref().unwrap_or(scratch.path());
            let config = sizes.apply(part.config(number, sizes.lanes));
            config.unit()?;
            eprintln!("synthesising {config}; this takes minutes");
            let report = synthesize(&config, part, folder)?;
            args.print(&report, &describe_synthesis(&report))
        }
        Action::Bitstream { part, out, mhz, sizes } => {
            let part = Part::from(*part);
            let config = sizes.apply(part.config(number, sizes.lanes));
            config.unit()?;
            eprintln!(
                "synthesising and routing {config}; this may take hours, and nextpnr.log shows how far it is"
            );
            let report = route(&config, part, *mhz, out)?;
            args.print(&report, &describe_synthesis(&report))?;
            let bitstream = out.join(BITSTREAM);
            ensure!(
                bitstream.is_file(),
                "the unit is too slow for {mhz} MHz and an SCK of {SCK_MHZ}; give a lower --mhz"
            );
            eprintln!("wrote {}", bitstream.display());
            Ok(())
        }
    }
}

impl Args {
    fn print(&self, report: &impl serde::Serialize, text: &str) -> anyhow::Result<()> {
        let mut out = Output::create(None)?;
        writeln!(out, "{}", if self.json { serde_json::to_string(report)? } else { text.to_owned() })?;
        Ok(out.finish()?)
    }
}

fn describe_check(report: &Report) -> String {
    let Report { nodes, cycles, mismatches, latency, boxes_met, leaves_hit, instances_entered, .. } = report;
    format!(
        "{nodes} nodes in {cycles} clocks, {latency} of them latency: {mismatches} mismatches\n\
         {boxes_met} boxes met, {leaves_hit} leaves hit, {instances_entered} instances entered"
    )
}

fn describe_synthesis(report: &Synthesis) -> String {
    let used = report.used;
    let available = report.available;
    let lane = report.lane_multipliers;
    let rows = [
        ("LUTs", used.luts, available.luts),
        ("flip-flops", used.flip_flops, available.flip_flops),
        ("multipliers", used.multipliers, available.multipliers),
        ("block RAMs", used.block_rams, available.block_rams),
    ];
    let mut lines =
        rows.map(|(name, used, available)| format!("{name:<12}{used:>7} of {available}")).to_vec();
    lines.extend(report.mhz.map(|mhz| format!("{:<12}{mhz:>7.1} MHz", "clock")));
    lines.extend(report.sck_mhz.map(|mhz| format!("{:<12}{mhz:>7.1} MHz", "SCK")));
    lines.push(format!(
        "a lane's {} multipliers form a triangle's {} products or two boxes' {}",
        lane.built, lane.for_triangle, lane.for_boxes
    ));
    lines.push(if report.fits { "it fits the part" } else { "it does NOT fit the part" }.to_owned());
    lines.join("\n")
}
