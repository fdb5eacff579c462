//! `kinray cast`: a file of rays against a mesh or a model.

mod engine;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use kinray::Output;
use kinray::rays::{MeshImage, read_rays};
use kinray_core::ray::{Hit, NoShapes, Ray, Scene, Shapes, Surface};
use kinray_import::file;
use kinray_import::mesh::Mesh;
use npyz::WriterBuilder;

use engine::{Effort, Engine, Job};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A mesh file, or a model at its default pose
    scene: PathBuf,
    /// CSV with the columns x,y,z,dx,dy,dz, or an N×6 .npy array
    #[arg(long, value_name = "FILE")]
    rays: PathBuf,
    /// CSV of distance, geom, triangle and normal, or .npy of distances; a miss is at infinity
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// What casts the rays
    #[arg(long, value_enum, default_value = "cpu")]
    engine: Engine,
    /// Write the count of rays, the time of casting and the size of the trees as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(serde::Serialize)]
struct Stats {
    rays: usize,
    hits: usize,
    bytes: usize,
    #[serde(flatten)]
    effort: Effort,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let image = MeshImage::build(&Mesh::load(&args.scene)?, args.engine.grid_bits())
        .map_err(|error| error.in_file(&args.scene))?;
    let tree = image.tree();
    cast(args, tree.scene(), &NoShapes, &|_, hit| tree.surface(hit.primitive))
}

type Describe<'a> = &'a dyn Fn(&Ray, &Hit) -> Option<Surface>;

fn cast(args: &Args, scene: Scene, shapes: &(dyn Shapes + Sync), describe: Describe) -> anyhow::Result<()> {
    let rays = read_rays(&args.rays)?;
    let mut out = Output::create(args.out.as_deref())?;
    let stats_out = args.stats.as_deref().map(|path| Output::create(Some(path))).transpose()?;

    let mut hits = vec![None; rays.len()];
    let effort = args.engine.cast(&Job { scene, shapes, rays: &rays, threads: args.threads }, &mut hits)?;

    if args.out.as_deref().is_some_and(is_array) {
        write_array(&mut out, &hits)?;
    } else {
        write_table(&mut out, &rays, &hits, describe)?;
    }
    out.finish()?;
    if let Some(mut out) = stats_out {
        let stats =
            Stats { rays: rays.len(), hits: hits.iter().flatten().count(), bytes: scene.bytes(), effort };
        writeln!(out, "{}", serde_json::to_string(&stats)?)?;
        out.finish()?;
    }
    Ok(())
}

fn is_array(path: &Path) -> bool {
    file::extension(path) == "npy"
}

fn write_array(out: &mut Output, hits: &[Option<Hit>]) -> std::io::Result<()> {
    let mut array =
        npyz::WriteOptions::new().default_dtype().shape(&[hits.len() as u64]).writer(out).begin_nd()?;
    array.extend(hits.iter().map(|hit| hit.map_or(f32::INFINITY, |hit| hit.distance)))?;
    array.finish()
}

/// What a row lacks is -1, as in MuJoCo, so that every column stays numeric.
fn write_table(
    out: &mut Output,
    rays: &[Ray],
    hits: &[Option<Hit>],
    describe: Describe,
) -> std::io::Result<()> {
    writeln!(out, "distance,geom,triangle,nx,ny,nz")?;
    for (ray, hit) in rays.iter().zip(hits) {
        let surface = hit.and_then(|hit| describe(ray, &hit));
        let (distance, geom) = hit.map_or((f32::INFINITY, -1), |hit| (hit.distance, i64::from(hit.id)));
        let triangle = surface.and_then(|surface| surface.triangle).map_or(-1, i64::from);
        // Adding zero keeps "-0" out of the table.
        let [x, y, z] = surface.map_or([0.0; 3], |surface| surface.normal).map(|value| value + 0.0);
        writeln!(out, "{distance},{geom},{triangle},{x},{y},{z}")?;
    }
    Ok(())
}
