//! The AXI4-Lite slave, which drives the unit's bus.

use crate::netlist::{Builder, Ports, cat};
use crate::unit::bus::{self, READ_CLOCKS};
use crate::unit::fifo::offer_stands;

pub(crate) const MODULE: &str = "kinray_axi_lite";
const ADDRESS_BITS: u32 = 18;
const INPUTS: [(&str, u32); 9] = [
    ("awaddr", ADDRESS_BITS),
    ("awvalid", 1),
    ("wdata", 32),
    ("wstrb", 4),
    ("wvalid", 1),
    ("bready", 1),
    ("araddr", ADDRESS_BITS),
    ("arvalid", 1),
    ("rready", 1),
];

/// The slave's inputs, as pins of `m`.
pub(super) fn pins(m: &Builder) -> Ports<'_> {
    m.pins("s_axil_", &INPUTS)
}

pub(crate) fn slave(m: &Builder) {
    m.purpose(
        "An AXI4-Lite slave that does one thing at a time. A write of part of a word is refused with SLVERR. \
         No output depends on an input within a clock.",
    );
    m.latency(&format!(
        "2 clocks from a write to its response, and {} from a read to its data.",
        READ_CLOCKS + 2
    ));
    let axi = pins(m);
    let [awaddr, awvalid, wdata, wstrb, wvalid, bready, araddr, arvalid, rready] =
        INPUTS.map(|(name, _)| axi.get(&format!("s_axil_{name}")));
    let read_data = m.pin("read_data", 32);
    let writing = m.register("writing", 1, 0_u8);
    let bvalid = m.register("write_done", 1, 0_u8);
    let reading = m.register("reading", READ_CLOCKS + 1, 0_u8);
    let rvalid = m.register("read_done", 1, 0_u8);

    m.note("A read and a write that both wait take turns, since each is held back by its own response.");
    let is_idle = (!*writing & !reading.any()).named("is_idle");
    let starts_write = (is_idle & awvalid & wvalid & !*bvalid).named("starts_write");
    let starts_read = (is_idle & arvalid & !*rvalid & !starts_write).named("starts_read");
    writing.next(starts_write);
    reading.next(cat([starts_read, reading.low(READ_CLOCKS)]));
    bvalid.set_clear(*writing, bready);
    rvalid.set_clear(reading.high(1), rready);
    let address = starts_write.select(awaddr, araddr).above(2).sampled(is_idle).named("word");
    let is_partial = (!wstrb.all()).sampled(starts_write).named("is_partial");
    let rdata = read_data.sampled(reading.high(1)).named("read_word");
    m.outputs(&[
        ("s_axil_awready", *writing),
        ("s_axil_wready", *writing),
        ("s_axil_bresp", is_partial.scaled(1)),
        ("s_axil_bvalid", *bvalid),
        ("s_axil_arready", reading.bit(0)),
        ("s_axil_rdata", rdata),
        ("s_axil_rresp", m.zero(2)),
        ("s_axil_rvalid", *rvalid),
        ("address", address.zero_extend(bus::ADDRESS_BITS)),
        ("write", *writing & !is_partial),
        ("data", wdata.reg("written_word")),
    ]);

    m.assume("A write address stays until it is taken.", offer_stands("aw", awvalid, *writing, awaddr));
    m.assume("So does its data.", offer_stands("w", wvalid, *writing, cat([wdata, wstrb])));
    m.assume("So does a read address.", offer_stands("ar", arvalid, reading.bit(0), araddr));
    m.assert("A write response stays until it is taken.", offer_stands("b", *bvalid, bready, is_partial));
    m.assert("So does read data.", offer_stands("r", *rvalid, rready, rdata));
    m.assert("A write is taken whole, and only when offered.", !*writing | (awvalid & wvalid & !*bvalid));
    m.assert("A read is taken only when offered.", !reading.bit(0) | arvalid);
    m.assert("No read is under way while another waits to be taken.", !(reading.any() & *rvalid));
    m.assert(
        "The bus has one user.",
        !(*writing & reading.any()) & !(*reading & (*reading - reading.literal(1_u8))).any(),
    );
}
