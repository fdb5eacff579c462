//! What casts the rays.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{anyhow, ensure};
use kinray::rays::{Caster, CudaCaster, read_rays_from};
use kinray_core::ray::{Facet, FixedScene, Goal, Hierarchy, Hit, Ray, RayCaster, Shapes};
use kinray_hal::rtu::{Rtu, Spi};
use kinray_hdl::{AxiUnit, Config, Number, SpiUnit, kit, write_files};

use crate::commands::progress;
use crate::commands::rtu::Sizes;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Engine {
    /// Software, in f32
    Cpu,
    /// An NVIDIA GPU, in f32
    Cuda,
    /// The f32 RTU's Verilog, in Verilator
    Rtu,
    /// Software, in fixed point
    CpuFixed,
    /// The fixed-point RTU's Verilog, in Verilator
    RtuFixed,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The RTU")]
pub(super) struct Hardware {
    /// Also write a kit for your own flow: Verilog, this scene, these rays, their hits and a testbench
    #[arg(long, value_name = "DIR")]
    pub(super) kit: Option<PathBuf>,
    /// Write every signal on every clock as VCD
    #[arg(long, value_name = "FILE")]
    waveform: Option<PathBuf>,
    /// Cast through the ECP5 netlist that `kinray rtu synth` or `bitstream` left in this folder, over SPI
    #[arg(long, value_name = "DIR", conflicts_with_all = ["waveform", "wide_hits"])]
    netlist: Option<PathBuf>,
    /// Clocks from a node's address to its data
    #[arg(long, value_name = "CLOCKS", default_value_t = 30)]
    memory_latency: u16,
    #[command(flatten)]
    sizes: Sizes,
}

/// A batch for an engine.
pub(super) struct Job<'a> {
    pub(super) scene: Hierarchy<'a>,
    pub(super) shapes: &'a (dyn Shapes + Sync),
    /// Copies the scene to a GPU.
    pub(super) upload: &'a dyn Fn() -> kinray::Result<CudaCaster>,
    pub(super) rays: &'a [Ray],
    pub(super) threads: Option<NonZeroUsize>,
    pub(super) hardware: &'a Hardware,
}

/// What an engine measured, as `--stats` reports it.
#[derive(serde::Serialize)]
pub(super) struct Effort {
    /// The time of casting alone.
    pub(super) seconds: f64,
    #[serde(flatten)]
    counts: Option<Counts>,
    /// Each hit's place on its triangle, if hits are wide.
    #[serde(skip)]
    pub(super) facets: Option<Vec<Option<Facet>>>,
}

impl Effort {
    fn since(start: Instant) -> Self {
        Self { seconds: start.elapsed().as_secs_f64(), counts: None, facets: None }
    }
}

#[derive(serde::Serialize)]
struct Counts {
    cycles: u64,
    nodes_visited: u64,
    cache_misses: u64,
    /// What software visits for the same rays, with the entry node, whose work it does too.
    software_nodes_visited: u64,
}

/// The unit's 32-bit counters are read, and progress is shown, after this many rays.
const RAYS_A_READING: usize = 1 << 16;

impl Engine {
    fn number(self) -> Number {
        match self {
            Self::Cpu | Self::Cuda | Self::Rtu => Number::Float,
            Self::CpuFixed | Self::RtuFixed => Number::Fixed,
        }
    }

    /// The bits of the grids that the engine's trees need.
    pub(super) fn grid_bits(self) -> u32 {
        self.number().grid_bits()
    }

    /// Writes the kit, if one is asked for.
    pub(super) fn write_kit(
        self,
        hardware: &Hardware,
        scene: &Hierarchy,
        rays: &Path,
        origin: [f64; 3],
    ) -> anyhow::Result<()> {
        let Some(folder) = &hardware.kit else { return Ok(()) };
        let config = hardware.sizes.apply(Config::new(self.number(), hardware.sizes.lanes));
        let rays = read_rays_from(rays, origin)?;
        self.check_reach(scene, &rays)?;
        Ok(write_files(folder, &kit(&config, scene, &rays)?)?)
    }

