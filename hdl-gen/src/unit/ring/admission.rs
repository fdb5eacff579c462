//! A new ray's way into the ring.

use kinray_hal::rtu::map::Fault;

use crate::Config;
use crate::float::F32;
use crate::netlist::{Builder, Ports, Wire, bundle, cat, index_bits};
use crate::node::KEY_BITS;
use crate::unit::fifo::queue;
use crate::unit::records::{OUTCOME_BITS, Query, Step};

/// The free slots that `roomy` promises.
const ROOM: u32 = 4;

bundle! {
    /// What stays the same for a ray.
    struct WorldRay[shape: ()] {
        origin: 96,
        direction: 96,
        near: KEY_BITS,
        mask: 32,
        ignored: 32,
    }
}

bundle! {
    /// A ray that has a slot, and waits for its first turn.
    struct Fresh[config: &Config] {
        slot: index_bits(config.rays),
        near: KEY_BITS,
        far: KEY_BITS,
        is_bad: 1,
    }
}

const TINY: f32 = 1.0 / (1_u64 << 40) as f32;

/// A bound as `Ray::within` leaves it.
fn bound(packed: Wire<'_>) -> Wire<'_> {
    let x = F32(packed);
    let finite =
        x.exponent().all().select(F32::constant(packed.builder(), f32::MAX).magnitude(), x.magnitude());
    (!(x.sign() | x.is_under(TINY) | x.is_over(f32::INFINITY))).gate(finite)
}

/// A vector as `Ray::new` leaves it.
fn flushed(vector: Wire<'_>) -> Wire<'_> {
    cat(F32::vector(vector).map(|x| (!x.is_under(TINY)).gate(x.0)))
}

/// Whether `Ray::new` refuses the ray.
fn is_bad(query: Query<'_>) -> Wire<'_> {
    let direction = F32::vector(query.direction);
    let too_far = cat(F32::vector(query.origin).map(|x| x.is_over(1.0 / TINY))).named("too_far");
    let too_long = cat(direction.map(|x| x.is_over(4096.0))).named("too_long");
    let too_short = cat(direction.map(|x| x.is_under(1.0 / 4096.0))).named("too_short");
    (too_far | too_long).any() | too_short.all()
}

pub(super) fn admission<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose("Gives a new ray a slot, cleans its numbers as software does, and keeps its first step until it starts.");
    m.latency("1 clock from `admit` to the `new_` ports, and 3 to `first_step`.");
    let slot_bits = index_bits(config.rays);
    let admit = inputs.get("admit");
    let query = Query::unpack(config, inputs.get("query"));

    m.note("A new ray takes a slot that has never been used, or else one that was given back.");
    let freed = queue("freed", config.rays, inputs.get("ends"), inputs.get("ended_slot"));
    let minted = m.register("minted", slot_bits + 1, 0_u8);
    let is_worn = minted.high(1).named("is_worn");
    minted.load(admit & !is_worn, minted.successor());
    freed.ready.drive(admit & is_worn);
    let slot = is_worn.select(freed.head, minted.low(slot_bits)).reg("slot");
    let admitted = admit.strobe().reg("admitted");
    let resident = m.register("resident", slot_bits + 1, 0_u8);
    resident.tally(admit, inputs.get("ends").strobe().reg("ended"));

    m.note("Tiny numbers become zero, and a ray that is out of range starts with a fault.");
    let ray = WorldRay {
        origin: flushed(query.origin).reg("origin"),
        direction: flushed(query.direction).reg("direction"),
        near: bound(query.near).reg("near"),
        mask: query.mask.reg("mask"),
        ignored: query.ignored.reg("ignored"),
    };
    let fresh =
        Fresh { slot, near: ray.near, far: bound(query.far).reg("far"), is_bad: is_bad(query).reg("is_bad") };
    let waiting = queue("fresh", config.rays, admitted, fresh.pack(config));
    waiting.ready.drive(inputs.get("starts"));
    let fresh = Fresh::unpack(config, waiting.head);
    let first_step = Step {
        slot: fresh.slot,
        address: inputs.get("node_count").predecessor().reg("entry_node"),
        entry: fresh.near,
        limit: fresh.far,
        level: m.zero(2),
        idle: m.flag(false),
        fault: fresh.is_bad.gate(m.constant(OUTCOME_BITS, Fault::BadRay as u8)),
    };
    m.outputs(&[
        ("new_valid", admitted),
        ("new_slot", slot),
        ("new_ray", ray.pack(())),
        ("new_request", cat([query.tag, query.any_hit]).reg("request")),
        ("has_fresh", waiting.valid),
        ("first_step", first_step.pack(config)),
        ("has_slot", !is_worn | freed.valid),
        ("roomy", resident.below(resident.literal(config.rays - ROOM))),
        ("is_occupied", resident.any()),
    ]);
}
