//! Heap memory for a world.

use kinray_core::math::Scalar;
use kinray_core::model::Model;
use kinray_core::{ALIGNMENT, World};

use crate::{Error, Result};

/// The most memory that one world may take.
const MAX_WORLD_BYTES: usize = 8 << 30;

/// A buffer that grows to hold a world, and can be used again for the next.
#[derive(Debug, Default)]
pub struct Memory(Vec<u8>);

impl Memory {
    /// A new world of `model`, in its default state.
    pub fn world<S: Scalar>(&mut self, model: &Model<'_, S>) -> Result<World<'_, S>> {
        let bytes = model.world_bytes();
        if bytes > MAX_WORLD_BYTES {
            let size = format!("a world of this model needs {} MiB", bytes >> 20);
            return Err(Error::new(format!("{size}, over the limit of 8 GiB; allow fewer contacts")));
        }
        if self.0.len() < bytes + ALIGNMENT {
            self.0 = vec![0; bytes + ALIGNMENT];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        World::new(model, &mut self.0[start..][..bytes]).map_err(Error::new)
    }
}
