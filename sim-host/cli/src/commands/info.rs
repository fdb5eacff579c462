//! `kinray info`.

use std::io::Write;
use std::path::PathBuf;

use kinray::Output;
use kinray_import::mesh::Mesh;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A mesh file
    model: PathBuf,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let mesh = Mesh::load(&args.model)?;
    let mut out = Output::create(None)?;
    writeln!(out, "{} vertices, {} triangles", mesh.vertices.len(), mesh.triangles.len())?;
    Ok(out.finish()?)
}
