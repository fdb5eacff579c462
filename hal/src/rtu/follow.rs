//! Following a scan or batch while it runs, so that reading its answers overlaps casting the rest.

use core::ops::Range;

use kinray_core::ray::{Hierarchy, Hit, Ray, Shapes};

use super::map::{self, CANDIDATE_RING, progress};
use super::{Bus, Error, Fault, Result, Rtu};

/// Fewer answers than this are not worth a frame of their own while more are coming.
const LEAST_READ: usize = 64;
/// The size of a place in the ring of candidates.
const CANDIDATE_BYTES: u32 = 16;

/// A box that a ray has entered, whose content software must test.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) ray: usize,
    slot: u32,
    entry: f32,
    id: u32,
}

impl Candidate {
    pub(super) fn hit(self, scene: &Hierarchy, ray: &Ray, shapes: &impl Shapes) -> Option<Hit> {
        let within = (self.slot & map::PART != 0).then_some(self.id);
        scene.finish(ray, within, self.slot & !map::PART, self.entry, shapes)
    }
}

pub(super) enum News {
    /// It comes before its ray has ended.
    Candidate(Candidate),
    /// These rays have ended. The first has an even index.
    Ended(Range<usize>),
}

/// Refuses words of [`map::DISTANCES`], those of the rays from `first` on, if one stands for a fault.
pub(super) fn check_distances<E>(words: &[u32], first: usize) -> core::result::Result<(), Error<E>> {
    let Some(place) = words.iter().position(|&word| word > f32::INFINITY.to_bits()) else { return Ok(()) };
    Err(failure(first + place, words[place] ^ map::FAULT_DISTANCE))
}

/// The error of a ray with an outcome that is neither a hit nor a miss.
pub(super) fn failure<E>(ray: usize, outcome: u32) -> Error<E> {
    match outcome {
        map::CANDIDATE => Error::Shape,
        _ => Error::Ray { ray, fault: Fault::from_outcome(outcome).unwrap_or(Fault::BadNode) },
    }
}

impl<B: Bus> Rtu<B> {
    /// Waits for the end of whatever an error has broken off.
    pub(super) fn settle(&mut self) -> Result<(), B> {
        self.follow(0, |_, _| Ok(()))
    }

    /// Tells `listener` of a scan or batch of `count` rays until it has ended.
    pub(super) fn follow(
        &mut self,
        count: usize,
        mut listener: impl FnMut(&mut B, News) -> Result<(), B>,
    ) -> Result<(), B> {
        let mut told = 0;
        for _ in 0..self.patience {
            let state = self.register(map::PROGRESS)?;
            if state & progress::CANDIDATES != 0 {
                self.take_candidates(&mut listener)?;
            }
            if state & progress::SCANNING == 0 {
                return if told < count { listener(&mut self.bus, News::Ended(told..count)) } else { Ok(()) };
            }
            let ended = count.min(usize::from(state as u16)) & !1;
            if ended >= told + LEAST_READ {
                listener(&mut self.bus, News::Ended(told..ended))?;
                told = ended;
            }
        }
        Err(Error::Timeout)
    }

    fn take_candidates(&mut self, listener: &mut impl FnMut(&mut B, News) -> Result<(), B>) -> Result<(), B> {
        let mut counts = [0; 2];
        self.bus.read(map::CANDIDATES_MADE, &mut counts)?;
        let [made, mut taken] = counts.map(|count| count % (2 * CANDIDATE_RING));
        while taken != made {
            let mut places = [[0; 4]; 16];
            let first = taken % CANDIDATE_RING;
            let waiting = made.wrapping_sub(taken) % (2 * CANDIDATE_RING);
            let count = waiting.min(CANDIDATE_RING - first).min(places.len() as u32);
            let places = &mut places[..count as usize];
            self.bus.read(map::CANDIDATES + CANDIDATE_BYTES * first, places.as_flattened_mut())?;
            for &mut [ray, slot, entry, id] in places {
                let candidate = Candidate { ray: ray as usize, slot, entry: f32::from_bits(entry), id };
                listener(&mut self.bus, News::Candidate(candidate))?;
            }
            taken = (taken + count) % (2 * CANDIDATE_RING);
        }
        Ok(self.bus.write(map::CANDIDATES_TAKEN, &[made])?)
    }
}
