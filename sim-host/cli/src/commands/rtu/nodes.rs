//! `kinray rtu nodes`: a scene as the file that a driver loads.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use kinray::Output;
use kinray::rays::MeshImage;
use kinray_core::ray::Hierarchy;
use kinray_hal::rtu::Outline;
use kinray_hdl::Number;
use kinray_import::file;
use kinray_import::mesh::Mesh;

use crate::commands::cast::placed::with_model;
use crate::commands::model::{Tessellation, warn_of};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// A mesh file, or a model at its default pose, whose primitives and planes become triangles
    scene: PathBuf,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    pub(super) out: PathBuf,
    #[command(flatten)]
    tessellation: Tessellation,
}

/// What was written.
#[derive(Default, serde::Serialize)]
pub(super) struct Written {
    pub(super) nodes: u32,
    pub(super) bytes: usize,
    /// The point of the scene's file that the nodes have for their origin.
    pub(super) origin: [f64; 3],
}

pub(super) fn run(args: &Args, number: Number) -> anyhow::Result<Written> {
    let path = &args.scene;
    if Mesh::is_mesh_file(path) {
        let mut mesh = Mesh::load(path)?;
        let origin = mesh.recentre();
        let image = MeshImage::build(&mesh, number.grid_bits()).map_err(|error| error.in_file(path))?;
        return write(args, number, &image.tree().scene(), origin);
    }
    ensure!(
        file::extension(path) != "kin",
        "{}: an image cannot be tessellated; give its model",
        path.display()
    );
    let mut written = Written::default();
    with_model(path, args.tessellation.or_defaults(), number.grid_bits(), |placed, origin, warnings| {
        warn_of(warnings);
        written = write(args, number, &placed.scene.trees(), origin)?;
        Ok(())
    })?;
    Ok(written)
}

fn write(args: &Args, number: Number, scene: &Hierarchy, origin: [f64; 3]) -> anyhow::Result<Written> {
    let outline = Outline::of(scene);
    if number == Number::Fixed {
        outline.check_fixed([]).map_err(|error| anyhow!("{}: {error}; use f32", args.scene.display()))?;
    }
    let lines = Vec::from_iter(Outline::file(scene));
    let mut out = Output::create(Some(&args.out))?;
    out.write_all(lines.as_flattened())?;
    out.finish()?;
    Ok(Written { nodes: outline.nodes(), bytes: lines.as_flattened().len(), origin })
}
