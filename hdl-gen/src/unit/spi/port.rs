//! From a frame's calls to the unit's bus.

use kinray_hal::rtu::map::{self, FRAME_WORDS};

use super::{BURST_BIT, Call, Kind, Reply, SHORT_ADDRESS_BITS, WRITE_BIT};
use crate::netlist::{Builder, Ports, Wire, cat, index_bits};
use crate::unit::bus::{ADDRESS_BITS, READ_CLOCKS};

fn byte_swapped(word: Wire<'_>) -> Wire<'_> {
    cat(word.chunks(8).into_iter().rev())
}

pub(super) fn port<'m>(m: &'m Builder, inputs: &Ports<'m>) {
    m.purpose(
        "Does on the bus what a frame calls for. A burst's words go straight through, so it may not write \
         registers. A short write waits in a buffer until its CRC is known to be right.",
    );
    m.latency(&format!(
        "{} clocks from a call to its answer, once a short write has been played.",
        READ_CLOCKS + 1
    ));
    let call = Call::unpack((), inputs.get("message"));
    let place_bits = index_bits(FRAME_WORDS as u32);
    let playing = m.register("playing", 1, 0_u8);
    let write = m.register("writing", 1, 0_u8);
    let serving = m.register("serving", READ_CLOCKS + 1, 0_u8);
    let has_played = playing.strobe().delay(1);
    // A read must see what a command has started.
    let is_acting = (*playing | has_played | *write).reg("is_acting");
    let is_free = (!serving.any() & !is_acting).named("is_free");
    let takes = (inputs.get("is_called") & is_free).named("takes");
    serving.next(cat([takes, serving.low(READ_CLOCKS)]));
    let [opens, has_word, wants_next, commits] = [
        (Kind::Header, "opens"),
        (Kind::Data, "has_word"),
        (Kind::Next, "wants_next"),
        (Kind::Commit, "commits"),
    ]
    .map(|(kind, name)| (takes & call.kind.is(kind as u8)).named(name));

    m.note("A frame is sound from its header on, until a word finds no room. After a reset, none is.");
    let is_burst = call.word.bit(BURST_BIT).sampled(opens).named("is_burst");
    let short = call.word.low(SHORT_ADDRESS_BITS).zero_extend(ADDRESS_BITS);
    let first = call.word.bit(BURST_BIT).select(call.word.low(ADDRESS_BITS), short).named("first");
    let is_register = !first.above((map::TABLE / 4).ilog2()).any();
    let is_barred = (call.word.bit(WRITE_BIT) & call.word.bit(BURST_BIT) & is_register).named("is_barred");
    let is_sound = m.register("is_sound", 1, 0_u8);
    let is_dropped = (has_word & inputs.get("is_crowded")).named("is_dropped");
    is_sound.cases(&[(opens, !is_barred), (is_dropped, m.flag(false))]);
    let address = m.register("word_address", ADDRESS_BITS, 0_u8);
    address.cases(&[(opens, first), (wants_next | *write, address.successor())]);

    m.note("Keep a short write, and play it when it is committed.");
    let buffer = m.memory("buffer", 32, FRAME_WORDS as u32);
    let kept = m.data_register("kept", place_bits);
    let played = m.data_register("played", place_bits);
    buffer.write(has_word, *kept, call.word);
    kept.cases(&[(opens, m.zero(place_bits)), (has_word, kept.successor())]);
    playing.set_clear(commits & *is_sound & !is_burst, played.successor().equals(*kept));
    played.next(playing.gate(played.successor()));
    write.next(has_played | (has_word & is_burst & *is_sound & !is_dropped));
    let data = has_played.select(buffer.read("buffered", *played), byte_swapped(call.word));

    let read = inputs.get("read_data");
    let reply = Reply { word: is_burst.select(byte_swapped(read), read), is_sound: *is_sound };
    m.outputs(&[
        ("answers", serving.high(1)),
        ("answer", reply.pack(())),
        ("address", *address),
        ("write", *write),
        ("data", data.sampled(has_played | has_word).named("written_word")),
    ]);
}
