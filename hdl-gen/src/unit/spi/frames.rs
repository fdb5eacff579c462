//! SPI frames, bit by bit, on SCK.

use kinray_hal::rtu::map::{FRAME_ACCEPTED, FRAME_WORDS};

use super::{BURST_BIT, Call, Kind, Reply, SHORT_ADDRESS_BITS, WRITE_BIT};
use crate::netlist::{Builder, Domain, Ports, cat, index_bits};

/// The parts of a frame, in order. A short frame has no length.
#[derive(Clone, Copy)]
enum Part {
    Header,
    Length,
    Data,
    Crc,
    End,
}

pub(super) fn frames<'m>(m: &'m Builder, inputs: &Ports<'m>) {
    m.purpose(
        "Takes frames apart and sends what is read, on the rising edges of SCK. Chip select resets it. If a call \
         cannot be made in time, the frame is spoiled: a read gets a wrong CRC, and a write is not accepted.",
    );
    m.latency(
        "none: a call is made with the last bit of its word. MISO changes after the edge that reads it.",
    );
    let frame = Domain { clock: inputs.get("spi_sck"), reset: inputs.get("spi_cs_n") };
    let mosi = inputs.get("spi_mosi");
    let is_ready = inputs.get("is_ready");
    let reply = Reply::unpack((), inputs.get("reply"));

    m.note("Count bits and words.");
    let part = frame.register("part", 3, Part::Header as u8);
    let count = frame.register("bit_count", 5, 0_u8);
    let received = frame.data_register("received", 31);
    let word = cat([mosi, *received]).named("word");
    let code = |part: Part| m.constant(3, part as u8);
    let [in_header, in_length, in_data, in_crc] =
        [(Part::Header, "header"), (Part::Length, "length"), (Part::Data, "data"), (Part::Crc, "crc")]
            .map(|(which, name)| part.equals(code(which)).named(&format!("in_{name}")));
    received.next(word.low(31));
    count.next(count.successor());
    let word_ends = count.all().named("word_ends");

    m.note("The two lowest address bits are zero, which leaves time to read the first word.");
    let has_header = (in_header & count.is(29_u8)).named("has_header");
    let is_write = frame.sampled("is_write", has_header, word.bit(WRITE_BIT));
    let is_burst = frame.sampled("is_burst", has_header, word.bit(BURST_BIT));
    let header_ends = (word_ends & in_header).named("header_ends");
    let length_ends = (word_ends & in_length).named("length_ends");
    let has_data = (word_ends & in_data).named("has_data");
    let left = frame.data_register("words_left", 16);
    let short = word.field(SHORT_ADDRESS_BITS, index_bits(FRAME_WORDS as u32)).zero_extend(16);
    left.cases(&[(has_header, short), (length_ends, word.high(16)), (has_data, left.predecessor())]);
    let data_ends = (has_data & !left.any()).named("data_ends");
    let crc_ends = (in_crc & count.is(15_u8)).named("crc_ends");

    m.note("The CRC covers what is received, and data that is sent. A burst's header has its own.");
    let crc = frame.register("crc", 16, u16::MAX);
    let sending = frame.register("sending", 32, 0_u8);
    let feedback = (crc.high(1) ^ (in_data & !is_write).select(sending.high(1), mosi)).named("feedback");
    let next_crc = (crc.low(15).scaled(1) ^ feedback.gate(crc.literal(0x1021_u16))).named("next_crc");
    let is_right = (!next_crc.any()).named("is_right");
    crc.next(length_ends.select(crc.literal(u16::MAX), next_crc));
    part.cases(&[
        (header_ends, is_burst.select(code(Part::Length), code(Part::Data))),
        (length_ends, is_right.select(code(Part::Data), code(Part::End))),
        (data_ends | crc_ends, part.successor()),
    ]);

    m.note("A word to send is taken on trust. Two edges later, `is_ready` tells whether it had arrived.");
    let data_starts = ((header_ends & !is_burst) | (length_ends & is_right)).named("data_starts");
    let loads = ((data_starts | has_data) & !is_write).named("loads");
    let was_sound = frame.sampled("was_sound", loads, reply.is_sound);
    let needs_next = (in_data & !is_write & count.is(1_u8)).named("needs_next");
    let commits = (crc_ends & is_write & is_right).named("commits");
    let wants = (has_header | (has_data & is_write) | needs_next | commits).named("wants");
    let is_spoiled = frame.register("is_spoiled", 1, 0_u8);
    is_spoiled.next(*is_spoiled | (wants & !is_ready) | (needs_next & !was_sound));
    let accepts = (commits & !*is_spoiled & is_ready & reply.is_sound).named("accepts");
    let checksum = (next_crc ^ is_spoiled.repeat(16)).named("checksum");
    let loaded = data_ends.select(checksum.scaled(16), reply.word).named("loaded");
    let shifted = accepts.select(m.constant(8, FRAME_ACCEPTED).scaled(24), sending.low(31).scaled(1));
    sending.next(loads.select(loaded, shifted.named("shifted")));

    let kind = |kind: Kind| m.constant(2, kind as u8);
    let of_data = is_write.select(kind(Kind::Data), kind(Kind::Next));
    let kind =
        in_header.select(kind(Kind::Header), in_data.select(of_data, kind(Kind::Commit))).named("kind");
    m.outputs(&[
        ("spi_miso", sending.high(1)),
        ("calls", wants & !*is_spoiled),
        ("call", Call { word, kind }.pack(())),
    ]);
}
