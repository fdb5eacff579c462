//! The arguments that name a model and say how to load it, which several subcommands share.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;

use clap::value_parser;
use kinray::{Loader, Model};
use kinray_core::math::Scalar;
use kinray_core::model::spec::Sections;
use kinray_core::model::{MAX_CONTACTS, MAX_ITERATIONS};
use kinray_import::{CompileOptions, Hulls, Servo};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ModelArgs {
    /// An MJCF, URDF, .toml scene or .kin file, or an example: quadruped, arm or cartpole
    pub(crate) model: PathBuf,
    /// The type of number to compute in
    #[arg(long, default_value = "f32", help_heading = "Model")]
    pub(crate) scalar: Precision,
    /// Free the base of a URDF, which is otherwise fixed
    #[arg(long, help_heading = "Model")]
    floating: bool,
    /// Collide the meshes of a URDF by their triangles, so that hollows stay hollow
    #[arg(long, help_heading = "Model")]
    concave: bool,
    /// What stands for a mesh in contacts: full, capsule, box, or a hull's most vertices
    #[arg(long, default_value = "full", value_parser = hulls, help_heading = "Model")]
    hulls: Hulls,
    #[command(flatten)]
    tessellation: Tessellation,
    /// Give each hinge and slide that has no actuator one of the joint's name, with this kind of control
    #[arg(long, value_name = "MODE", help_heading = "Model")]
    drive: Option<Mode>,
    /// The force for a unit of error in position, under --drive position
    #[arg(long, value_name = "X", default_value_t = Servo::KP, value_parser = gain, requires = "drive", help_heading = "Model")]
    kp: f64,
    /// The force for a unit of error in velocity, under --drive position or velocity
    #[arg(long, value_name = "X", default_value_t = Servo::KV, value_parser = gain, requires = "drive", help_heading = "Model")]
    kv: f64,
    /// End a solve when its cost falls by less than this
    #[arg(long, value_name = "X", value_parser = tolerance, help_heading = "Solver")]
    tolerance: Option<f64>,
    /// The most iterations of one solve
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_ITERATIONS)), help_heading = "Solver")]
    iterations: Option<u32>,
    /// Replace the model's noslip_iterations: above 0, further solves take the slow slip out of friction
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_ITERATIONS)), help_heading = "Solver")]
    noslip: Option<u32>,
    /// The most contacts of one step; past it, the deepest are kept
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_CONTACTS)), help_heading = "Solver")]
    max_contacts: Option<u32>,
    /// Turn contacts off
    #[arg(long, help_heading = "Solver")]
    no_contacts: bool,
    /// The most threads, for environments or for one large scene [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

#[derive(Clone, Copy, clap::Args)]
#[group(skip)]
pub(crate) struct Tessellation {
    /// Have rays hit primitives as triangles, N segments to a circle, so that an RTU needs no software
    #[arg(long = "tessellate", value_name = "N", value_parser = value_parser!(u16).range(4..=256), help_heading = "Model")]
    segments: Option<u16>,
    /// The same for planes; one with no size ends this far from its origin
    #[arg(long = "tessellate-planes", value_name = "METRES", value_parser = value_parser!(u32).range(1..=1_000_000), help_heading = "Model")]
    reach: Option<u32>,
}

impl Tessellation {
    /// Those that were given, and for the others what suits a unit with no software beside it.
    pub(crate) fn or_defaults(self) -> Self {
        Self { segments: self.segments.or(Some(32)), reach: self.reach.or(Some(30)) }
    }

    pub(crate) fn apply(self, options: &mut CompileOptions) {
        options.tessellate = self.segments.map(usize::from);
        options.tessellate_planes = self.reach;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Precision {
    F32,
    F64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    Force,
    Velocity,
    Position,
}

impl ModelArgs {
    /// A loader with these settings, for an image with these sections.
    pub(crate) fn loader(&self, sections: Sections) -> Loader {
        let mut loader = Loader::default();
        loader.read.floating = self.floating;
        loader.read.concave = self.concave;
        loader.compile.sections = sections;
        loader.compile.hulls = self.hulls;
        self.tessellation.apply(&mut loader.compile);
        loader.tolerance = self.tolerance;
        loader.iterations = self.iterations;
        loader.noslip = self.noslip;
        loader.max_contacts = self.max_contacts;
        loader.no_contacts = self.no_contacts;
        loader.drive = self.drive.map(|mode| match mode {
            Mode::Force => Servo::Force,
            Mode::Velocity => Servo::Velocity { kv: self.kv },
            Mode::Position => Servo::Position { kp: self.kp, kv: self.kv },
        });
        loader
    }

    /// Loads the model, and prints the importer's warnings.
    pub(crate) fn load<S: Scalar>(&self, loader: &Loader) -> kinray::Result<Model<S>> {
        loader.load(&self.model).inspect(|loaded| warn_of(loaded.warnings()))
    }

    pub(crate) fn threads(&self) -> NonZero<usize> {
        self.threads.unwrap_or_else(kinray_core::Threads::cores)
    }
}

/// The sections that stepping needs.
pub(crate) fn physics_sections() -> Sections {
    let mut sections = Sections::ALL;
    sections.ray = false;
    sections.visual = false;
    sections
}

/// Prints the first of a model's warnings, and counts the rest.
pub(crate) fn warn_of(warnings: &[kinray::Error]) {
    const SHOWN: usize = 30;
    warnings.iter().take(SHOWN).for_each(warn);
    if warnings.len() > SHOWN {
        warn(format!("and {} more", warnings.len() - SHOWN));
    }
}

pub(crate) fn warn(cause: impl std::fmt::Display) {
    // A warning that cannot be shown is no reason to stop.
    let _ = writeln!(io::stderr(), "warning: {cause}");
}

fn hulls(text: &str) -> Result<Hulls, &'static str> {
    match (text, text.parse()) {
        ("full", _) => Ok(Hulls::Full),
        ("capsule", _) => Ok(Hulls::Capsule),
        ("box", _) => Ok(Hulls::Box),
        (_, Ok(count @ 4..)) => Ok(Hulls::Capped(count)),
        _ => Err("give full, capsule, box, or a number of vertices from 4 up"),
    }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1e6).contains(number)).ok_or("give a number from 0 to 1e6")
}

fn gain(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1e12).contains(number)).ok_or("give a number from 0 to 1e12")
}
