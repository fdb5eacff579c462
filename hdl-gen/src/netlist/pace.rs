//! Cheap delays for a pipeline that takes an item only every few clocks.
//!
//! Such a pipeline's wires mean nothing between items. So a register can hold a value for all of
//! those clocks, and a long delay is a queue with a place for each item, not for each clock.

use std::collections::HashMap;

use super::{Builder, NetId, Wire, index_bits};

/// A delay that would take more registers than this in a row is a queue, unless it is narrow.
const MOST_HOLDS: u32 = 3;
const QUEUE_WIDTH: u32 = 8;

pub(super) struct Pace {
    /// High in stage 0 with each item.
    start: NetId,
    /// The least clocks from one item to the next.
    clocks: u32,
    /// By stage and width, the count of the items that have passed.
    counters: HashMap<(u32, u32), NetId>,
    /// By source and clocks, the queues that have been built.
    queues: HashMap<(NetId, u32), NetId>,
}

impl Builder {
    /// Declares that staged wires matter only when `start`, a strobe of stage 0, has reached their stage,
    /// and that it is high at most once in `clocks`.
    pub(crate) fn pace(&self, start: Wire<'_>, clocks: u32) {
        let pace = Pace { start: start.id(), clocks, counters: HashMap::new(), queues: HashMap::new() };
        self.pace.replace((clocks > 1).then_some(pace));
    }

    /// Builds a part whose wires matter on every clock.
    pub(crate) fn unpaced<T>(&self, build: impl FnOnce() -> T) -> T {
        let pace = self.pace.take();
        let part = build();
        self.pace.replace(pace);
        part
    }
}

impl Pace {
    fn passing<'m>(&self, m: &'m Builder, stage: u32) -> Wire<'m> {
        Wire::new(m, self.start).delay(stage).now()
    }

    fn counter<'m>(&mut self, m: &'m Builder, stage: u32, bits: u32) -> Wire<'m> {
        let passing = self.passing(m, stage);
        let count = self.counters.entry((stage, bits)).or_insert_with(|| {
            let count = m.register(&format!("past_stage{stage}"), bits, 0_u8);
            count.load(passing, count.successor());
            count.id()
        });
        Wire::new(m, *count)
    }

    fn delay<'m>(&mut self, wire: Wire<'m>, stage: u32, clocks: u32) -> Wire<'m> {
        let (m, holds) = (wire.builder(), clocks.div_ceil(self.clocks));
        let name = wire.net(|net| net.name.clone()).unwrap_or_else(|| "value".to_owned());
        if holds <= MOST_HOLDS || wire.width() < QUEUE_WIDTH {
            let hold = |held: Wire<'m>, index: u32| {
                held.sampled(self.passing(m, stage + index * self.clocks)).named(&format!("{name}_held"))
            };
            return (0..holds).fold(wire.now(), hold);
        }
        if let Some(&known) = self.queues.get(&(wire.id(), clocks)) {
            return Wire::new(m, known);
        }
        let bits = index_bits(holds + 1).max(4);
        let queue = m.memory(&format!("{name}_queue"), wire.width(), 1 << bits);
        queue.write(self.passing(m, stage), self.counter(m, stage, bits), wire.now());
        let head = queue.read(&format!("{name}_d{clocks}"), self.counter(m, stage + clocks - 1, bits));
        self.queues.insert((wire.id(), clocks), head.id());
        head
    }
}

impl Wire<'_> {
    /// The wire `clocks` later, if its module is paced and the wire is data of its pipeline.
    pub(super) fn held(self, clocks: u32) -> Option<Self> {
        let (m, stage) = (self.builder(), self.stage().filter(|_| !self.is_strobe())?);
        let mut pace = m.pace.take()?;
        let held = pace.delay(self, stage, clocks).retimed(Some(stage + clocks));
        m.pace.replace(Some(pace));
        Some(held)
    }
}
