//! The unit behind SPI. Frames are taken apart on SCK, and each word crosses to the unit's clock as a call.

pub(super) mod crossing;
mod frames;
mod port;

use kinray_hal::rtu::map;

use super::axi::writer::Channel;
use super::{bus, engine, fetch};
use crate::Config;
use crate::netlist::{Builder, Ports, Wire, bundle, index_bits};

/// Why the frame calls.
#[derive(Clone, Copy)]
enum Kind {
    /// The word holds the first 30 bits of a header.
    Header,
    /// The word is one of a write.
    Data,
    /// A read needs its next word.
    Next,
    /// A write has ended with the right CRC.
    Commit,
}

bundle! {
    /// What crosses from SCK.
    struct Call[shape: ()] {
        word: 32,
        kind: 2,
    }
}

bundle! {
    /// What crosses back.
    struct Reply[shape: ()] {
        /// The next word of a read, in the order of the wire.
        word: 32,
        /// The unit has followed the frame so far.
        is_sound: 1,
    }
}

/// The bits of a header's word that tell a write and a burst, when its last two bits have yet to come.
const WRITE_BIT: u32 = 22 + map::FRAME_WRITE.ilog2();
const BURST_BIT: u32 = 22 + map::FRAME_BURST.ilog2();
/// The bits of a short frame's word address, which its count follows.
const SHORT_ADDRESS_BITS: u32 = 22;

pub(super) fn top(m: &Builder, config: &Config) {
    m.purpose(&format!(
        "A ray tracing unit behind SPI: {config}. docs/rtu.md describes its frames and registers."
    ));
    m.latency("that of the traversal and the fetch, for each node that a ray visits.");

    m.note("The host.");
    let read = m.feedback(&[("read_data", 32)]);
    let is_crowded = m.forward("is_crowded", 1);
    let pins = m.pins("spi_", &[("sck", 1), ("cs_n", 1), ("mosi", 1)]);
    let given = [pins.starting(""), read.wires(), vec![("is_crowded", *is_crowded)]].concat();
    let host = m.part("spi", &given, slave);
    host.export("spi_");

    m.note("The engine.");
    let fetched = m.feedback(&fetch::replies(config));
    let given = [host.select(&bus::SIGNALS), fetched.wires()].concat();
    let engine = m.part("engine", &given, |m, inputs| engine::engine(m, inputs, config));
    read.drive(&engine);
    m.output("spi_ready", engine.get("needs_host"));

    m.note("The scene.");
    let (in_scene, written) = scene_words(&host, config);
    if config.memory.is_some() {
        let writes = Channel::of_nodes(config).pins(m);
        let given =
            [written, writes.starting(""), engine.select(&["base", "drained", "invalidate"])].concat();
        let writer = m.part("scene_writer", &given, |m, inputs| fetch::scene_writer(m, inputs, config));
        writer.export("m_axi_");
        is_crowded.drive(in_scene & writer.get("is_crowded"));
        let written = writer.select(&["forgets", "forgotten", "is_writing", "is_damaged"]);
        fetched.drive(&fetch::cached(m, config, &engine, &written));
    } else {
        is_crowded.drive(m.flag(false));
        let given = [written, engine.select(&["request_valid", "request"])].concat();
        fetched.drive(&m.part("scene_memory", &given, |m, inputs| fetch::scene_memory(m, inputs, config)));
    }
}

/// A clock behind the bus: whether it is in the scene's window, and what it writes there.
fn scene_words<'m>(host: &Ports<'m>, config: &Config) -> (Wire<'m>, Vec<(&'static str, Wire<'m>)>) {
    let address = host.get("address");
    let word = (address - address.literal(map::SCENE / 4)).named("scene_offset");
    let bits = index_bits(config.scene_capacity()) + 4;
    let in_scene = (!word.above(bits).any()).reg("in_scene");
    let write = host.get("write").strobe().reg("was_write") & in_scene;
    let data = host.get("data").reg("scene_data");
    (in_scene, vec![("write", write), ("word", word.low(bits).reg("scene_word")), ("data", data)])
}

fn slave<'m>(m: &'m Builder, inputs: &Ports<'m>) {
    m.purpose("An SPI slave in mode 0 that drives the unit's bus. SCK may be as fast as the clock.");
    m.latency("8 clocks at most from a word's last bit to the reply that the frame waits for.");
    let crossed = m.feedback(&[("is_ready", 1), ("reply", Reply::width(()))]);
    let answering = m.feedback(&[("answers", 1), ("answer", Reply::width(()))]);
    let frames = m.part("spi_frames", &[inputs.starting("spi_"), crossed.wires()].concat(), frames::frames);
    frames.export("spi_");

    m.note("SCK may stand still, so the crossing's reset needs no clock. It comes from a register, without glitches.");
    let timing = vec![("caller_clock", inputs.get("spi_sck")), ("resetting", m.reset().reg("resetting"))];
    let given = [timing, frames.select(&["calls", "call"]), answering.wires()].concat();
    let describe = |m: &Builder| crossing::crossing(m, Call::width(()), Reply::width(()));
    let crossing = m.instance(crossing::MODULE, "crossing", describe, &given);
    crossed.drive(&crossing);

    let given = [crossing.select(&["is_called", "message"]), inputs.select(&["read_data", "is_crowded"])];
    let port = m.part("spi_port", &given.concat(), port::port);
    answering.drive(&port);
    m.outputs(&port.select(&bus::SIGNALS));
}
