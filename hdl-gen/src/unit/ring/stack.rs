//! From a node's result to the ray's next step, in one pass with no retries.
//!
//! A stack entry is a whole family of siblings: their keys, and the order in which to take them.
//! Beside it, each ray keeps the top bits of the next key of every entry. Comparing all of those with
//! the limit at once finds the highest entry that still matters, so the stack needs no pointer, and
//! families that a hit has put out of reach cost no clock.

use kinray_core::ray::NodeKind;

use crate::Config;
use crate::netlist::{Builder, Ports, bundle, cat, index_bits, pick, tree};
use crate::node::{INDEX_BITS, KEY_BITS};
use crate::unit::records::{OUTCOME_BITS, Step};

/// The bits of a key that decide whether to go back to a sibling. Too few only cost idle visits.
/// All ones, which is beyond any limit, marks an empty entry.
const HEAD_BITS: u32 = 16;

bundle! {
    /// The children of one node that a ray meets.
    struct Family[shape: ()] {
        keys: 8 * KEY_BITS,
        /// The address or slot of place 0.
        first: INDEX_BITS,
        level: 2,
        are_shapes: 1,
    }
}

pub(super) fn stack<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Keeps the children that each ray has yet to visit, a family to an entry, and gives its next step: into \
         an instance, to the nearest child, or back to the nearest sibling that is still in reach.",
    );
    let step = super::paced_step(m, inputs, config);
    let [valid, enters, descends, limit] =
        ["valid", "enters", "descends", "limit"].map(|name| inputs.get(name));
    let index = inputs.get("index");
    let depth = config.stack;
    let depth_bits = index_bits(depth);
    let entries = config.rays << depth_bits;
    let head_words =
        Vec::from_iter((0..depth).map(|entry| m.memory(&format!("heads{entry}"), HEAD_BITS, config.rays)));
    let families = m.memory("families", Family::width(()), entries);
    let cursors = m.memory("cursors", 3 * 7 + 3, entries);
    let is_old = step.level.any().named("is_old");

    m.note("Find the highest entry with a sibling in reach. Children go on top of it.");
    let heads = head_words.iter().zip(0..).map(|(words, entry)| {
        words.read(&format!("head{entry}_word"), inputs.get("slot")).reg(&format!("head{entry}"))
    });
    let live = cat(heads.map(|head| is_old & !limit.high(HEAD_BITS).below(head))).reg("live");
    let heights = (0..depth).map(|entry| (live.bit(entry), m.constant(depth_bits + 1, entry + 1)));
    let (any_live, height) = tree(heights, |(low_live, low), (high_live, high)| {
        ((low_live | high_live).named("any_live"), high_live.select(high, low).named("highest"))
    });
    let height = any_live.gate(height).named("height");
    let place = descends.select(height, height.predecessor()).low(depth_bits).reg("place");
    let address = cat([place, step.slot]).named("stack_address");
    let are_shapes = inputs.get("kind").is(NodeKind::Procedural as u8).named("are_shapes");
    let first = are_shapes.select(index, step.address + index).reg("first_child");
    let family = Family { keys: inputs.get("keys"), first, level: step.level, are_shapes };
    families.write((valid & descends).named("pushes"), address, family.pack(()).named("new_family"));
    let has_next = (descends | any_live).reg("has_sibling");
    m.outputs(&[("has_next", has_next), ("overflows", (descends & height.is(depth)).reg("is_full"))]);

    m.note("Take the next sibling from that entry, which may be the one just written.");
    let family = Family::unpack((), families.read("family_word", address.delay(1)).reg("family"));
    let met = inputs.get("met");
    let count = tree((0..8).map(|place| met.bit(place).zero_extend(3)), |a, b| a + b).reg("children");
    let fresh = cat([count, inputs.get("order")]).named("fresh_cursor");
    let cursor =
        descends.select(fresh, cursors.read("cursor_word", address.delay(1)).zero_extend(27)).reg("cursor");
    // A count of eight reads as zero, and one less than that is seven all the same.
    let left = cursor.low(3).predecessor().named("left");
    let chosen = cursor.field(3, 3).named("chosen");
    let pops = (valid & has_next & !enters).named("pops");
    cursors.write(pops, address, cat([left, cursor.above(6)]));
    let keys = family.keys.chunks(KEY_BITS);
    let following = pick(cursor.field(6, 3), keys.iter().map(|key| key.high(HEAD_BITS))).named("following");
    let head = (is_old & left.any()).select(following, following.literal(u16::MAX)).reg("next_head");
    for (words, entry) in head_words.iter().zip(0_u32..) {
        words.write((pops & place.is(entry)) | (valid & !is_old), step.slot, head);
    }

    m.note("The next step.");
    let next = Step {
        slot: step.slot,
        address: enters.select(index, family.first.plus(chosen)).reg("next_address"),
        entry: enters.select(step.entry, pick(chosen, keys)).reg("next_entry"),
        limit: limit.reg("next_limit"),
        level: enters.select(step.level.successor(), family.level).reg("next_level"),
        idle: (!enters & family.are_shapes).reg("next_idle"),
        fault: m.zero(OUTCOME_BITS),
    };
    m.output("next", next.pack(config));
}
