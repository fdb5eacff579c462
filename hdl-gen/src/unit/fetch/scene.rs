//! The scene of a unit behind SPI, which its host writes a word at a time.

use crate::Config;
use crate::netlist::{Builder, Ports, cat, index_bits};
use crate::unit::axi::writer::{self, Channel};
use crate::unit::fifo::queue;
use crate::unit::records::Step;

/// The bits that number a word in a node.
const WORD_BITS: u32 = 4;
/// The words that may wait for the memory. Half of them are more than a short frame has.
const WAITING: u32 = 256;

pub(crate) fn scene_memory<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose("Holds a whole scene in block RAM, and answers every request from there.");
    m.latency("none from `request` to `reply`, and 1 clock to `node`.");
    let word = inputs.get("word");
    let address = Step::unpack(config, inputs.get("request")).address.low(index_bits(config.nodes));
    let banks = (0..1_u8 << WORD_BITS).map(|bank| {
        let words = m.memory(&format!("bank{bank}"), 32, config.nodes);
        words.write(
            inputs.get("write") & word.low(WORD_BITS).is(bank),
            word.above(WORD_BITS),
            inputs.get("data"),
        );
        words.read(&format!("word{bank}"), address)
    });
    m.outputs(&[
        ("reply_valid", inputs.get("request_valid")),
        ("reply", inputs.get("request")),
        ("node", cat(banks)),
    ]);
}

pub(crate) fn scene_writer<'m>(m: &'m Builder, inputs: &Ports<'m>, config: &Config) {
    m.purpose(
        "Writes the scene's words to outside memory, while no ray is under way, and has the cache forget their \
         nodes. After a write that the memory refuses, it `is_damaged` until the cache is invalidated.",
    );
    m.latency("3 clocks from `write` to its address, if nothing waits before it.");
    let channel = Channel::of_nodes(config);
    let is_full = m.forward("has_no_place", 1);
    let words = queue(
        "words",
        WAITING,
        inputs.get("write") & !*is_full,
        cat([inputs.get("data"), inputs.get("word")]),
    );
    is_full.drive(words.level.high(1));
    let word = words.head.above(32).named("next_word");
    let valid = (words.valid & inputs.get("drained")).named("may_write");

    m.note("A word goes out in every lane of the bus, and the strobes choose one.");
    let lanes = config.axi_data_bits / 32;
    let lane_bits = lanes.ilog2();
    let strobes =
        (0..lanes).map(|lane| if lanes == 1 { m.flag(true) } else { word.low(lane_bits).is(lane) }.repeat(4));
    let node = inputs.get("base").bits(6..config.axi_address_bits).plus(word.above(WORD_BITS));
    let within = (word.low(WORD_BITS) & m.constant(WORD_BITS, 16 - lanes)).scaled(2);
    let mut given = vec![
        ("valid", valid),
        ("address", cat([within, node])),
        ("block", words.head.low(32).repeat(lanes)),
        ("strobes", cat(strobes)),
    ];
    given.extend(inputs.starting("m_axi_"));
    let writer = m.instance(writer::MODULE, "writer", |m| writer::writer(m, channel, 1), &given);
    writer.export("m_axi_");
    words.ready.drive(writer.get("ready") & inputs.get("drained"));
    let is_damaged = m.register("has_failed", 1, 0_u8);
    is_damaged.set_clear(writer.get("fails"), inputs.get("invalidate"));
    m.outputs(&[
        ("is_crowded", words.level.high(2).any()),
        ("forgets", (valid & writer.get("ready")).strobe().reg("was_written")),
        ("forgotten", word.above(WORD_BITS).reg("written_node")),
        ("is_writing", words.level.any() | writer.get("is_busy")),
        ("is_damaged", *is_damaged),
    ]);
}
