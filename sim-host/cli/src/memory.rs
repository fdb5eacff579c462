//! Heap memory for a world.

use kinray_core::math::{Real, Scalar};
use kinray_core::model::Model;
use kinray_core::scene::Simulation;
use kinray_core::{ALIGNMENT, Dynamics, World};

use crate::{Error, Loaded, Result};

/// The most memory that one world may take.
const MAX_WORLD_BYTES: usize = 8 << 30;

/// A buffer that grows to hold a world, and can be used again for the next.
#[derive(Debug, Default)]
pub struct Memory(Vec<u8>);

impl Memory {
    /// A new world of `model`, in its default state.
    pub fn world<S: Real>(&mut self, model: &Model<'_, S>) -> Result<World<'_, S>> {
        World::new(model, self.aligned(model.world_bytes())?).map_err(Error::new)
    }

    /// The controller's toolbox for `model`, in its default pose.
    pub fn dynamics<S: Scalar>(&mut self, model: &Model<'_, S>) -> Result<Dynamics<'_, S>> {
        Dynamics::new(model, self.aligned(model.dynamics_bytes())?).map_err(Error::new)
    }

    /// A simulation of a copy of a model, in its default state.
    pub fn simulation<S: Scalar>(&mut self, loaded: &Loaded<S>) -> Result<Simulation<'_, S>> {
        let (length, rest) = (loaded.bytes().len(), Simulation::buffer_bytes(&loaded.model()?));
        let room = length.next_multiple_of(ALIGNMENT);
        let (image, rest) = self.aligned(room.saturating_add(rest))?.split_at_mut(room);
        image[..length].copy_from_slice(loaded.bytes());
        Simulation::new(Model::open(&image[..length]).map_err(Error::new)?, rest).map_err(Error::new)
    }

    /// `model` with its numbers in every lane of `L`, unless it cannot run in lanes.
    pub fn widen<'a, L: Real>(&'a mut self, model: &Model<'a, L::Lane>) -> Option<Model<'a, L>> {
        model.widen(self.aligned(model.widened_bytes::<L>()).ok()?).ok()
    }

    pub(crate) fn aligned(&mut self, bytes: usize) -> Result<&mut [u8]> {
        if bytes > MAX_WORLD_BYTES {
            let size = format!("a world of this model needs {} MiB", bytes >> 20);
            return Err(Error::new(format!("{size}, over the limit of 8 GiB; allow fewer contacts")));
        }
        if self.0.len() < bytes + ALIGNMENT {
            self.0 = vec![0; bytes + ALIGNMENT];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Ok(&mut self.0[start..][..bytes])
    }
}
