//! What travels between the parts of the unit.

use kinray_hal::rtu::map::{self, Fault};

use crate::Config;
use crate::netlist::{Wire, bundle, cat, index_bits};
use crate::node::{Facet, INDEX_BITS, KEY_BITS};

pub(crate) const OUTCOME_BITS: u32 = 3;

/// `fault` where `condition` is set, unless there is an `earlier` fault.
pub(super) fn or_fault<'m>(earlier: Wire<'m>, condition: Wire<'m>, fault: Fault) -> Wire<'m> {
    earlier.any().select(earlier, condition.gate(earlier.literal(fault as u8)))
}

/// The bits of a hit's place on its triangle. A unit without wide hits has one, which is zero.
pub(super) fn facet_bits(config: &Config) -> u32 {
    if config.wide_hits { Facet::width(()) } else { 1 }
}

bundle! {
    /// A ray as it is given, in the order of the stream's words.
    struct Query[config: &Config] {
        origin: 96,
        near: 32,
        direction: 96,
        far: 32,
        mask: 32,
        ignored: 32,
        tag: config.tag_bits(),
        any_hit: 1,
    }
}

bundle! {
    /// A ray's next step. Each ray in the unit has exactly one, so no two steps touch the same state.
    struct Step[config: &Config] {
        slot: index_bits(config.rays),
        /// The node to test.
        address: INDEX_BITS,
        entry: KEY_BITS,
        limit: KEY_BITS,
        /// The instances entered: 0 at the start, 1 in the first tree, 2 in a mesh under it.
        level: 2,
        /// There is no node: the ray has reported a candidate, and only moves on.
        idle: 1,
        /// Zero, or the outcome with which the ray must end.
        fault: OUTCOME_BITS,
    }
}

bundle! {
    /// The end of a ray, or a candidate on its way.
    struct Answer[config: &Config] {
        tag: config.tag_bits(),
        outcome: OUTCOME_BITS,
        distance: KEY_BITS,
        id: 32,
        /// The slot or the part, for a candidate.
        primitive: INDEX_BITS,
        /// The candidate is a part of the object `id`.
        is_part: 1,
        /// The ray has had a candidate, so its hit may not be the closest.
        met_shape: 1,
        facet: facet_bits(config),
    }
}

impl<'m> Answer<'m> {
    pub(super) fn is_candidate(self) -> Wire<'m> {
        self.outcome.is(map::CANDIDATE)
    }

    pub(super) fn is_fault(self) -> Wire<'m> {
        self.outcome.literal(map::CANDIDATE).below(self.outcome)
    }

    /// The primitive as a host reads it.
    pub(super) fn primitive_word(self) -> Wire<'m> {
        cat([self.primitive.zero_extend(map::PART.ilog2()), self.is_part])
    }

    /// The answer as the hit stream and DMA give it.
    pub(super) fn words(self, config: &Config) -> Wire<'m> {
        let head = cat([self.tag.low(map::TAG_BITS), self.outcome]);
        let mut words = vec![head, self.distance, self.id, self.primitive_word()];
        if config.wide_hits {
            let Facet { u, v, is_front } = Facet::unpack((), self.facet);
            words.extend([u, v, is_front]);
        }
        cat(words.into_iter().map(|word| word.zero_extend(32))).zero_extend(config.hit_bits())
    }
}
