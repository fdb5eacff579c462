//! Cheap delays for a pipeline that takes an item only every few clocks.
//!
//! Such a pipeline's wires mean nothing between items. So a register can hold a value for all of
//! those clocks, and a long delay is a queue with a place for each item, not for each clock.
//! A value that lasts, because it comes from such registers alone, needs no delay while it does.

use std::collections::HashMap;
use std::ops::Range;

use super::{Builder, NetId, Op, Wire, index_bits};

/// A delay that would take more registers than this in a row is a queue, unless it is narrow.
const MOST_HOLDS: u32 = 3;
const QUEUE_WIDTH: u32 = 8;

#[derive(Default)]
pub(super) struct Pace {
    /// High in stage 0 with each item.
    start: NetId,
    /// The least clocks from one item to the next.
    clocks: u32,
    /// By stage and width, the count of the items that have passed.
    counters: HashMap<(u32, u32), NetId>,
    /// By source and clocks, the queues that have been built.
    queues: HashMap<(NetId, u32), NetId>,
    /// The clocks, from its stage on, for which a net is known to keep its item's value.
    lasting: HashMap<NetId, u32>,
}

impl Builder {
    /// Declares that staged wires matter only when `start`, a strobe of stage 0, has reached their stage,
    /// and that it is high at most once in `clocks`.
    pub(crate) fn pace(&self, start: Wire<'_>, clocks: u32) {
        let pace = Pace { start: start.id(), clocks, ..Pace::default() };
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

    /// The clocks, from its stage on, for which the wire keeps its item's value.
    fn lasts(&mut self, wire: Wire<'_>) -> u32 {
        if let Some(&known) = self.lasting.get(&wire.id()) {
            return known;
        }
        let sources = match wire.net(|net| net.op.clone()) {
            Op::Constant(_) => Vec::new(),
            _ if wire.stage().is_none() => return 1,
            Op::Unary("", _) => return 1,
            Op::Unary(_, source) | Op::Repeat(source) | Op::Slice { source, .. } => vec![source],
            Op::Register { next: Some(source), enable: None, reset: None, .. } => vec![source],
            Op::Binary(_, a, b) | Op::Product { factors: [a, b], .. } => vec![a, b],
            Op::Select { condition, then, otherwise } => vec![condition, then, otherwise],
            Op::Concat(parts) => parts,
            _ => return 1,
        };
        let least = sources.into_iter().map(|id| self.lasts(Wire::new(wire.builder(), id))).min();
        *self.lasting.entry(wire.id()).or_insert(least.unwrap_or(self.clocks))
    }

    /// The wire's value `clocks` after its `stage`, from a queue.
    fn queued<'m>(&mut self, wire: Wire<'m>, name: &str, stage: u32, clocks: u32) -> Wire<'m> {
        let m = wire.builder();
        if let Some(&known) = self.queues.get(&(wire.id(), clocks)) {
            return Wire::new(m, known);
        }
        let bits = index_bits(clocks.div_ceil(self.clocks) + 1).max(4);
        let queue = m.memory(&format!("{name}_queue"), wire.width(), 1 << bits);
        queue.write(self.passing(m, stage), self.counter(m, stage, bits), wire.now());
        let head = queue.read(&format!("{name}_d{clocks}"), self.counter(m, stage + clocks - 1, bits));
        self.queues.insert((wire.id(), clocks), head.id());
        head
    }

    /// Registers that have the value of a wire of `stage` in all of `stages`, and the last stage in which they do.
    fn during<'m>(&mut self, wire: Wire<'m>, stage: u32, stages: Range<u32>) -> (Wire<'m>, u32) {
        let name = wire.label().unwrap_or_else(|| "value".to_owned());
        let mut held = wire.now();
        let mut last = stage + self.lasts(wire) - 1;
        if stages.start > last + MOST_HOLDS * self.clocks && wire.width() >= QUEUE_WIDTH {
            last = stages.start - u32::from(stages.len() > 1);
            held = self.queued(wire, &name, stage, last - stage);
        }
        while last + 1 < stages.end || !held.is_registered() {
            assert!(stages.start > stage, "{name} does not last for stages {stages:?}");
            let taken = last.min(stages.start - 1);
            held = held.sampled(self.passing(wire.builder(), taken)).named(&format!("{name}_held"));
            last = taken + self.clocks;
        }
        (held, last)
    }
}

impl Wire<'_> {
    /// What `build` makes of the pace and the wire's stage, if the wire is data of a paced pipeline.
    fn paced<T>(self, build: impl FnOnce(&mut Pace, u32) -> T) -> Option<T> {
        let m = self.builder();
        if self.is_strobe() {
            return None;
        }
        let stage = self.stage()?;
        let mut pace = m.pace.take()?;
        let built = build(&mut pace, stage);
        m.pace.replace(Some(pace));
        Some(built)
    }

    /// Whether no logic stands between it and registers, so that a later stage has a whole clock to use it.
    fn is_registered(self) -> bool {
        let is_registered = |id| Wire::new(self.builder(), id).is_registered();
        match self.net(|net| net.op.clone()) {
            Op::Unary("", source) | Op::Repeat(source) | Op::Slice { source, .. } => is_registered(source),
            Op::Concat(parts) => parts.into_iter().all(is_registered),
            Op::Constant(_) | Op::Input | Op::Register { .. } | Op::Read { clocked: true, .. } => true,
            _ => false,
        }
    }

    /// Declares that the wire keeps its item's value for `clocks` from its stage on.
    pub(crate) fn lasting(self, clocks: u32) -> Self {
        self.paced(|pace, _| pace.lasting.insert(self.id(), clocks));
        self
    }

    /// The first stage for which [`Self::during`] can give the wire for `clocks`.
    pub(crate) fn steady_from(self, clocks: u32) -> Option<u32> {
        self.paced(|pace, stage| stage + u32::from(!self.is_registered() || pace.lasts(self) < clocks))
    }

    /// A signal with no stage that has the wire's value in all of `stages`, which are no more than the pace.
    pub(crate) fn during(self, stages: Range<u32>) -> Self {
        self.paced(|pace, stage| pace.during(self, stage, stages).0).unwrap_or(self)
    }

    /// The wire at a later `stage`, from which it lasts until another item could come.
    pub(crate) fn kept(self, stage: u32) -> Self {
        let kept =
            self.paced(|pace, from| (pace.during(self, from, stage..stage + pace.clocks).0, pace.clocks));
        kept.map_or_else(
            || self.align(Some(stage)),
            |(kept, clocks)| kept.retimed(Some(stage)).lasting(clocks),
        )
    }

    /// The wire `clocks` later, if its module is paced and the wire is data of its pipeline.
    pub(super) fn held(self, clocks: u32) -> Option<Self> {
        let then = self.stage()? + clocks;
        let (held, last) = self.paced(|pace, stage| pace.during(self, stage, then..then + 1))?;
        Some(held.retimed(Some(then)).lasting(last + 1 - then))
    }
}
