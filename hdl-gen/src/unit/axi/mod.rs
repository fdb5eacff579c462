//! The unit behind AXI.

mod dma;
pub(super) mod lite;
mod streams;
pub(super) mod writer;

use kinray_hal::rtu::map;

use self::writer::Channel;
use super::records::Query;
use super::{bus, engine, fetch};
use crate::Config;
use crate::netlist::{Builder, Ports, Wire};

/// The bits of a ray on the stream or in memory.
const RAY_BITS: u32 = 384;

/// An address channel of an AXI4 master, for incrementing bursts of whole beats.
pub(super) struct Burst<'m> {
    pub(super) id: Wire<'m>,
    pub(super) address: Wire<'m>,
    pub(super) valid: Wire<'m>,
    pub(super) beats: u32,
    pub(super) data_bits: u32,
}

impl Burst<'_> {
    /// Makes its outputs, whose names start with `prefix`.
    pub(super) fn output(&self, prefix: &str) {
        let m = self.id.builder();
        let signals = [
            ("id", self.id),
            ("addr", self.address),
            ("len", m.constant(8, self.beats - 1)),
            ("size", m.constant(3, (self.data_bits / 8).ilog2())),
            ("burst", m.constant(2, 1_u8)),
            ("lock", m.flag(false)),
            ("cache", m.constant(4, 3_u8)),
            ("prot", m.zero(3)),
            ("valid", self.valid),
        ];
        for (name, wire) in signals {
            m.output(&format!("{prefix}{name}"), wire);
        }
    }
}

/// The inputs of a master's read channels, as pins of `m`.
pub(super) fn read_pins<'m>(m: &'m Builder, prefix: &str, id_bits: u32, data_bits: u32) -> Ports<'m> {
    m.pins(
        prefix,
        &[("arready", 1), ("rid", id_bits), ("rdata", data_bits), ("rresp", 2), ("rlast", 1), ("rvalid", 1)],
    )
}

pub(super) fn top(m: &Builder, config: &Config) {
    m.purpose(&format!(
        "A ray tracing unit behind AXI: {config}. docs/rtu.md describes its ports and registers."
    ));
    m.latency("that of the traversal and the cache, for each node that a ray visits.");
    m.use_axi_clocking();

    m.note("The host.");
    let read = m.feedback(&[("read_data", 32)]);
    let control = lite::pins(m);
    let host = m.instance(lite::MODULE, "host", lite::slave, &[control.starting(""), read.wires()].concat());
    host.export("s_axil_");

    m.note("The engine.");
    let fetched = m.feedback(&fetch::replies(config));
    let streamed = m.feedback(&[("query_valid", 1), ("query", Query::width(config)), ("answer_ready", 1)]);
    let moved = m.feedback(&[("dma_runs", 1), ("dma_errors", 3)]);
    let given = [host.select(&bus::SIGNALS), fetched.wires(), streamed.wires(), moved.wires()].concat();
    let engine = m.part("engine", &given, |m, inputs| engine::engine(m, inputs, config));
    read.drive(&engine);

    m.note("Its rays come from the stream, or by DMA.");
    let from_dma = m.feedback(&[("ray_valid", 1), ("ray", RAY_BITS), ("hit_ready", 1)]);
    let rays = m.pins("s_axis_ray_", &[("tdata", RAY_BITS), ("tvalid", 1), ("tlast", 1)]);
    let hits = m.pins("m_axis_hit_", &[("tready", 1)]);
    let answers = engine.select(&["query_ready", "answer_valid", "answer"]);
    let given =
        [rays.starting(""), hits.starting(""), answers, from_dma.wires(), moved.wires()[..1].to_vec()];
    let streams = m.part("streams", &given.concat(), |m, inputs| streams::streams(m, inputs, config));
    streamed.drive(&streams);
    streams.export("s_axis_");
    streams.export("m_axis_");

    m.note("Its nodes come through the cache.");
    fetched.drive(&fetch::cached(m, config, &engine, &[]));

    m.note("DMA has a master of its own.");
    let channel = Channel::of_hits(config);
    let reads = read_pins(m, channel.prefix, channel.id_bits, channel.data_bits);
    let writes = channel.pins(m);
    let settings = engine.starting("dma_");
    let casting = [engine.select(&["query_ready", "answer"]), streams.select(&["hit_valid"])].concat();
    let given = [reads.starting(""), writes.starting(""), settings, casting].concat();
    let dma = m.part("dma", &given, |m, inputs| dma::dma(m, inputs, config));
    dma.export("m_axi_");
    from_dma.drive(&dma);
    moved.drive(&dma);
    engine.export("irq");
}

/// Where the bit that asks for any hit lies in a ray, after its words and its tag.
const ANY_HIT_BIT: u32 = 32 * map::RAY_WORDS as u32 + map::TAG_BITS;
