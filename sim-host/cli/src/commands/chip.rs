//! `kinray chip`: runs a model on an emulated microcontroller, and compares it with the desktop.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kinray::rays::{MeshImage, read_rays};
use kinray::{Loaded, Memory, Output};
use kinray_core::ALIGNMENT;
use kinray_core::model::spec::Sections;
use kinray_core::ray::{Fixed, FixedScene, GRID_BITS, NoShapes, Ray};
use kinray_cross::{Cpu, Firmware, Grain, Outcome, Record, Rows, Subject};
use kinray_hal::trial::{self, Meter};
use kinray_import::embed::{Embedded, cap_contacts};
use kinray_import::file;
use kinray_import::mesh::Mesh;

use super::model::{ModelArgs, Precision, warn};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinray chip quadruped --cpu cortex-m4f --steps 1000")]
pub(crate) struct Args {
    /// The core to emulate
    #[arg(long, default_value = "cortex-m4f", value_parser = cpus())]
    cpu: Cpu,
    /// How many steps to take, with all controls at zero
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = steps())]
    steps: u32,
    /// Rays to cast after the steps, as `cast` takes them. MODEL may then be a mesh
    #[arg(long, value_name = "FILE")]
    rays: Option<PathBuf>,
    /// The arithmetic of rays at a mesh
    #[arg(long, default_value = "f32")]
    number: Number,
    /// Start from a snapshot that the desktop takes after N steps, and compare snapshots at the end
    #[arg(long, value_name = "N", value_parser = steps())]
    resume: Option<u32>,
    /// Keep the firmware, for a debugger or a disassembler
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
    /// Also tell where the instructions go. It is slow, so take fewer steps
    #[arg(long, value_name = "BY", num_args = 0..=1, require_equals = true, default_missing_value = "function")]
    profile: Option<By>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Number {
    F32,
    Fixed,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Function,
    Line,
    Instruction,
}

pub(super) fn cpus() -> impl TypedValueParser<Value = Cpu> {
    PossibleValuesParser::new(Cpu::ALL.map(Cpu::name))
        .try_map(|name| Cpu::ALL.into_iter().find(|cpu| cpu.name() == name).ok_or("no such CPU"))
}

fn steps() -> impl TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(..=1_000_000)
}

#[derive(serde::Serialize)]
struct Figures {
    cpu: &'static str,
    flash_bytes: u64,
    image_bytes: usize,
    ram_bytes: u64,
    stack_bytes: u64,
    matches_host: bool,
    most_contacts: u32,
    instructions: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    profile: BTreeMap<String, Rows>,
}

/// What the desktop's run leaves.
#[derive(Default)]
struct Desktop {
    records: Vec<Record>,
    most_contacts: u32,
    image_bytes: usize,
}

impl Meter for Desktop {
    fn count<R>(&mut self, work: impl FnOnce() -> R) -> (R, u32) {
        (work(), 0)
    }

    fn record(&mut self, work: &'static str, digest: u32, instructions: u32) {
        self.records.push(Record { work: work.into(), digest, instructions });
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    ensure!(args.model.scalar == Precision::F32, "the chips compute in f32: leave out --scalar f64");
    let rays = args.rays.as_deref().map(read_rays).transpose()?.unwrap_or_default();
    let mut desktop = Desktop::default();
    let prepare = if Mesh::is_mesh_file(&args.model.model) { try_mesh } else { try_model };
    let firmware = prepare(args, &rays, &mut desktop)?;
    if let Some(path) = &args.elf {
        Output::write_whole(Some(path), &std::fs::read(firmware.path())?)?;
    }
    let outcome = firmware.run(args.steps, &rays)?;
    let grain = args.profile.map(|by| [Grain::Function, Grain::Line, Grain::Instruction][by as usize]);
    let profile = grain.map(|grain| firmware.profile(&outcome, grain)).transpose()?.unwrap_or_default();
    let Outcome { records, stack_bytes } = outcome;

    let difference = first_difference(&desktop.records, &records);
    let figures = Figures {
        cpu: args.cpu.name(),
        flash_bytes: firmware.flash_bytes,
        image_bytes: desktop.image_bytes,
        ram_bytes: firmware.static_bytes + stack_bytes,
        stack_bytes,
        matches_host: difference.is_none(),
        most_contacts: desktop.most_contacts,
        instructions: instructions(&records),
        profile,
    };
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&figures)?)?;
    } else {
        print(&figures, &mut io::stdout())?;
    }
    difference
        .map_or(Ok(()), |place| Err(anyhow::anyhow!("the chip and the desktop differ, first at {place}")))
}

