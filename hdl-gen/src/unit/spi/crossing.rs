//! The one place where two clocks meet.

use crate::netlist::{Builder, Domain, Wire, cat};

pub(crate) const MODULE: &str = "kinray_crossing";

/// A bit from the other clock, after one register and after two.
fn synchronized<'m>(domain: Domain<'m>, name: &str, bit: Wire<'m>) -> [Wire<'m>; 2] {
    let first = domain.register(&format!("{name}_meta"), 1, 0_u8);
    let second = domain.register(&format!("{name}_sync"), 1, 0_u8);
    first.next(bit);
    second.next(*first);
    [*first, *second]
}

pub(crate) fn crossing(m: &Builder, call_bits: u32, reply_bits: u32) {
    m.purpose(
        "Carries a call from `caller_clock` to `clk`, and its reply back. One bit crosses each way, through two \
         registers, and it changes once for each call. The message and the reply stay still while they are read.",
    );
    m.latency(
        "2 or 3 clocks to `is_called`. From `answers`, 2 clocks and then 2 of the caller's to `is_ready`.",
    );
    let reset = m.pin("resetting", 1);
    let caller = Domain { clock: m.pin("caller_clock", 1), reset };
    let callee = Domain { clock: m.clock(), reset };

    m.note("The caller's side.");
    let returned = callee.register("returned", 1, 0_u8);
    let called = caller.register("called", 1, 0_u8);
    let [returned_meta, returned_sync] = synchronized(caller, "returned", *returned);
    let is_ready = returned_sync.equals(*called).named("can_call");
    let calls = (m.pin("calls", 1) & is_ready).named("makes_call");
    called.load(calls, !*called);
    let message = caller.sampled("held_call", calls, m.pin("call", call_bits));

    m.note("The other side. A reply is in place a whole clock before the caller can learn of it.");
    let answered = callee.register("answered", 1, 0_u8);
    let [called_meta, called_sync] = synchronized(callee, "called", *called);
    let is_called = (called_sync ^ *answered).named("has_call");
    let answers = (m.pin("answers", 1) & is_called).named("makes_reply");
    let reply = callee.register("held_reply", reply_bits, 0_u8);
    answered.load(answers, !*answered);
    returned.next(*answered);
    reply.load(answers, m.pin("answer", reply_bits));
    m.outputs(&[("is_ready", is_ready), ("reply", *reply), ("is_called", is_called), ("message", message)]);

    let claim = |claim: &str, holds| m.assert_outside(reset, claim, holds);
    let ring = cat([*called, called_meta, called_sync, *answered, *returned, returned_meta, returned_sync]);
    let changes = (ring.low(6) ^ ring.above(1)).named("changes");
    claim("One change at most is on its way round.", !(changes & changes.predecessor()).any());
    claim("The message cannot change while it may be read.", !(is_ready & (called_meta ^ *answered)));
    claim(
        "Nor can the reply, from when the caller's first register knows.",
        !(returned_meta.equals(*called) & is_called),
    );
    let made = caller.register("calls_made", 2, 0_u8);
    let met = callee.register("calls_met", 2, 0_u8);
    made.load(calls, made.successor());
    met.load(answers, met.successor());
    claim("Each call is answered once.", made.equals(met.plus(*called ^ *answered)));
}
