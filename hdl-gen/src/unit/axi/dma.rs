//! Rays from memory, and their hits back to it.

use kinray_hal::rtu::map::{RAY_WORDS, TAG_BITS};

use super::writer::{self, Channel};
use super::{ANY_HIT_BIT, Burst, RAY_BITS};
use crate::Config;
use crate::netlist::{Builder, Ports, Wire, cat, index_bits};
use crate::unit::fifo::queue;
use crate::unit::records::Answer;

/// A read is of one aligned line, so none crosses the end of a page.
const LINE_BITS: u32 = 512;
/// The beats that may have been asked for and not used.
const BUFFERED: u32 = 64;

pub(super) fn dma<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Reads `dma_count` rays from memory, and writes the hit of each at the same index of another array. It has \
         room for every beat that it asks for, so it never holds up the reads of nodes on a shared bus.",
    );
    m.latency("2 clocks from `dma_start` to the first address, and 1 from an answer to its write.");
    let runs = m.register("runs", 1, 0_u8);
    let starts = (inputs.get("dma_start") & !*runs).named("starts");
    let (is_reading, read_fails) = read_rays(inputs, config, starts);

    m.note("Write each ray's last answer. Candidates are left out, and noted.");
    let channel = Channel::of_hits(config);
    let answer = Answer::unpack(config, inputs.get("answer"));
    let ends = (inputs.get("hit_valid") & !answer.is_candidate()).named("ends");
    let hit_bits = (config.hit_bits() / 8).ilog2();
    let first = inputs.get("dma_hits").bits(6..channel.address_bits).sampled(starts).named("first_hit");
    let address = first.scaled(6 - hit_bits).plus(answer.tag.low(TAG_BITS)).scaled(hit_bits);
    let strobes = m.flag(true).repeat(channel.data_bits / 8);
    let mut given =
        vec![("valid", ends), ("address", address), ("block", answer.words(config)), ("strobes", strobes)];
    for channel in ["aw", "w", "b"] {
        given.extend(inputs.starting(&format!("m_axi_dma_{channel}")));
    }
    let beats = config.hit_bits() / channel.data_bits;
    let writer = m.instance(writer::MODULE, "writer", |m| writer::writer(m, channel, beats), &given);
    writer.export("m_axi_");
    let writes = (ends & writer.get("ready")).named("writes");
    let unwritten = m.register("unwritten", TAG_BITS, 0_u8);
    unwritten.cases(&[(starts, inputs.get("dma_count")), (writes, unwritten.predecessor())]);

    m.note("It ends when the memory has answered everything.");
    runs.set_clear(starts, !unwritten.any() & !writer.get("is_busy") & !is_reading);
    let errors = m.register("errors", 3, 0_u8);
    let found =
        cat([read_fails | writer.get("fails"), writes & answer.met_shape, writes & answer.is_fault()]);
    errors.next((!starts).gate(*errors | found));
    m.outputs(&[("hit_ready", writer.get("ready")), ("dma_runs", *runs), ("dma_errors", *errors)]);
}

/// Makes the outputs of the read channels and the rays. Returns whether reads are under way, and whether one fails.
fn read_rays<'m>(inputs: &Ports<'m>, config: &Config, starts: Wire<'m>) -> (Wire<'m>, Wire<'m>) {
    let m = starts.builder();
    let axi = |name: &str| inputs.get(&format!("m_axi_dma_{name}"));
    let data_bits = config.dma_bits();
    let line_beats = LINE_BITS / data_bits;
    let ray_beats = RAY_BITS / data_bits;
    let count = inputs.get("dma_count");

    m.note("Ask for the lines that hold the rays: three for every four.");
    let unasked = m.register("unasked", TAG_BITS, 0_u8);
    let asking = m.register("asking", 1, 0_u8);
    let reserved = m.register("reserved", index_bits(BUFFERED) + 1, 0_u8);
    let line = m.data_register("line", config.axi_address_bits - 6);
    let has_room = reserved.below(reserved.literal(BUFFERED - line_beats + 1)).named("has_room");
    let asks = (unasked.any() & has_room & !*asking).named("asks");
    let is_taken = (*asking & axi("arready")).named("is_taken");
    unasked.cases(&[(starts, count - count.above(2).zero_extend(TAG_BITS)), (asks, unasked.predecessor())]);
    asking.set_clear(asks, is_taken);
    line.cases(&[
        (starts, inputs.get("dma_rays").bits(6..config.axi_address_bits)),
        (is_taken, line.successor()),
    ]);
    Burst { id: m.zero(1), address: line.scaled(6), valid: *asking, beats: line_beats, data_bits }
        .output("m_axi_dma_ar");
    m.output("m_axi_dma_rready", m.flag(true));
    let arrives = (reserved.any() & axi("rvalid")).named("arrives");
    let beats = queue("beats", BUFFERED, arrives, axi("rdata"));

    m.note(
        "Shift beats together into a ray, and tag it with its index. What follows the last ray is dropped.",
    );
    let ungiven = m.register("ungiven", TAG_BITS, 0_u8);
    let index = m.data_register("index", TAG_BITS);
    let gathered = m.register("gathered", 4, 0_u8);
    let is_whole = gathered.is(ray_beats).named("is_whole");
    let gives = (is_whole & inputs.get("query_ready")).named("gives");
    let pops = (beats.valid & !is_whole).named("pops");
    beats.ready.drive(!is_whole);
    reserved.next(*reserved + asks.gate(reserved.literal(line_beats)) - pops.zero_extend(reserved.width()));
    gathered.cases(&[(gives, gathered.literal(0_u8)), (pops & ungiven.any(), gathered.successor())]);
    ungiven.cases(&[(starts, count), (gives, ungiven.predecessor())]);
    index.cases(&[(starts, m.zero(TAG_BITS)), (gives, index.successor())]);
    let words = m.data_register("words", RAY_BITS);
    words.load(pops, cat([words.above(data_bits), beats.head]));
    let ray = cat([words.low(32 * RAY_WORDS as u32), *index, words.above(ANY_HIT_BIT)]);
    m.outputs(&[("ray_valid", is_whole), ("ray", ray)]);
    (reserved.any(), arrives & axi("rresp").bit(1))
}
