//! What casts the rays.

use std::num::NonZeroUsize;
use std::time::Instant;

use kinray::rays::Caster;
use kinray_core::ray::{GRID_BITS, Hit, Ray, RayCaster, Scene, Shapes};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Engine {
    /// Software, in f32
    Cpu,
}

/// A batch for an engine.
pub(super) struct Job<'a> {
    pub(super) scene: Scene<'a>,
    pub(super) shapes: &'a (dyn Shapes + Sync),
    pub(super) rays: &'a [Ray],
    pub(super) threads: Option<NonZeroUsize>,
}

/// What an engine measured, as `--stats` reports it.
#[derive(serde::Serialize)]
pub(super) struct Effort {
    /// The time of casting alone.
    pub(super) seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) nodes_visited: Option<u64>,
}

impl Engine {
    /// The bits of the grids that the engine's trees need.
    pub(super) fn grid_bits(self) -> u32 {
        match self {
            Self::Cpu => GRID_BITS,
        }
    }

    /// Finds the closest hit of each ray.
    pub(super) fn cast(self, job: &Job, hits: &mut [Option<Hit>]) -> anyhow::Result<Effort> {
        match self {
            Self::Cpu => {
                let caster = Caster::new(job.scene, job.shapes);
                let mut caster = job.threads.map_or(caster, |threads| caster.threads(threads));
                let start = Instant::now();
                caster.cast(job.rays, hits)?;
                Ok(Effort { seconds: start.elapsed().as_secs_f64(), cycles: None, nodes_visited: None })
            }
        }
    }
}
