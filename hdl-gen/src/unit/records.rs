//! What travels between the parts of the unit.

use crate::Config;
use crate::netlist::{bundle, index_bits};
use crate::node::{INDEX_BITS, KEY_BITS};

pub(crate) const OUTCOME_BITS: u32 = 3;
/// The bits of a tag on the streams. Inside, one more tells the scanner's rays from the stream's.
pub(crate) const STREAM_TAG_BITS: u32 = 24;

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
        /// The slot, for a candidate.
        primitive: INDEX_BITS,
    }
}
