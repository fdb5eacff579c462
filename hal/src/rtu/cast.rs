//! Casting any rays on an RTU, in batches.

use kinray_core::ray::{Goal, Hierarchy, Hit, Ray, RayCaster, Shapes};

use super::follow::{News, check_distances};
use super::map::{self, RAY_WORDS, command};
use super::{Bus, Error, Outline, Result, Rtu};

/// The most rays in a batch. Their answers pass through the stack.
const BATCH: usize = 64;
/// The rays in one write.
const GROUP: usize = 16;

/// An RTU with the scene that it holds, as a [`RayCaster`].
#[derive(Debug)]
pub struct Caster<'a, B, S> {
    rtu: &'a mut Rtu<B>,
    scene: Hierarchy<'a>,
    shapes: &'a S,
}

impl<B: Bus> Rtu<B> {
    /// Casts rays through `scene`, which the unit must hold, with `shapes` for what is not a mesh.
    pub fn caster<'a, S: Shapes>(&'a mut self, scene: Hierarchy<'a>, shapes: &'a S) -> Caster<'a, B, S> {
        Caster { rtu: self, scene, shapes }
    }
}

impl<B: Bus, S: Shapes> Caster<'_, B, S> {
    fn batch_size(&self) -> usize {
        BATCH.min(self.rtu.scan_capacity / 4)
    }

    fn batch(
        &mut self,
        first_ray: usize,
        rays: &[Ray],
        goal: Goal,
        hits: &mut [Option<Hit>],
    ) -> Result<(), B> {
        let Self { rtu, scene, shapes } = self;
        rtu.settle()?;
        let mut words = [[0; RAY_WORDS]; GROUP];
        for (rays, offset) in rays.chunks(GROUP).zip((map::TABLE..).step_by(size_of_val(&words))) {
            words.iter_mut().zip(rays).for_each(|(words, ray)| *words = map::ray_words(ray));
            rtu.bus.write(offset, words[..rays.len()].as_flattened())?;
        }
        rtu.bus.write(map::SCAN_ANY_HIT, &[u32::from(goal == Goal::Any), rays.len() as u32])?;
        rtu.bus.write(map::COMMAND, &[command::BATCH])?;

        hits.fill(None);
        rtu.follow(0, |_, news| {
            if let News::Candidate(candidate) = news
                && let Some(ray) = rays.get(candidate.ray)
            {
                hits[candidate.ray] = Hit::nearer(hits[candidate.ray], candidate.hit(scene, ray, *shapes));
            }
            Ok(())
        })?;
        let distances = &mut [0; BATCH][..rays.len()];
        let objects = &mut [[0; 2]; BATCH][..rays.len()];
        rtu.bus.read(map::DISTANCES, distances)?;
        check_distances(distances, first_ray)?;
        if goal == Goal::Closest {
            rtu.bus.read(map::OBJECTS, objects.as_flattened_mut())?;
        }
        for ((hit, &mut distance), &mut [id, primitive]) in hits.iter_mut().zip(distances).zip(objects) {
            let distance = f32::from_bits(distance);
            *hit = Hit::nearer(*hit, distance.is_finite().then_some(Hit::new(distance, id, primitive)));
        }
        Ok(())
    }
}

impl<B: Bus, S: Shapes> RayCaster for Caster<'_, B, S> {
    type Error = Error<B::Error>;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), B> {
        if rays.len() != hits.len() {
            return Err(Error::Length);
        }
        self.rtu.check_range(&Outline::of(&self.scene), rays.iter().map(Ray::origin))?;
        let size = self.batch_size();
        let mut batches = rays.chunks(size).zip(hits.chunks_mut(size)).enumerate();
        batches.try_for_each(|(number, (rays, hits))| self.batch(number * size, rays, Goal::Closest, hits))
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), B> {
        if rays.len() != blocked.len() {
            return Err(Error::Length);
        }
        self.rtu.check_range(&Outline::of(&self.scene), rays.iter().map(Ray::origin))?;
        let size = self.batch_size();
        let mut hits = [None; BATCH];
        for (number, (rays, blocked)) in rays.chunks(size).zip(blocked.chunks_mut(size)).enumerate() {
            self.batch(number * size, rays, Goal::Any, &mut hits[..rays.len()])?;
            blocked.iter_mut().zip(&hits).for_each(|(blocked, hit)| *blocked = hit.is_some());
        }
        Ok(())
    }
}