    fn check_reach(self, scene: &Hierarchy, rays: &[Ray]) -> anyhow::Result<()> {
        if self.number() == Number::Fixed {
            let scene = FixedScene::new(*scene).map_err(|error| anyhow!("{error}; use an f32 engine"))?;
            for (ray, number) in rays.iter().zip(1..) {
                let advice =
                    |error| anyhow!("ray {number}: {error}, here {}; use an f32 engine", scene.reach());
                scene.check(ray.origin()).map_err(advice)?;
            }
        }
        Ok(())
    }

    /// Finds the closest hit of each ray.
    pub(super) fn cast(self, job: &Job, hits: &mut [Option<Hit>]) -> anyhow::Result<Effort> {
        let mut effort = self.find_hits(job, hits)?;
        if job.hardware.sizes.wide_hits && effort.facets.is_none() {
            let facet =
                |(ray, hit): (&Ray, &Option<Hit>)| self.number().facet(&job.scene, ray, hit.as_ref()?);
            effort.facets = Some(job.rays.iter().zip(&*hits).map(facet).collect());
        }
        Ok(effort)
    }

    fn find_hits(self, job: &Job, hits: &mut [Option<Hit>]) -> anyhow::Result<Effort> {
        let Hardware { waveform, netlist, sizes, .. } = job.hardware;
        let config = sizes.apply(Config::new(self.number(), sizes.lanes));
        self.check_reach(&job.scene, job.rays)?;
        if matches!(self, Self::Rtu | Self::RtuFixed) {
            return match netlist {
                Some(folder) => simulate_netlist(folder, config.number, job, hits),
                None => simulate(&config, job, hits),
            };
        }
        ensure!(
            waveform.is_none() && netlist.is_none(),
            "software has no waveform or netlist; add --engine rtu"
        );
        if matches!(self, Self::Cuda) {
            let mut caster = (job.upload)()?;
            let start = Instant::now();
            caster.cast(job.rays, hits)?;
            return Ok(Effort::since(start));
        }
        let caster = Caster::new(job.scene, job.shapes);
        let mut caster = job.threads.map_or(caster, |threads| caster.threads(threads));
        let start = Instant::now();
        match config.number {
            Number::Fixed => caster.cast_fixed(job.rays, hits)?,
            _ => caster.cast(job.rays, hits)?,
        }
        Ok(Effort::since(start))
    }
}

fn simulate(config: &Config, job: &Job, hits: &mut [Option<Hit>]) -> anyhow::Result<Effort> {
    let mut unit = AxiUnit::new(config, job.hardware.waveform.as_deref())?;
    unit.set_memory_latency(job.hardware.memory_latency);
    unit.load(&job.scene)?;
    let shapes = job.shapes;
    let visits = |ray| 1 + u64::from(config.number.trace(&job.scene, ray, &shapes).nodes_visited);
    let software_nodes_visited = job.rays.iter().map(visits).sum();
    let mut counts = Counts { cycles: 0, nodes_visited: 0, cache_misses: 0, software_nodes_visited };
    let mut facets = config.wide_hits.then(Vec::new);
    let bar = progress::bar(job.rays.len() as u64, "rays");
    let start = Instant::now();
    for (rays, hits) in job.rays.chunks(RAYS_A_READING).zip(hits.chunks_mut(RAYS_A_READING)) {
        counts.cycles += unit.cast(&job.scene, &shapes, rays, Goal::Closest, hits)?;
        let counters = unit.take_counters()?;
        counts.nodes_visited += u64::from(counters.nodes);
        counts.cache_misses += u64::from(counters.misses);
        facets.iter_mut().zip(unit.facets()).for_each(|(all, more)| all.extend(more));
        bar.inc(rays.len() as u64);
    }
    Ok(Effort { counts: Some(counts), facets, ..Effort::since(start) })
}

fn simulate_netlist(
    folder: &Path,
    number: Number,
    job: &Job,
    hits: &mut [Option<Hit>],
) -> anyhow::Result<Effort> {
    let mut rtu = Rtu::new(Spi(SpiUnit::synthesized(folder)?))?;
    ensure!(
        rtu.is_fixed_point() == (number == Number::Fixed),
        "the netlist has the other engine's arithmetic"
    );
    rtu.upload(&job.scene)?;
    let start = Instant::now();
    rtu.caster(job.scene, &job.shapes).cast(job.rays, hits)?;
    Ok(Effort::since(start))
}