fn try_mesh(args: &Args, rays: &[Ray], desktop: &mut Desktop) -> Result<Firmware> {
    let path = &args.model.model;
    ensure!(args.rays.is_some(), "{}: a mesh cannot be stepped; give --rays", path.display());
    let fixed = args.number == Number::Fixed;
    let bits = if fixed { Fixed::GRID_BITS } else { GRID_BITS };
    let image = MeshImage::build(&Mesh::load(path)?, bits).map_err(|error| error.in_file(path))?;
    let tree = image.tree();
    if fixed {
        let scene = FixedScene::new(tree.scene())?;
        for (ray, number) in rays.iter().zip(1..) {
            scene.check(ray.origin()).with_context(|| format!("ray {number}"))?;
        }
        trial::rays(rays.iter().copied(), |ray| scene.closest(ray, &NoShapes).ok()?, desktop);
    } else {
        trial::rays(rays.iter().copied(), |ray| tree.closest(ray), desktop);
    }
    desktop.image_bytes = image.as_bytes().len();
    Firmware::build(args.cpu, &Subject::Mesh { image: image.as_bytes(), fixed }, args.profile.is_some())
}

/// Loads a model as a chip wants it: with few sections, and few contacts.
pub(super) fn load(args: &ModelArgs, mut sections: Sections) -> kinray::Result<Loaded<f32>> {
    sections.collision &= !args.loader(sections).no_contacts;
    let loader = args.loader(sections);
    if file::extension(&args.model) == "kin" {
        return args.load(&loader);
    }
    let mut description = loader.describe(&args.model)?;
    cap_contacts(&mut description, None);
    let loaded = loader.compile(description).map_err(|error| error.in_file(&args.model))?;
    loaded.warnings().iter().for_each(warn);
    Ok(loaded)
}

fn try_model(args: &Args, rays: &[Ray], desktop: &mut Desktop) -> Result<Firmware> {
    ensure!(args.number == Number::F32, "--number fixed casts rays at a mesh, and this is a model");
    let mut sections = Sections::NONE;
    (sections.collision, sections.ray) = (true, args.rays.is_some());
    let loaded = load(&args.model, sections)?;
    let (model, embedded) = (loaded.model()?, Embedded::of::<f32>(loaded.bytes())?);
    let mut buffer = vec![0; trial::dynamics_bytes(&model) + ALIGNMENT];
    let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    trial::dynamics(&model, &mut buffer[start..], desktop)?;

    let mut memory = Memory::default();
    let mut world = memory.world(&model)?;
    let mut snapshot = vec![0; world.snapshot_bytes()];
    if let Some(steps) = args.resume {
        trial::steps(&model, &mut world, steps, &mut Desktop::default()).context("on the desktop")?;
        world.save(&mut snapshot)?;
    }
    let [kept, dropped] = trial::steps(&model, &mut world, args.steps, desktop).context("on the desktop")?;
    if dropped > 0 {
        warn(format!("a step dropped {dropped} contacts past the cap of {kept}; see --max-contacts"));
    }
    if args.resume.is_some() {
        trial::save(&world, &mut snapshot.clone(), desktop)?;
    }
    if args.rays.is_some() {
        let mut buffer = vec![0; embedded.ray_scene_bytes()];
        let scene = trial::scene(&model, &mut world, &mut buffer)?;
        trial::rays(rays.iter().copied(), |ray| scene.closest(ray), desktop);
    }
    (desktop.most_contacts, desktop.image_bytes) = (kept, loaded.bytes().len());

    let buffer_bytes = model.world_bytes().max(trial::dynamics_bytes(&model));
    let (rays, snapshot) = (args.rays.is_some(), args.resume.map(|_| &snapshot[..]));
    Firmware::build(
        args.cpu,
        &Subject::Model { model: &embedded, buffer_bytes, rays, snapshot },
        args.profile.is_some(),
    )
}

