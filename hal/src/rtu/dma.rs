//! Casting rays that lie in memory, on a unit behind AXI.

use super::map::{self, command, dma_error, event, feature, status};
use super::{Bus, Error, Result, Rtu};

impl<B: Bus> Rtu<B> {
    /// The words of a hit in memory: 4, or 8 on a unit with wide hits.
    pub fn hit_words(&self) -> usize {
        if self.features & feature::WIDE_HITS == 0 { 4 } else { 8 }
    }

    /// Has the unit read `count` rays, each a [`map::ray_beat`], and write their hits in the same order. It returns at
    /// once, and `irq` rises at the end. The scene must be all meshes, and in fixed point the rays must have passed
    /// [`Outline::check_fixed`](super::Outline::check_fixed).
    ///
    /// Both bus addresses are multiples of 64. The caller keeps the processor's cache out of the way.
    pub fn start_dma(&mut self, rays: u64, hits: u64, count: u32) -> Result<(), B> {
        self.require(feature::DMA, "DMA")?;
        if !rays.is_multiple_of(64) || !hits.is_multiple_of(64) {
            return Err(Error::Memory);
        }
        if count >> map::TAG_BITS != 0 {
            return Err(Error::PatternTooLarge {
                needed: count as usize,
                capacity: (1 << map::TAG_BITS) - 1,
            });
        }
        self.await_dma()?;
        let mask = self.register(map::EVENT_MASK)?;
        let [rays, hits] = [rays, hits].map(|address| [address as u32, (address >> 32) as u32]);
        self.bus.write(map::EVENT_MASK, &[mask | event::DMA, event::DMA])?;
        self.bus.write(map::DMA_RAYS, &[rays[0], rays[1], hits[0], hits[1], count])?;
        Ok(self.bus.write(map::COMMAND, &[command::DMA])?)
    }

    /// Waits until the last hit is in memory, and lowers `irq`. Returns whether any of them is a fault.
    pub fn finish_dma(&mut self) -> Result<bool, B> {
        self.await_dma()?;
        self.bus.write(map::CLEAR_EVENTS, &[event::DMA])?;
        match self.register(map::DMA_ERRORS)? {
            errors if errors & dma_error::BUS != 0 => Err(Error::Memory),
            errors if errors & dma_error::CANDIDATE != 0 => Err(Error::Shape),
            errors => Ok(errors & dma_error::FAULT != 0),
        }
    }

    fn await_dma(&mut self) -> Result<(), B> {
        for _ in 0..self.patience {
            if self.register(map::STATUS)? & status::DMA == 0 {
                return Ok(());
            }
        }
        Err(Error::Timeout)
    }
}
