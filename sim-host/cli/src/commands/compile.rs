//! `kinray compile`.

use std::io::{self, Write};
use std::path::PathBuf;

use kinray::Output;
use kinray_core::math::Scalar;
use kinray_core::model::spec::Sections;

use super::model::{ModelArgs, Precision};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kinray compile robot.urdf --hulls capsule --without ray,visual --out robot.kin"
)]
pub(crate) struct Args {
    /// The .kin file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The optional sections to leave out
    #[arg(long, value_name = "SECTIONS", value_delimiter = ',')]
    without: Vec<Optional>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Optional {
    Collision,
    Ray,
    Visual,
    Names,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    match args.model.scalar {
        Precision::F32 => run_in::<f32>(args),
        Precision::F64 => run_in::<f64>(args),
    }
}

fn run_in<S: Scalar>(args: &Args) -> anyhow::Result<()> {
    let is_compiled = kinray_import::file::extension(&args.model.model) == "kin";
    anyhow::ensure!(
        args.without.is_empty() || !is_compiled,
        "--without needs the model's source, not its image"
    );
    let has = |section| !args.without.contains(&section);
    let mut sections = Sections::ALL;
    (sections.collision, sections.ray) = (has(Optional::Collision), has(Optional::Ray));
    (sections.visual, sections.names) = (has(Optional::Visual), has(Optional::Names));
    let loaded = args.model.load::<S>(&args.model.loader(sections))?;
    let world_bytes = loaded.model()?.world_bytes();
    Output::write_whole(Some(&args.out), loaded.bytes())?;
    let (path, bytes) = (args.out.display(), loaded.bytes().len());
    Ok(writeln!(
        io::stderr(),
        "{path}: {bytes} bytes in {}; a world takes {world_bytes} bytes of RAM",
        S::NAME
    )?)
}