/// The first piece of work whose result differs, or that only one side did.
fn first_difference(desktop: &[Record], chip: &[Record]) -> Option<String> {
    let same = desktop.iter().zip(chip).take_while(|(a, b)| a.work == b.work && a.digest == b.digest).count();
    let work = &desktop.get(same).or(chip.get(same))?.work;
    Some(format!("{work} {}", 1 + desktop[..same].iter().filter(|record| record.work == *work).count()))
}

/// The mean and the most of work that repeats, and the count of the rest.
fn instructions(records: &[Record]) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::<&str, Vec<u64>>::new();
    records
        .iter()
        .for_each(|record| counts.entry(&record.work).or_default().push(record.instructions.into()));
    let mut figures = BTreeMap::new();
    for (work, counts) in counts {
        let (total, most) = (counts.iter().sum::<u64>(), counts.iter().copied().max().unwrap_or(0));
        if matches!(work, "step" | "ray") {
            figures.insert(format!("{work}_mean"), total.div_ceil(counts.len() as u64));
            figures.insert(format!("{work}_max"), most);
        } else {
            figures.insert(work.into(), total);
        }
    }
    figures
}

fn print(figures: &Figures, out: &mut impl Write) -> io::Result<()> {
    let Figures { cpu, flash_bytes, image_bytes, ram_bytes, stack_bytes, most_contacts, .. } = figures;
    let verdict = if figures.matches_host { "the desktop's bits" } else { "NOT the desktop's bits" };
    writeln!(out, "{cpu}, in QEMU: {verdict}")?;
    writeln!(out, "  {:<24}{flash_bytes:>10} bytes, {image_bytes} of them the image", "flash")?;
    writeln!(out, "  {:<24}{ram_bytes:>10} bytes, {stack_bytes} of them stack", "RAM")?;
    if figures.instructions.contains_key("step_mean") {
        writeln!(out, "  {:<24}{most_contacts:>10}", "most contacts")?;
    }
    let mut counts = figures.instructions.iter().rev();
    counts.try_for_each(|(work, count)| {
        writeln!(out, "  {:<24}{count:>10} instructions", work.replace('_', " "))
    })?;
    for (work, rows) in &figures.profile {
        let total: f64 = rows.iter().map(|(_, count)| count).sum();
        writeln!(out, "\n{}: {total:.0} instructions", work.replace('_', " "))?;
        for (place, count) in rows {
            writeln!(out, "{count:>10.1} {:>5.1}%  {place}", 100.0 * count / total)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_missing_or_extra_result_is_a_difference() {
        let steps = |digests: &[u32]| -> Vec<_> {
            digests
                .iter()
                .map(|&digest| Record { work: "step".into(), digest, instructions: digest })
                .collect()
        };
        let compare = |chip: &[u32]| first_difference(&steps(&[7, 8]), &steps(chip));
        assert_eq!(compare(&[7, 8]), None);
        assert_eq!(compare(&[7, 9]).as_deref(), Some("step 2"));
        assert_eq!(compare(&[7]).as_deref(), Some("step 2"));
        assert_eq!(compare(&[7, 8, 9]).as_deref(), Some("step 3"));
    }
}
