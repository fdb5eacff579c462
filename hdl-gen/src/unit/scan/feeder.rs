//! Makes rays from a table.

use kinray_hal::rtu::map::{self, RAY_WORDS};

use super::COUNT_BITS;
use crate::Config;
use crate::float::F32;
use crate::netlist::{Builder, Ports, Wire, cat, index_bits, pick};
use crate::node::TRANSLATION;
use crate::unit::bus::in_window;
use crate::unit::records::Query;

/// Where the parts of a ray lie among its words, after the origin.
mod ray_word {
    pub(super) const NEAR: u8 = 3;
    pub(super) const DIRECTION: u8 = 4;
    pub(super) const FAR: u8 = 7;
    pub(super) const MASK: u8 = 8;
    pub(super) const IGNORED: u8 = 9;
}

pub(super) fn feeder<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Walks a table, and offers a ray every ten clocks: a direction turned by the pose, or for a batch the \
         table's own ten words. The pose and the settings must stay while `is_feeding`.",
    );
    let word_bits = index_bits(config.scan) + 2;
    let address = inputs.get("address");
    let start = inputs.get("start");
    let pose = inputs.get("pose").chunks(32);
    let table = m.memory("table_words", 32, 4 * config.scan);
    table.write(
        inputs.get("write") & in_window(address, map::TABLE),
        address.low(word_bits),
        inputs.get("data"),
    );

    m.note("Walk the table, a word a clock. A ray is begun only if there will be room for it.");
    let unbegun = m.register("unbegun", COUNT_BITS, 0_u8);
    let walking = m.register("walking", 1, 0_u8);
    let tick = m.register("tick", 4, 0_u8);
    let is_batch = inputs.get("batch").sampled(start).named("is_batch");
    let is_last = (*walking & tick.is(RAY_WORDS as u8 - 1)).named("is_last");
    let begins = (unbegun.any() & inputs.get("may_begin") & (is_last | !*walking)).named("begins");
    unbegun.cases(&[(start, inputs.get("count")), (begins, unbegun.predecessor())]);
    walking.set_clear(begins, is_last);
    tick.load(*walking, (!is_last).gate(tick.successor()));
    let first_word = m.data_register("first_word", word_bits);
    let stride = is_batch.select(m.constant(4, RAY_WORDS as u8), m.constant(4, 3_u8)).named("stride");
    first_word.cases(&[(start, m.zero(word_bits)), (is_last, first_word.plus(stride))]);
    let column = pick(*tick, (0..9_u8).map(|tick| m.constant(4, tick % 3))).named("column");
    let at = first_word.plus(is_batch.select(*tick, column)).retimed(Some(0)).reg("table_address");
    let word = table.read("table_word", at).reg("word");

    m.note("Turn a direction by the pose: nine products in a row, summed in threes.");
    let valid = walking.retimed(Some(0)).strobe();
    let tick = tick.retimed(Some(0));
    let factor = pick(tick.with(at).delay(1), (0..9).map(|tick| pose[tick % 3 * 3 + tick / 3])).reg("factor");
    let product = (F32(factor) * F32(word)).0;
    let earlier = |clocks| F32(product.delay(clocks).retimed(product.stage()));
    let sum = ((earlier(2) + earlier(1)) + F32(product)).0;
    let incoming = is_batch.select(word, sum).named("incoming");
    let clocks = incoming.stage().unwrap_or_default() + RAY_WORDS as u32 + 2;
    m.latency(&format!("{clocks} clocks from `start` to the first `offer`."));

    m.note("Catch each of the ray's words as it passes, or in a scan the setting for it.");
    let valid = valid.with(incoming).now().named("has_word");
    let tick = tick.with(incoming).now().named("word_number");
    let take = |name: &str, at, word: Wire<'m>| word.sampled(valid & tick.equals(at)).named(name);
    let incoming = incoming.now();
    let or_setting =
        |name: &str, at: u8, setting| take(name, tick.literal(at), is_batch.select(incoming, setting));
    let origin = [0, 1, 2].map(|axis| or_setting("origin", axis, pose[TRANSLATION + usize::from(axis)]));
    let direction = [0, 1, 2].map(|axis: u8| {
        let at = is_batch.select(tick.literal(ray_word::DIRECTION + axis), tick.literal(3 * axis + 2));
        take("direction", at, incoming)
    });
    let offer = (valid & tick.is(RAY_WORDS as u8 - 1)).strobe().reg("is_whole");
    let unoffered = m.register("unoffered", COUNT_BITS, 0_u8);
    unoffered.cases(&[(start, inputs.get("count")), (offer, unoffered.predecessor())]);
    let query = Query {
        origin: cat(origin),
        near: or_setting("near", ray_word::NEAR, inputs.get("scan_near")),
        direction: cat(direction),
        far: or_setting("far", ray_word::FAR, inputs.get("scan_far")),
        mask: or_setting("mask", ray_word::MASK, inputs.get("scan_mask")),
        ignored: or_setting("ignored", ray_word::IGNORED, inputs.get("scan_ignored")),
        tag: cat([inputs.get("number").zero_extend(config.tag_bits() - 1), m.flag(true)]),
        any_hit: inputs.get("any_hit"),
    };
    m.outputs(&[("offer", offer), ("query", query.pack(config)), ("is_feeding", unoffered.any())]);
}
