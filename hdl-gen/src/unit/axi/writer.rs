//! Writing over AXI4.

use super::Burst;
use crate::Config;
use crate::netlist::{Builder, Ports, index_bits};
use crate::unit::fifo::offer_stands;

pub(crate) const MODULE: &str = "kinray_axi_writer";
/// The bits of the count of writes that have had no response.
const PENDING_BITS: u32 = 4;

/// The write channels of a master.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    pub(crate) prefix: &'static str,
    pub(crate) id_bits: u32,
    pub(crate) address_bits: u32,
    pub(crate) data_bits: u32,
}

impl Channel {
    pub(crate) fn of_nodes(config: &Config) -> Self {
        let address_bits = config.axi_address_bits;
        Self { prefix: "m_axi_", id_bits: config.axi_id_bits, address_bits, data_bits: config.axi_data_bits }
    }

    pub(crate) fn of_hits(config: &Config) -> Self {
        Self {
            prefix: "m_axi_dma_",
            id_bits: 1,
            address_bits: config.axi_address_bits,
            data_bits: config.dma_bits(),
        }
    }

    /// Their inputs, as pins of `m`.
    pub(crate) fn pins(self, m: &Builder) -> Ports<'_> {
        m.pins(
            self.prefix,
            &[("awready", 1), ("wready", 1), ("bid", self.id_bits), ("bresp", 2), ("bvalid", 1)],
        )
    }
}

pub(crate) fn writer(m: &Builder, channel: Channel, beats: u32) {
    m.purpose("Writes each block in one AXI4 burst. Up to 15 may wait for their responses.");
    m.latency("1 clock from a block to its address and its first beat.");
    let Channel { prefix, id_bits, address_bits, data_bits } = channel;
    let axi = channel.pins(m);
    let [awready, wready, bresp, bvalid] =
        ["awready", "wready", "bresp", "bvalid"].map(|name| axi.get(&format!("{prefix}{name}")));
    let valid = m.pin("valid", 1);
    let address = m.pin("address", address_bits);
    let block = m.pin("block", beats * data_bits);
    let strobes = m.pin("strobes", data_bits / 8);

    m.note("A block is taken when the one before has left.");
    let asking = m.register("asking", 1, 0_u8);
    let unsent = m.register("unsent", index_bits(beats + 1), 0_u8);
    let pending = m.register("pending", PENDING_BITS, 0_u8);
    let sending = unsent.any().named("sending");
    let ready = (!*asking & !sending & !pending.all()).named("can_take");
    let takes = (valid & ready).named("takes");
    let sends = (sending & wready).named("sends");
    let responds = (pending.any() & bvalid).named("responds");
    asking.set_clear(takes, *asking & awready);
    unsent.cases(&[(takes, unsent.literal(beats)), (sends, unsent.predecessor())]);
    pending.tally(takes, responds);
    let kept = m.data_register("kept", block.width());
    if beats == 1 {
        kept.load(takes, block);
    } else {
        kept.cases(&[(takes, block), (sends, kept.above(data_bits).zero_extend(block.width()))]);
    }
    let address = address.sampled(takes).named("place");
    let data =
        [("wdata", kept.low(data_bits)), ("wstrb", strobes.sampled(takes)), ("wlast", unsent.is(1_u8))];
    Burst { id: m.zero(id_bits), address, valid: *asking, beats, data_bits }.output(&format!("{prefix}aw"));
    for (name, wire) in data.into_iter().chain([("wvalid", sending), ("bready", m.flag(true))]) {
        m.output(&format!("{prefix}{name}"), wire);
    }
    m.outputs(&[("ready", ready), ("is_busy", pending.any()), ("fails", responds & bresp.bit(1))]);

    m.assert("An address stays until it is taken.", offer_stands("aw", *asking, awready, address));
    let beat = crate::netlist::cat(data.map(|(_, wire)| wire));
    m.assert("So does a beat.", offer_stands("w", sending, wready, beat));
}
