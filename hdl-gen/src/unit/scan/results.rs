//! Files the scanner's answers for the host.

use kinray_hal::rtu::map::{self, CANDIDATE_RING};

use super::COUNT_BITS;
use crate::Config;
use crate::netlist::{Builder, Ports, Wire, bundle, cat, index_bits, pick, tree};
use crate::node::{INDEX_BITS, KEY_BITS};
use crate::unit::bus::in_window;
use crate::unit::records::Answer;

/// The rays that the feeder may have begun and not yet offered.
const UNDER_WAY: u32 = 4;

bundle! {
    /// A candidate in the ring.
    struct Listed[config: &Config] {
        ray: index_bits(config.scan),
        slot: INDEX_BITS,
        is_part: 1,
        entry: KEY_BITS,
        id: 32,
    }
}

/// An answer's 16-bit range, as `RangeUnit::range` gives it, two clocks later.
fn range<'m>(answer: Answer<'m>, unit_exponent: Wire<'m>) -> Wire<'m> {
    let m = unit_exponent.builder();
    let exponent = answer.distance.high(8).zero_extend(10);
    let places = (unit_exponent.zero_extend(10) + m.constant(10, 15_u8) - exponent).reg("places");
    let significand = cat([answer.distance.field(7, 16), m.flag(true)]).reg("significand");
    let outcome = (answer.met_shape & !answer.is_fault())
        .select(answer.outcome.literal(map::CANDIDATE), answer.outcome);
    let outcome = outcome.reg("ending");
    let halves = (!places.above(5).any()).gate(significand.shift_right(places.low(5))).named("halves");
    let rounded = halves.above(1).zero_extend(17).plus(halves.bit(0)).reg("rounded");
    let is_huge = places.high(1).reg("is_huge");
    let outcome = outcome.reg("outcome");
    let largest = rounded.literal(map::MAX_RANGE);
    let hit = (is_huge | largest.below(rounded)).select(largest, rounded).low(16).named("hit_range");
    let failure = hit.literal(map::FAULT_RANGE) | outcome.zero_extend(16);
    outcome.is(map::HIT).select(hit, outcome.is(map::MISS).select(hit.literal(map::NO_RANGE), failure))
}

pub(super) fn results<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Files each ray's distance, range and object under its number, and puts candidates in a ring. Rays end in \
         any order; it `retires` them in the order in which they were offered.",
    );
    m.latency(
        "7 clocks from the answer that is waited for to `retires`, and 1 from `address` to `read_data`.",
    );
    let ray_bits = index_bits(config.scan);
    let ring_bits = index_bits(CANDIDATE_RING);
    let address = inputs.get("address");
    let distances = m.memory("distances", KEY_BITS, config.scan);
    let objects = m.memory("objects", 32 + INDEX_BITS, config.scan);
    let ranges = ["even_ranges", "odd_ranges"].map(|name| m.memory(name, 16, config.scan / 2));
    let ring = m.memory("ring", Listed::width(config), CANDIDATE_RING);
    let ended = m.memory("ended", 1 + 16, config.scan);

    m.note("Take an answer every other clock at most, and only while the ring has room.");
    let made = m.register("made", ring_bits + 1, 0_u8);
    let waiting = (*made - inputs.get("candidates_taken")).named("waiting");
    let filing = m.register("filing", 1, 0_u8);
    let ready = (!*filing & !waiting.high(1)).named("has_room");
    filing.next(inputs.get("answer_valid") & ready);
    let answer = Answer::unpack(config, inputs.get("answer").reg("filed"));
    let ray = answer.tag.low(ray_bits).named("ray");
    let ends = (*filing & !answer.is_candidate()).strobe().named("ends");
    let lists = (*filing & answer.is_candidate() & inputs.get("lists_candidates")).named("lists");
    made.load(lists, made.successor());
    let fault = answer.distance.literal(map::FAULT_DISTANCE) | answer.outcome.zero_extend(KEY_BITS);
    distances.write(ends, ray, answer.is_fault().select(fault, answer.distance));
    objects.write(ends, ray, cat([answer.id, answer.primitive]));
    let Answer { primitive: slot, is_part, distance: entry, id, .. } = answer;
    ring.write(lists, made.low(ring_bits), Listed { ray, slot, is_part, entry, id }.pack(config));

    m.note("Round the distance to a range. A ray that has had a candidate gets that outcome for one.");
    let range = range(answer, inputs.get("range_exponent")).reg("new_range");
    let marks = ends.delay(3);
    let marked = ray.delay(3);
    for (bank, parity) in ranges.iter().zip(0_u8..) {
        bank.write(marks & marked.bit(0).is(parity), marked.above(1), range);
    }

    m.note("A ray's place is cleared when it is offered, and marked when it ends.");
    let listed = m.register("offered", COUNT_BITS, 0_u8);
    let must_clear = m.register("must_clear", 1, 0_u8);
    let clears = (*must_clear & !marks).named("clears");
    must_clear.set_clear(inputs.get("offer"), clears);
    listed.cases(&[(inputs.get("restart"), m.zero(COUNT_BITS)), (clears, listed.successor())]);
    ended.write(marks | clears, marks.select(marked, listed.low(ray_bits)), cat([range, marks]));

    m.note("Watch the place of the oldest ray. What was read beside a write, or for the ray before, does not count.");
    let retired = m.register("oldest", COUNT_BITS, 0_u8);
    let retires = m.register("has_ended", 1, 0_u8);
    let open = (*listed - *retired).named("open");
    let place = ended.read("place", retired.low(ray_bits));
    let is_fair = (open.any() & !marks & !*retires).strobe().reg("is_fair");
    retires.next(is_fair & !*retires & place.high(1));
    retired.cases(&[(inputs.get("restart"), m.zero(COUNT_BITS)), (*retires, retired.successor())]);

    m.note("Reading.");
    let object = objects.read("object", address.field(1, ray_bits));
    let pair = cat(ranges.map(|bank| bank.read("range_word", address.low(ray_bits - 1))));
    let candidate = Listed::unpack(config, ring.read("candidate", address.field(2, ring_bits)));
    let slot = Answer { primitive: candidate.slot, is_part: candidate.is_part, ..answer }.primitive_word();
    let parts = [candidate.ray, slot, candidate.entry, candidate.id].map(|part| part.zero_extend(32));
    let word = address.low(2).reg("word");
    let windows = [
        ("distances", map::DISTANCES, distances.read("distance", address.low(ray_bits)).zero_extend(32)),
        ("objects", map::OBJECTS, word.bit(0).select(object.above(32).zero_extend(32), object.low(32))),
        ("candidates", map::CANDIDATES, pick(word, parts)),
        ("ranges", map::RANGES, pair),
    ];
    let words =
        windows.map(|(name, window, word)| in_window(address, window).reg(&format!("in_{name}")).gate(word));
    m.outputs(&[
        ("read_data", tree(words, |a, b| a | b)),
        ("answer_ready", ready),
        ("candidates_made", *made),
        ("has_candidates", waiting.any()),
        ("listed", *listed),
        ("has_places", open.below(open.literal(config.scan - UNDER_WAY)).reg("is_ahead")),
        ("is_settled", !*must_clear & !open.any()),
        ("retired", *retired),
        ("retires", *retires),
        ("range", place.low(16).reg("oldest_range")),
    ]);
}
