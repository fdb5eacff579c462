//! Reading nodes over AXI4.

use kinray_hal::rtu::map::Fault;

use crate::Config;
use crate::netlist::{Builder, Ports, cat, pick};
use crate::node::NODE_BITS;
use crate::unit::axi::Burst;
use crate::unit::fifo::offer_stands;
use crate::unit::records::{Step, or_fault};

pub(crate) const MODULE: &str = "kinray_axi_reader";

/// The inputs of the AXI4 read channels, as pins of `m`.
pub(crate) fn pins<'m>(m: &'m Builder, config: &Config) -> Ports<'m> {
    crate::unit::axi::read_pins(m, "m_axi_", config.axi_id_bits, config.axi_data_bits)
}

pub(crate) fn reader(m: &Builder, config: &Config) {
    m.purpose(
        "Reads each step's node in one AXI4 burst under an ID of its own. Bursts may come back in any order, \
         and interleaved. While `is_damaged`, each counts as a bus error.",
    );
    m.latency("1 clock from a step to its address, and 1 from the last beat to `arrived`.");
    let id_bits = config.axi_id_bits;
    let data_bits = config.axi_data_bits;
    let ids = 1 << id_bits;
    let beats = NODE_BITS / data_bits;
    let axi = pins(m, config);
    let [arready, rid, rdata, rresp, rlast, rvalid] =
        ["arready", "rid", "rdata", "rresp", "rlast", "rvalid"].map(|name| axi.get(&format!("m_axi_{name}")));
    let is_damaged = m.pin("is_damaged", 1);
    let valid = m.pin("valid", 1);
    let step = m.pin("step", Step::width(config));
    let base = m.pin("base", 64);
    let room = m.pin("room", 1);
    let steps = m.memory("steps", Step::width(config), ids);

    m.note("IDs are used in turn, each when its last burst is back.");
    let in_use = m.register("in_use", ids, 0_u8);
    let next_id = m.register("next_id", id_bits, 0_u8);
    let arvalid = m.register("asking", 1, 0_u8);
    let ready = (!pick(*next_id, in_use.chunks(1)) & (!*arvalid | arready)).named("can_ask");
    let asks = (valid & ready).named("asks");
    next_id.load(asks, next_id.successor());
    arvalid.set_clear(asks, arready);
    steps.write(asks, *next_id, step);
    let lines = base.bits(6..config.axi_address_bits).plus(Step::unpack(config, step).address);
    let araddr = lines.sampled(asks).named("line").scaled(6);
    let arid = next_id.sampled(asks).named("id");
    m.output("ready", ready);
    Burst { id: arid, address: araddr, valid: *arvalid, beats, data_bits }.output("m_axi_ar");
    m.output("m_axi_rready", room);

    m.note("Each ID shifts its beats, and their error flags, into a word of its own.");
    let got = (rvalid & room).strobe().reg("got_beat");
    let id = rid.reg("beat_id");
    let mut gathered = cat([rdata, rresp.bit(1) | is_damaged]).reg("beat");
    if beats > 1 {
        let partial = m.memory("partial", (beats - 1) * (data_bits + 1), ids);
        gathered = cat([partial.peek("earlier", id), gathered]).named("gathered");
        partial.write(got, id, gathered.above(data_bits + 1));
    }
    let pieces = gathered.chunks(data_bits + 1);
    let failed = cat(pieces.iter().map(|piece| piece.high(1))).any();
    let arrived = m.register("is_whole", 1, 0_u8);
    let is_awaited = (pick(rid, in_use.chunks(1)) & !(*arrived & rid.equals(id))).named("is_awaited");
    arrived.next(rvalid & room & rlast & is_awaited);
    let arrived = *arrived;
    in_use.next((*in_use | next_id.one_hot(asks)) & !id.one_hot(arrived));
    let step = Step::unpack(config, steps.peek("asker", id));
    m.output("arrived", arrived);
    m.output("node", cat(pieces.iter().map(|piece| piece.low(data_bits))));
    m.output("read_step", Step { fault: or_fault(step.fault, failed, Fault::Bus), ..step }.pack(config));

    m.assert(
        "An address stays until it is taken.",
        offer_stands("ar", *arvalid, arready, cat([araddr, arid])),
    );
    m.assume("No burst comes back before its address is taken.", !(got & *arvalid & id.equals(arid)));
    m.assert("Only a burst that was asked for arrives.", !arrived | (got & pick(id, in_use.chunks(1))));
    m.assert("The ID on offer is marked as in use.", !*arvalid | pick(arid, in_use.chunks(1)));
    m.assert("No ID is in use twice.", !asks | !(next_id.one_hot(asks) & *in_use).any());
}
