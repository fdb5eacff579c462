//! `kinray cast`: a file of rays against a mesh or a model.

mod engine;
pub(super) mod placed;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use kinray::Output;
use kinray::rays::{CudaCaster, MeshImage, read_rays_from};
use kinray_core::ray::{Facet, Hit, MeshTree, NoShapes, Ray, Shapes, Surface};
use kinray_import::file;
use kinray_import::mesh::Mesh;
use npyz::WriterBuilder;

use self::engine::{Effort, Engine, Hardware, Job};
use self::placed::{Placed, with_model};
use super::model::Tessellation;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kinray cast part.stl --rays rays.csv --out hits.csv")]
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
    #[command(flatten)]
    tessellation: Tessellation,
    #[command(flatten)]
    hardware: Hardware,
}

#[derive(serde::Serialize)]
struct Stats {
    rays: usize,
    hits: usize,
    bytes: usize,
    /// For a mesh, the time of building its tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    build_seconds: Option<f64>,
    #[serde(flatten)]
    effort: Effort,
}

/// What the rays are cast at.
enum Target<'a> {
    Mesh(MeshTree<'a>),
    Model(&'a Placed<'a>),
}

impl Target<'_> {
    fn surface(&self, ray: &Ray, hit: &Hit) -> Option<Surface> {
        match self {
            Self::Mesh(tree) => tree.surface(hit.primitive),
            Self::Model(placed) => placed.scene.surface(ray, hit),
        }
    }

    fn upload(&self) -> kinray::Result<CudaCaster> {
        match self {
            Self::Mesh(tree) => CudaCaster::of_mesh(tree),
            Self::Model(placed) => CudaCaster::of_model(placed.model, |geom| placed.poses[geom.index()]),
        }
    }
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let path = &args.scene;
    let bits = args.engine.grid_bits();
    if Mesh::is_mesh_file(path) {
        let mut mesh = Mesh::load(path)?;
        let origin = mesh.recentre();
        let start = Instant::now();
        let image = match args.threads {
            Some(threads) => MeshImage::build_on(&mesh, bits, threads),
            None => MeshImage::build(&mesh, bits),
        };
        let seconds = start.elapsed().as_secs_f64();
        let image = image.map_err(|error| error.in_file(path))?;
        args.engine.write_kit(&args.hardware, &image.tree().scene(), &args.rays, origin)?;
        return cast(args, &Target::Mesh(image.tree()), origin, Some(seconds));
    }
    if args.hardware.kit.is_some() {
        // The unit leaves primitives to software, of which a testbench has none.
        let is_compiled = file::extension(path) == "kin";
        let tessellation = if is_compiled { args.tessellation } else { args.tessellation.or_defaults() };
        with_model(path, tessellation, bits, |placed, origin, _| {
            args.engine.write_kit(&args.hardware, &placed.scene.trees(), &args.rays, origin)
        })?;
    }
    with_model(path, args.tessellation, bits, |placed, origin, warnings| {
        super::model::warn_of(warnings);
        cast(args, &Target::Model(placed), origin, None)
    })
}

fn cast(args: &Args, target: &Target, origin: [f64; 3], build_seconds: Option<f64>) -> anyhow::Result<()> {
    let (scene, shapes): (_, &(dyn Shapes + Sync)) = match *target {
        Target::Mesh(tree) => (tree.scene(), &NoShapes),
        Target::Model(Placed { scene, .. }) => (scene.trees(), scene),
    };
    let is_table = !args.out.as_deref().is_some_and(is_array);
    let rays = read_rays_from(&args.rays, origin)?;
    let mut out = Output::create_array(args.out.as_deref())?;
    let stats_out = args.stats.as_deref().map(|path| Output::create(Some(path))).transpose()?;

    let mut hits = vec![None; rays.len()];
    let job = Job {
        scene,
        shapes,
        upload: &|| target.upload(),
        rays: &rays,
        threads: args.threads,
        hardware: &args.hardware,
    };
    let mut effort = args.engine.cast(&job, &mut hits)?;
    if let Target::Model(Placed { scene, .. }) = target {
        let start = Instant::now();
        scene.add_planes(&rays, &mut hits)?;
        effort.seconds += start.elapsed().as_secs_f64();
    }

    if is_table {
        write_table(&mut out, &rays, &hits, effort.facets.as_deref(), target)?;
    } else {
        write_array(&mut out, &hits)?;
    }
    out.finish()?;
    if let Some(mut out) = stats_out {
        let stats = Stats {
            rays: rays.len(),
            hits: hits.iter().flatten().count(),
            bytes: scene.bytes(),
            build_seconds,
            effort,
        };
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
    facets: Option<&[Option<Facet>]>,
    target: &Target,
) -> std::io::Result<()> {
    writeln!(out, "distance,geom,triangle,nx,ny,nz{}", if facets.is_some() { ",u,v,front" } else { "" })?;
    for (index, (ray, hit)) in rays.iter().zip(hits).enumerate() {
        let surface = hit.and_then(|hit| target.surface(ray, &hit));
        let (distance, geom) = hit.map_or((f32::INFINITY, -1), |hit| (hit.distance, i64::from(hit.id)));
        let triangle = surface.and_then(|surface| surface.triangle).map_or(-1, i64::from);
        // Adding zero keeps "-0" out of the table.
        let [x, y, z] = surface.map_or([0.0; 3], |surface| surface.normal).map(|value| value + 0.0);
        write!(out, "{distance},{geom},{triangle},{x},{y},{z}")?;
        match facets.map(|facets| facets[index].filter(|_| triangle >= 0)) {
            Some(Some(Facet { u, v, is_front })) => writeln!(out, ",{u},{v},{}", u8::from(is_front))?,
            Some(None) => writeln!(out, ",-1,-1,-1")?,
            None => writeln!(out)?,
        }
    }
    Ok(())
}
