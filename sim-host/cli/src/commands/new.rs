//! `kinray new`: starts a firmware project.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kinray::{EXAMPLES, Loader, Model, Policy};
use kinray_core::model::spec::Sections;
use kinray_cross::{Board, Program, Project};
use kinray_hal::Pilot;
use kinray_import::Hulls;

use super::chip::{Buffer, Candidate};
use super::model::{ModelArgs, Precision, physics_sections, warn};
use super::motors::{self, MotorArgs};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinray new my-arm robot.urdf --board pico2 --program arm")]
pub(crate) struct Args {
    /// The folder to make
    folder: PathBuf,
    /// Where the program runs
    #[arg(long, default_value = "stm32f405")]
    board: BoardName,
    /// What it does
    #[arg(long, default_value = "plant")]
    program: ProgramName,
    /// The ONNX file of --program policy
    #[arg(long, value_name = "FILE", required_if_eq("program", "policy"))]
    policy: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    motors: MotorArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum BoardName {
    /// A Feather STM32F405 Express, a pyboard, or QEMU
    Stm32f405,
    /// Raspberry Pi Pico 2
    Pico2,
    /// A Nucleo-144 or another board with an STM32H743 or H753
    Stm32h7,
    /// An ESP32-C6
    Esp32c6,
}

impl From<BoardName> for Board {
    fn from(name: BoardName) -> Self {
        match name {
            BoardName::Stm32f405 => Self::Stm32f405,
            BoardName::Pico2 => Self::Pico2,
            BoardName::Stm32h7 => Self::Stm32h7,
            BoardName::Esp32c6 => Self::Esp32c6,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ProgramName {
    /// Simulates the robot for `kinray hil`
    Plant,
    /// Controls a real arm
    Arm,
    /// The plant, as Embassy tasks
    Embassy,
    /// Runs a trained policy, for `kinray play`
    Policy,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    ensure!(args.model.scalar == Precision::F32, "the boards compute in f32: leave out --scalar f64");
    let board = Board::from(args.board);
    let program = [Program::Plant, Program::Arm, Program::Embassy, Program::Policy][args.program as usize];
    board.require(program)?;
    let mut sections = Sections::NONE;
    ensure!(args.policy.is_none() || program == Program::Policy, "--policy needs --program policy");
    let steps = !matches!(program, Program::Arm | Program::Policy);
    sections.collision = steps && !args.model.loader(sections).no_contacts;
    let mut candidate = Candidate::load(&args.model, sections)?;
    let path = &args.model.model;
    let room = board.room(program);
    let buffer = if steps { Buffer::World } else { Buffer::Dynamics };
    if program == Program::Arm {
        let has_bus = args.motors.is_given();
        check_arm(&candidate.model(), board, has_bus).with_context(|| path.display().to_string())?;
    }
    let servos = args.motors.is_given().then(|| servos(args, program)).transpose()?;
    // What cannot fit with no contact at all is refused before the trials.
    candidate.require_room(&room, buffer)?;
    candidate.size_cap()?;
    candidate.require_room(&room, buffer)?;

    let example = EXAMPLES.iter().find(|(name, _)| path == Path::new(name) && !path.is_file());
    let model_file = match example {
        Some((name, text)) => {
            format!("{name}.{}", if text.trim_start().starts_with('<') { "xml" } else { "toml" })
        }
        None => seen_from(&args.folder, path)?.to_str().context("the model's path is not Unicode")?.into(),
    };
    let model_text = example.map(|(_, text)| *text);
    let mut loader = args.model.loader(sections);
    loader.max_contacts = candidate.cap;
    let settings = &mut settings(&loader);
    // An arm's cycle has time to spare, and a policy needs no physics.
    settings.push(format!("routines({})", if steps { "kinray_core::model::Routine::STEP" } else { "&[]" }));
    let mut taken = ("model", candidate.loaded.bytes().len(), buffer.bytes(&candidate.model()));
    if let Some(file) = &args.policy {
        let policy = Policy::load(file, &args.model.loader(physics_sections()).load::<f32>(path)?.view())?;
        taken = ("policy", policy.bytes(), size_of::<f32>() * Pilot::memory(&policy.view()));
        let fits = taken.1 <= room.image_bytes && taken.2 <= room.buffer_bytes;
        ensure!(
            fits,
            "{}: its {} bytes of flash and {} of RAM do not fit {}",
            file.display(),
            taken.1,
            taken.2,
            room.name
        );
        let file = seen_from(&args.folder, file)?;
        settings.push(format!("policy({:?})", file.to_str().context("the policy's path is not Unicode")?));
    }
    let servos = servos.as_deref();
    Project { board, program, model_file: &model_file, model_text, settings, servos }.write(&args.folder)?;

    let folder = args.folder.display();
    let (what, image, buffer) = taken;
    if program == Program::Arm && servos.is_none() {
        writeln!(
            io::stderr(),
            "src/motors.rs needs your figures for {}",
            motors::driven_names(&with_names(&args.model)?).join(", ")
        )?;
    }
    let emulate = if board == Board::Stm32f405 { ", and `cargo qemu` emulates it" } else { "" };
    Ok(writeln!(
        io::stderr(),
        "{folder}: the {what} takes {image} bytes of flash and {buffer} of RAM\n\
         There, after `rustup target add {}`, `cargo run` flashes the board through probe-rs{emulate}.",
        board.target()
    )?)
}

/// Refuses a model that the board's arm program cannot control.
fn check_arm(model: &Model<f32>, board: Board, has_bus: bool) -> Result<()> {
    kinray_hal::check_arm(&model.view())?;
    let driven = model.view().driven_joints().count();
    let most = if board == Board::Pico2 { 16 } else { 8 };
    ensure!(driven > 0, "no actuator acts on a joint, so the arm has nothing to drive");
    ensure!(!has_bus || driven <= 32, "a bus has at most 32 servos, and the arm {driven} driven joints");
    if driven > most && !has_bus {
        warn(format!(
            "the arm has {driven} driven joints and the board pins for {most}: write your own `JointBus`"
        ));
    }
    Ok(())
}

/// The source of the list of bus servos.
fn servos(args: &Args, program: Program) -> Result<String> {
    ensure!(program == Program::Arm, "--motor needs --program arm");
    let model = with_names(&args.model)?;
    let all = args.motors.motors(&model)?;
    ensure!(
        all[0].kind.protocol.is_serial(),
        "the boards' projects have no CAN: give `kinray_hal::motors::CanBus` your chip's controller, as \
         docs/motors.md shows, or use `kinray hil --motor --bus` on this computer"
    );
    Ok(motors::source::entries(&all, &motors::driven_names(&model)))
}

fn with_names(args: &ModelArgs) -> Result<Model<f32>> {
    let mut sections = Sections::NONE;
    sections.names = true;
    Ok(args.loader(sections).load(&args.model)?)
}

/// The path to `file` from `folder`, which need not exist yet. It is relative if the two are likely to move
/// together, as in one repository.
fn seen_from(folder: &Path, file: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let file = std::path::absolute(file)?;
    // The file's own name is kept: its meshes lie beside a link to it, not beside the link's target.
    let file = file.parent().unwrap_or(&file).canonicalize()?.join(file.file_name().unwrap_or_default());
    if folder.is_symlink() {
        return Ok(file);
    }
    let parent = folder.parent().and_then(|parent| parent.canonicalize().ok());
    let below = parent.and_then(|parent| file.strip_prefix(parent).ok());
    Ok(below.map_or(file.clone(), |below| Path::new("..").join(below)))
}

/// The calls on `Embed` that load a model as `loader` does.
fn settings(loader: &Loader) -> Vec<String> {
    let read = loader.read;
    let hulls = loader.compile.hulls;
    let flags = [
        (read.floating, "floating()".into()),
        (read.concave, "concave()".into()),
        (hulls != Hulls::Full, format!("hulls(kinray_import::Hulls::{hulls:?})")),
        (!loader.compile.sections.collision, "sections(kinray_core::model::spec::Sections::NONE)".into()),
    ];
    let values = [
        loader.drive.map(|servo| format!("drive(kinray_import::Servo::{servo:?})")),
        loader.compile.tessellate.map(|segments| format!("tessellate({segments})")),
        loader.compile.tessellate_planes.map(|reach| format!("tessellate_planes({reach})")),
        loader.max_contacts.map(|count| format!("max_contacts({count})")),
        loader.iterations.map(|count| format!("iterations({count})")),
        loader.noslip.map(|count| format!("noslip({count})")),
        loader.tolerance.map(|tolerance| format!("tolerance({tolerance:?})")),
    ];
    flags
        .into_iter()
        .filter_map(|(set, call)| set.then_some(call))
        .chain(values.into_iter().flatten())
        .collect()
}
