//! What a ray has found so far.

use kinray_core::ray::NodeKind;

use crate::Config;
use crate::netlist::{Builder, Ports, bundle, cat, pick};
use crate::node::{INDEX_BITS, KEY_BITS};
use crate::unit::records::facet_bits;

bundle! {
    /// What a ray has found and done so far.
    struct Progress[config: &Config] {
        found: 1,
        primitive: INDEX_BITS,
        id: 32,
        facet: facet_bits(config),
        /// The id of the instance that it is in.
        within: 32,
        met_shape: 1,
        steps: 24,
    }
}

pub(super) fn best_hit<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Keeps each ray's best hit: the least by distance, id and primitive. `limit` is that distance, and \
         `descends` tells that the ray met children and no triangle.",
    );
    let step = super::paced_step(m, inputs, config);
    let order = inputs.get("order");
    let words = m.memory("progress_words", Progress::width(config), config.rays);
    let old = Progress::unpack(config, words.read("progress_word", inputs.get("slot")).reg("so_far"));
    let is_old = step.level.any().named("is_old");

    m.note("The nearest place that was met is the one that counts, since it is within the limit.");
    let any_met = inputs.get("met").any().reg("any_met");
    let is_leaf = inputs.get("kind").is(NodeKind::Triangles as u8).reg("is_leaf");
    let nearest = pick(order.low(3), inputs.get("keys").chunks(KEY_BITS)).reg("nearest");
    let primitive = inputs.get("index").plus(order.field(1, 2)).reg("triangle");
    let hits = (any_met & is_leaf).named("hits_triangle");
    let had_hit = (is_old & old.found).named("had_hit");
    let wins_tie = cat([primitive, old.within]).below(cat([old.primitive, old.id])).named("wins_tie");
    let is_better = (hits & (!had_hit | !nearest.equals(step.limit) | wins_tie)).reg("is_better");
    let steps = is_old.gate(old.steps).successor().reg("steps_taken");
    let facet = inputs.get("facet");
    let new = Progress {
        found: had_hit | hits,
        primitive: is_better.select(primitive, old.primitive),
        id: is_better.select(old.within, old.id),
        facet: if config.wide_hits { is_better.select(facet, old.facet) } else { m.flag(false) },
        within: inputs.get("enters").select(inputs.get("id"), old.within),
        met_shape: (is_old & old.met_shape) | step.idle,
        steps,
    };
    let new = new.pack(config).reg("now_so_far");
    words.write(inputs.get("valid"), step.slot, new);
    m.outputs(&[
        ("hits", hits),
        ("descends", any_met & !is_leaf),
        ("limit", hits.select(nearest, step.limit)),
    ]);
    m.output("steps", steps);
    m.output("progress", new);
}
