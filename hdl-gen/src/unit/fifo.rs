//! A queue in one memory, and the rule that every handshake keeps.

use crate::netlist::{Builder, Forward, Wire, index_bits};

/// The reading end of a queue.
#[derive(Clone, Copy)]
pub(crate) struct Queue<'m> {
    /// Whether `head` is an item.
    pub(crate) valid: Wire<'m>,
    pub(crate) head: Wire<'m>,
    /// The items that it holds, counting one that has not reached `head` yet.
    pub(crate) level: Wire<'m>,
    /// Drive this to take the head, if there is one.
    pub(crate) ready: Forward<'m>,
}

/// How fast items can leave a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rate {
    EveryClock,
    /// Its memory's address then comes straight from a register, which suits one that is wide.
    EveryOtherClock,
}

/// A queue of `depth` items, a power of two. The writer must know that there is room.
pub(crate) fn queue<'m>(name: &str, depth: u32, push: Wire<'m>, item: Wire<'m>) -> Queue<'m> {
    queue_at(Rate::EveryClock, name, depth, push, item)
}

pub(crate) fn queue_at<'m>(rate: Rate, name: &str, depth: u32, push: Wire<'m>, item: Wire<'m>) -> Queue<'m> {
    let m = item.builder();
    let width = item.width();
    let ready = m.forward(&format!("{name}_ready"), 1);
    let stage = push.stage().max(item.stage());
    let inputs = [("push", push.align(stage).now()), ("item", item.align(stage).now()), ("ready", *ready)];
    let fifo = m.instance(&module(rate, width, depth), name, |m| fifo(m, rate, width, depth), &inputs);
    Queue { valid: fifo.get("valid"), head: fifo.get("head"), level: fifo.get("level"), ready }
}

/// Whether an offer that was refused on the last clock still stands, unchanged.
pub(crate) fn offer_stands<'m>(name: &str, valid: Wire<'m>, ready: Wire<'m>, data: Wire<'m>) -> Wire<'m> {
    let refused = (valid & !ready).strobe().reg(&format!("{name}_was_refused"));
    !refused | (valid & data.equals(data.reg(&format!("{name}_before"))))
}

pub(crate) fn module(rate: Rate, width: u32, depth: u32) -> String {
    format!("kinray_{}fifo_{depth}x{width}", if rate == Rate::EveryClock { "" } else { "slow_" })
}

pub(crate) fn fifo(m: &Builder, rate: Rate, width: u32, depth: u32) {
    m.purpose("A queue. The item at its `head` leaves when `ready` is high.");
    let is_fast = rate == Rate::EveryClock;
    m.latency(&format!(
        "2 clocks from a push to the head, and {} from one head to the next.",
        if is_fast { 1 } else { 2 }
    ));
    let push = m.pin("push", 1);
    let item = m.pin("item", width);
    let ready = m.pin("ready", 1);
    let bits = index_bits(depth);
    let items = m.memory("items", width, depth);
    let pushed = m.register("pushed", bits + 1, 0_u8);
    let popped = m.register("popped", bits + 1, 0_u8);
    let level = m.register("held", bits + 1, 0_u8);
    let valid = m.register("has_head", 1, 0_u8);
    let pop = (*valid & ready).named("pop");

    items.write(push, pushed.low(bits), item);
    pushed.load(push, pushed.successor());
    level.tally(push, pop);
    m.note("The memory always reads the head, which counts once it has been there for a clock.");
    let next = pop.select(popped.successor(), *popped).named("next_head");
    popped.next(next);
    valid.next(pop.select(m.flag(is_fast).gate(level.above(1).any()), level.any()));
    let head = items.read("first", m.flag(is_fast).select(next, *popped).low(bits));
    m.outputs(&[("valid", *valid), ("head", head), ("level", *level)]);

    let full = level.literal(depth);
    m.assume("Nothing is pushed into a full queue.", !(push & level.equals(full)));
    m.assert(
        "The level is what went in less what came out.",
        level.equals(*pushed - *popped) & !full.below(*level),
    );
    m.assert("There is a head only if there is an item.", !*valid | level.any());
    m.assert(
        "An item shows after a clock.",
        *valid | !level.above(1).any() | m.flag(!is_fast).gate(pop.strobe().reg("has_popped")),
    );
    m.assert("The head stays until it is taken.", offer_stands("head", *valid, ready, head));
    m.assert("The head is the oldest item.", !*valid | head.equals(items.peek("oldest", popped.low(bits))));
    // The prover picks any one push, by its number, and follows its item.
    let watched = m.data_register("watched", bits + 1);
    let copy = m.data_register("copy", width);
    watched.next(*watched);
    copy.load(push & pushed.equals(*watched), item);
    let is_inside = (*watched - *popped).below(*level);
    let is_kept = items.peek("stored", watched.low(bits)).equals(*copy);
    m.assert("The nth item out is the nth item in.", !is_inside | is_kept);
}
