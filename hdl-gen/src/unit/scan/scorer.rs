//! Scores poses against a measured scan, as `kinray_hal::rtu::PoseScorer` does in software.

use kinray_hal::rtu::map::{self, COST_STEPS, POSE_RING};

use super::COUNT_BITS;
use crate::Config;
use crate::netlist::{Builder, Ports, Wire, cat, index_bits};
use crate::unit::bus::in_window;
use crate::unit::records::OUTCOME_BITS;

const POSE_WORDS: u32 = 12;

/// The 16 bits at `index` of a table that the host writes at `window`, two clocks later.
fn look_up<'m>(inputs: &Ports<'m>, name: &str, window: u32, index: Wire<'m>) -> Wire<'m> {
    let address = inputs.get("address");
    let bits = index.width() - 1;
    let pairs = index.builder().memory(&format!("{name}_pairs"), 32, 1 << bits);
    pairs.write(inputs.get("write") & in_window(address, window), address.low(bits), inputs.get("data"));
    let [even, odd] = pairs.read(&format!("{name}_pair"), index.above(1)).split();
    index.bit(0).select(odd, even).reg(name)
}

pub(super) fn scorer<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Takes poses from a ring, and has the feeder `start` the beams from each. It looks up a cost for the \
         measured range less each cast one, and files the sum in the pose's place.",
    );
    let ring_bits = index_bits(POSE_RING);
    let address = inputs.get("address");
    let poses = m.memory("poses", 32, POSE_RING * POSE_WORDS);
    let word_bits = index_bits(POSE_RING * POSE_WORDS);
    let scores = m.memory("scores", 32, POSE_RING);
    poses.write(
        inputs.get("write") & in_window(address, map::POSES),
        address.low(word_bits),
        inputs.get("data"),
    );

    m.note("When the feeder is free, shift the next pose in, a word a clock.");
    let begun = m.register("begun", ring_bits + 1, 0_u8);
    let scored = m.register("scored", ring_bits + 1, 0_u8);
    let loading = m.register("loading", 1, 0_u8);
    let unread = m.register("unread", 4, 0_u8);
    let next_word = m.register("next_word", word_bits, 0_u8);
    let is_waiting = (!begun.equals(inputs.get("poses_given"))).named("is_waiting");
    let is_under_way = (!begun.equals(*scored)).named("is_under_way");
    let begins = (is_waiting & inputs.get("may_begin") & !*loading).named("begins");
    let reads = unread.any().strobe().named("reads");
    let start = unread.is(1_u8).named("reads_last").strobe().delay(2);
    begun.load(begins, begun.successor());
    loading.set_clear(begins, start);
    unread.cases(&[(begins, unread.literal(POSE_WORDS)), (reads, unread.predecessor())]);
    next_word.load(reads, (!next_word.is(POSE_RING * POSE_WORDS - 1)).gate(next_word.successor()));
    let pose = m.data_register("loaded", 32 * POSE_WORDS);
    pose.load(reads.delay(1), cat([pose.above(32), poses.read("pose_word", *next_word)]));
    let count = inputs.get("scan_count");
    let beams = count.any().select(count, count.literal(1_u8)).sampled(!is_under_way).named("beam_count");

    m.note("Rays retire in order, so a count tells which beam each is.");
    let beam = m.register("beam", COUNT_BITS, 0_u8);
    let is_last = beam.successor().equals(beams).named("is_last");
    beam.load(inputs.get("retires"), (!is_last).gate(beam.successor()));
    let [retires, is_last, range, beam] =
        [inputs.get("retires"), is_last, inputs.get("range"), *beam].map(|wire| wire.retimed(Some(0)));
    let measured = look_up(inputs, "measured", map::MEASURED, beam.low(index_bits(config.scan)));

    m.note("The error in steps, kept to the table's ends.");
    let error = (measured.zero_extend(17) - range.zero_extend(17)).reg("error");
    let steps = error.sign_extend(32).shift_right(inputs.get("cost_shift")).low(17).reg("steps");
    let within = (COST_STEPS / 2).ilog2();
    let is_ahead = (!steps.high(1)).named("is_ahead");
    let fits = (steps.above(within).all() | !steps.above(within).any()).named("fits");
    let index = cat([fits.select(steps.low(within), is_ahead.repeat(within)), is_ahead]).reg("cost_index");
    let cost = look_up(inputs, "cost", map::COSTS, index);

    m.note("Sum the costs. The first beam with a fault or a candidate gives the score its outcome.");
    let is_failure = range.above(4).all() & !range.all();
    let outcome = is_failure.gate(range.low(OUTCOME_BITS)).reg("outcome").with(cost).now();
    let adds = retires.strobe().with(cost).now().named("adds");
    let files = (retires & is_last).with(cost).now().reg("files");
    m.latency(&format!(
        "{} clocks from a pose's last beam to its score.",
        cost.stage().unwrap_or_default() + 2
    ));
    let sum = m.register("sum", 16 + COUNT_BITS, 0_u8);
    let failure = m.register("failure", OUTCOME_BITS, 0_u8);
    sum.cases(&[(files, sum.literal(0_u8)), (adds, sum.plus(cost.now()))]);
    failure.cases(&[(files, failure.literal(0_u8)), (adds & !failure.any(), outcome)]);
    let failed = m.constant(32, map::FAULT_SCORE) | failure.zero_extend(32);
    scores.write(files, scored.low(ring_bits), failure.any().select(failed, sum.zero_extend(32)));
    scored.load(files, scored.successor());

    let score = scores.read("score", address.low(ring_bits));
    m.outputs(&[
        ("start", start),
        ("pose", *pose),
        ("beams", beams),
        ("is_scoring", is_waiting | is_under_way),
        ("poses_scored", *scored),
        ("read_data", in_window(address, map::SCORES).reg("in_scores").gate(score)),
    ]);
}
