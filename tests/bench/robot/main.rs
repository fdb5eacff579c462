//! What an RTU gains a Cortex-M4F: the firmware runs in QEMU, and its SPI goes to the ULX3S's design in Verilator.
//!
//! `tests/bench/run robot` builds the firmware and the terrains, and gives this program their folder.

mod scenes;

use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use embedded_hal::spi::SpiDevice;
use kinray_hal::rtu::{Rtu, Spi};
use kinray_hdl::{BOARD_MHZ, Number, Part, SCK_MHZ, SpiUnit};
use zerocopy::IntoBytes;

use self::scenes::Job;

const CPU_MHZ: f64 = 168.0;
/// What each transfer of a frame is charged, for setting up DMA and waiting for it.
const TRANSFER_INSTRUCTIONS: u32 = 150;
/// The kinds of the firmware's messages.
const START: u32 = 0;
const STOP: u32 = 1;
const FRAME: u32 = 2;

/// What a piece of work took.
#[derive(Clone, Copy, Default)]
struct Cost {
    instructions: f64,
    sck_clocks: f64,
    unit_clocks: f64,
}

impl Cost {
    /// The processor does nothing else while a frame is on the wire. Its polls cover the time that it waits for the unit.
    fn milliseconds(self) -> f64 {
        (self.instructions / CPU_MHZ + self.sck_clocks / f64::from(SCK_MHZ)) / 1000.0
    }
}

fn words<const N: usize>(from: &mut impl Read) -> std::io::Result<[u32; N]> {
    let mut words = [0; N];
    from.read_exact(words.as_mut_bytes()).map(|()| words)
}

fn bytes(from: &mut impl Read, count: u32) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    from.read_exact(&mut bytes).map(|()| bytes)
}

/// Plays one of the firmware's frames on the unit's pins, and returns its count of bytes.
fn play(unit: &mut SpiUnit, transfers: u32, from: &mut impl Read, to: &mut impl Write) -> Result<usize> {
    let mut frame = Vec::new();
    let mut reads = Vec::new();
    for _ in 0..transfers {
        let [is_read, count] = words(from)?;
        reads.extend((is_read == 1).then_some(frame.len()..frame.len() + count as usize));
        frame.extend(bytes(from, count)?);
    }
    unit.transfer_in_place(&mut frame)?;
    reads.into_iter().try_for_each(|read| to.write_all(&frame[read]))?;
    Ok(frame.len())
}

/// Runs the firmware on a job, and returns each piece of work by its label.
fn run(folder: &Path, job: &Job) -> Result<Vec<(String, Cost)>> {
    let files = [
        ("exact", job.images[0].as_bytes()),
        ("meshes", job.images[1].as_bytes()),
        ("geom_poses", job.geom_poses.as_bytes()),
        ("beams", job.beams.as_bytes()),
        ("sensors", job.sensors.as_bytes()),
        ("scored_beams", job.scored_beams.as_bytes()),
        ("candidates", job.candidates.as_bytes()),
    ];
    files.iter().try_for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes))?;
    let mut unit = SpiUnit::on_board(&Part::Ecp5_85F.config(Number::Fixed, 4), BOARD_MHZ as u16)?;
    let machine = "-M mps2-an386 -display none -monitor none -serial none -icount shift=7,sleep=off \
                   -semihosting-config enable=on,target=native -kernel firmware";
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args(machine.split_whitespace()).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut qemu = qemu.spawn().context("cannot start qemu-system-arm")?;
    let (mut to, from) = qemu.stdin.take().zip(qemu.stdout.take()).context("QEMU has no pipes")?;
    let mut from = BufReader::new(from);

    let mut costs = Vec::new();
    let mut cost = Cost::default();
    while let Ok([kind, instructions, count]) = words(&mut from) {
        let transfers = kind.saturating_sub(FRAME);
        let instructions = f64::from(instructions + TRANSFER_INSTRUCTIONS * transfers);
        cost.instructions += instructions;
        if kind == START || kind == STOP {
            cost.unit_clocks = Rtu::new(Spi(&mut unit))?.take_counters()?.clocks.into();
            let label = String::from_utf8(bytes(&mut from, count)?)?;
            let finished = std::mem::take(&mut cost);
            costs.extend((kind == STOP).then_some((label, finished)));
        } else {
            unit.wait((instructions * f64::from(BOARD_MHZ) / CPU_MHZ) as u64);
            cost.sck_clocks += 8.0 * play(&mut unit, transfers, &mut from, &mut to)? as f64;
        }
    }
    ensure!(qemu.wait()?.success(), "the firmware failed: the unit's results are not software's");
    Ok(costs)
}

/// Prints the mean of each label, beside the fastest software for the same work.
fn print(scene: &str, costs: &[(String, Cost)]) {
    let mean = |label: &str| {
        let all = Vec::from_iter(costs.iter().filter(|(other, _)| other == label).map(|(_, cost)| cost));
        let of = |part: fn(&Cost) -> f64| all.iter().map(|cost| part(cost)).sum::<f64>() / all.len() as f64;
        Cost {
            instructions: of(|cost| cost.instructions),
            sck_clocks: of(|cost| cost.sck_clocks),
            unit_clocks: of(|cost| cost.unit_clocks),
        }
    };
    let labels = costs.iter().map(|(label, _)| label.as_str());
    for (place, label) in labels.clone().enumerate() {
        let Some((work, detail)) = label.split_once(": RTU") else { continue };
        if labels.clone().position(|other| other == label) == Some(place) {
            let software = labels.clone().filter(|other| other.starts_with(&format!("{work}: software")));
            let software = software.map(|other| mean(other).milliseconds()).fold(f64::INFINITY, f64::min);
            let cost @ Cost { instructions, sck_clocks, unit_clocks } = mean(label);
            let time = cost.milliseconds();
            println!(
                "| {scene} | {work}{detail} | {instructions:.0} | {sck_clocks:.0} | {unit_clocks:.0} | {time:.2} | {software:.2} | {:.1} |",
                software / time
            );
        }
    }
}

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("run this with `tests/bench/run robot`")?);
    println!(
        "| Scene | Work | Instructions | SCK clocks | Unit's clocks | RTU, ms | Software, ms | Times as fast |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let jobs = [
        ("Terrain, 968", scenes::terrain(&folder.join("968.stl"), true)?),
        ("Room", scenes::tour()?),
        ("Room", scenes::map()?),
        ("Terrain, 20,000", scenes::terrain(&folder.join("20000.stl"), false)?),
    ];
    jobs.iter().try_for_each(|(scene, job)| run(&folder, job).map(|costs| print(scene, &costs)))
}
