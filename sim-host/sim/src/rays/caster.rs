//! Casts batches of rays on all cores.

use std::num::NonZeroUsize;

use fearless_simd::{Level, Simd};
use kinray_core::Threads;
use kinray_core::ray::{
    Fixed, FixedScene, Float, Format, Goal, Hierarchy, Hit, RangeError, Ray, RayCaster, Shapes,
    UnequalLengths,
};

use super::packet::{Packet, WIDTH};
use super::stream::Stream;
use super::vector::Vector;

/// The rays that a thread takes at a time: about a millisecond's work.
const CHUNK: usize = 4096;
/// With fewer lanes at work in the average node, a packet is slower than its rays in a stream.
const MIN_LANES: u32 = 3;
/// Each such packet in a row sends one more group of rays to the stream untried, up to so many.
const LONGEST_PAUSE: u32 = 16;

type CastChunk<'a> = dyn Fn(&[Ray], &mut [Option<Hit>]) + Sync + 'a;

/// Casts rays through a scene in software, with AVX2 or NEON where the CPU has it.
#[derive(Clone, Copy)]
pub struct Caster<'a> {
    scene: Hierarchy<'a>,
    /// Of no one type, so that the traversal is compiled once.
    shapes: &'a (dyn Shapes + Sync),
    threads: NonZeroUsize,
}

impl<'a> Caster<'a> {
    /// A caster that uses every core for a large batch.
    pub fn new(scene: Hierarchy<'a>, shapes: &'a (dyn Shapes + Sync)) -> Self {
        Self { scene, shapes, threads: Threads::cores() }
    }

    /// Uses at most this many threads.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Finds each ray's closest hit in fixed point, as a [`FixedScene`] and a fixed-point RTU do.
    pub fn cast_fixed(&self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), RangeError> {
        UnequalLengths::check(rays, hits)?;
        let scene = FixedScene::new(self.scene)?;
        rays.iter().try_for_each(|ray| scene.check(ray.origin()))?;
        self.one_by_one(Fixed, rays, Goal::Closest, hits);
        Ok(())
    }

    fn run(&self, rays: &[Ray], goal: Goal, hits: &mut [Option<Hit>]) {
        // Each set of instructions is a whole copy of the traversal, so an architecture gets one.
        #[cfg(target_arch = "x86_64")]
        let simd = Level::new().as_avx2();
        #[cfg(target_arch = "aarch64")]
        let simd = Level::new().as_neon();
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        if let Some(simd) = simd {
            return self.share(rays, hits, &|rays, hits| {
                simd.vectorize(
                    #[inline(always)]
                    || self.run_chunk(simd, rays, goal, hits),
                )
            });
        }
        self.one_by_one(Float, rays, goal, hits);
    }

    fn one_by_one(&self, format: impl Format + Sync, rays: &[Ray], goal: Goal, hits: &mut [Option<Hit>]) {
        self.share(rays, hits, &|rays, hits| {
            for (ray, hit) in rays.iter().zip(hits) {
                *hit = self.scene.trace(format, ray, goal, &self.shapes).hit;
            }
        });
    }

    fn share(&self, rays: &[Ray], hits: &mut [Option<Hit>], cast: &CastChunk) {
        let threads = Threads::new(self.threads.get().min(rays.len().div_ceil(CHUNK)));
        threads.for_each(rays.chunks(CHUNK).zip(hits.chunks_mut(CHUNK)), |_, (rays, hits)| cast(rays, hits));
    }

    #[inline(always)]
    fn run_chunk<S: Simd>(&self, simd: S, rays: &[Ray], goal: Goal, hits: &mut [Option<Hit>]) {
        let entry = self.scene.entry();
        let mut stack = Vec::new();
        let mut apart = Vec::new();
        let mut pause = 0;
        let mut failures = 0;
        for (group, (own, hits)) in rays.chunks(WIDTH).zip(hits.chunks_mut(WIDTH)).enumerate() {
            if pause > 0 {
                pause -= 1;
            } else if let (Some(own), Some(hits)) = (own.first_chunk(), hits.first_chunk_mut()) {
                let mut packet = Packet::new(simd, &self.scene, &self.shapes, goal, own);
                let is_cast = packet.cast(&entry, &mut stack, hits).is_some();
                let has_paid = is_cast && packet.lanes_used / MIN_LANES >= packet.nodes_visited;
                failures = if has_paid { 0 } else { failures + 1 };
                pause = failures.min(LONGEST_PAUSE);
                if is_cast {
                    continue;
                }
            }
            apart.extend((group * WIDTH..).take(own.len()));
        }
        Stream { format: Vector(simd), scene: &self.scene, shapes: &self.shapes, goal, rays }
            .cast(&apart, hits);
    }
}

impl RayCaster for Caster<'_> {
    type Error = UnequalLengths;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), UnequalLengths> {
        UnequalLengths::check(rays, hits)?;
        self.run(rays, Goal::Closest, hits);
        Ok(())
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), UnequalLengths> {
        UnequalLengths::check(rays, blocked)?;
        let mut hits = vec![None; rays.len()];
        self.run(rays, Goal::Any, &mut hits);
        blocked.iter_mut().zip(hits).for_each(|(blocked, hit)| *blocked = hit.is_some());
        Ok(())
    }
}
