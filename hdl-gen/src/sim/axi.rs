//! The unit behind AXI in Verilator, with a memory, a source of rays and a host around it.

use std::convert::Infallible;
use std::path::Path;

use kinray_core::ray::{Facet, Goal, Hierarchy, Hit, Node, Ray, Shapes, UnequalLengths};
use kinray_hal::rtu::map::{self, Fault, TAG_BITS};
use kinray_hal::rtu::{Bus, Counters, Rtu};
use zerocopy::IntoBytes;

use super::memory::Memory;
use super::{Model, Pin};
use crate::{Config, Error, Interface, Result};

/// More clocks without an answer than any ray within its step limit can take.
const TIMEOUT: u64 = 1 << 28;

/// A simulated unit behind AXI. As a [`Bus`] it is the AXI4-Lite port, so `kinray_hal`'s driver runs on it.
pub struct AxiUnit {
    model: Model,
    memory: Memory,
    /// Data, last, valid, ready.
    rays: [Pin; 4],
    hits: [Pin; 4],
    /// For each ray of the last cast, if hits are wide.
    facets: Option<Vec<Option<Facet>>>,
}

impl AxiUnit {
    /// The bus address of [`Self::memory_mut`]. What is outside that memory gets a decode error.
    pub const BASE: u64 = 0x1000_0000;

    /// Builds the unit, or loads an earlier build. Every clock goes to `waveform`, as VCD, if it is given.
    pub fn new(config: &Config, waveform: Option<&Path>) -> Result<Self> {
        let config = Config { interface: Interface::Axi, ..config.clone() };
        let mut model = Model::new(config.unit()?.sources(), waveform)?;
        let memory = Memory::new(&mut model, Self::BASE);
        let [rays, hits] = ["s_axis_ray_t", "m_axis_hit_t"]
            .map(|stream| model.pins(stream, ["data", "last", "valid", "ready"]));
        Ok(Self { model, memory, rays, hits, facets: config.wide_hits.then(Vec::new) })
    }

    /// Sets the clocks from an address to its first data: 30 at first.
    pub fn set_memory_latency(&mut self, clocks: u16) {
        self.memory.latency = clocks.into();
    }

    /// The memory: the nodes, and after them any rays and hits for DMA. A changed node needs an invalidation.
    pub fn memory_mut(&mut self) -> &mut Vec<Node> {
        &mut self.memory.lines
    }

    /// The level of `irq`.
    pub fn is_interrupting(&self) -> bool {
        self.model.is_high(self.model.pin("irq"))
    }

    /// If hits are wide: for each ray of the last [`Self::cast`], its place on the triangle that the unit found.
    pub fn facets(&self) -> Option<&[Option<Facet>]> {
        self.facets.as_deref()
    }

    /// Puts a scene in memory, points the unit at it, and waits for its cache to be empty.
    pub fn load(&mut self, scene: &Hierarchy) -> Result<()> {
        self.memory.lines = scene.flat_nodes().collect();
        let count = self.memory.lines.len() as u32;
        self.drive(|rtu| rtu.attach(Self::BASE, count))?;
        let mut state = [map::status::INVALIDATING];
        while state[0] & map::status::INVALIDATING != 0 {
            let Ok(()) = self.read(map::STATUS, &mut state);
        }
        Ok(())
    }

    fn drive<T>(
        &mut self,
        call: impl FnOnce(&mut Rtu<&mut Self>) -> std::result::Result<T, kinray_hal::rtu::Error<Infallible>>,
    ) -> Result<T> {
        Rtu::new(self)
            .and_then(|mut rtu| call(&mut rtu))
            .map_err(|error| Error::Simulation(error.to_string()))
    }

    /// Reads the unit's counters, and clears them.
    pub fn take_counters(&mut self) -> Result<Counters> {
        self.drive(|rtu| rtu.take_counters())
    }

    /// Streams rays through the unit, and finishes its candidates with `shapes`. Returns the clocks from
    /// the first ray in to the last hit out. If the unit gives up on rays, the error is of the first.
    pub fn cast(
        &mut self,
        scene: &Hierarchy,
        shapes: &impl Shapes,
        rays: &[Ray],
        goal: Goal,
        hits: &mut [Option<Hit>],
    ) -> Result<u64> {
        UnequalLengths::check(rays, hits)?;
        let start = self.memory.clock;
        let size = 1 << TAG_BITS;
        let mut facets = self.facets.as_ref().map(|_| vec![None; rays.len()]);
        for (first, (rays, hits)) in (0..).step_by(size).zip(rays.chunks(size).zip(hits.chunks_mut(size))) {
            hits.fill(None);
            let mut first_fault = None;
            self.stream(rays, goal, |[head, distance, id, primitive, u, v, side, _]| {
                let index = head as usize % size;
                let outcome = head >> TAG_BITS;
                let [distance, u, v] = [distance, u, v].map(f32::from_bits);
                let hit = if outcome == map::CANDIDATE {
                    let within = (primitive & map::PART != 0).then_some(id);
                    scene.finish(&rays[index], within, primitive & !map::PART, distance, shapes)
                } else {
                    (outcome == map::HIT).then_some(Hit::new(distance, id, primitive))
                };
                hits[index] = Hit::nearer(hits[index], hit);
                if let Some(facets) = facets.as_mut().filter(|_| outcome == map::HIT && hits[index] == hit) {
                    facets[first + index] = Some(Facet { u, v, is_front: side == 1 });
                }
                first_fault = first_fault.or(Fault::from_outcome(outcome).map(|fault| (index, fault)));
            })?;
            if let Some((index, fault)) = first_fault {
                return Err(Error::Ray { ray: first + index, fault });
            }
        }
        self.facets = facets;
        Ok(self.memory.clock - start)
    }

    /// Sends the rays as one packet, and takes answers until the one with TLAST.
    fn stream(&mut self, rays: &[Ray], goal: Goal, mut answer: impl FnMut([u32; 8])) -> Result<()> {
        let [ray, is_last_ray, offered, wanted] = self.rays;
        let [hit, is_last_hit, answered, listening] = self.hits;
        let mut sent = 0;
        let mut ended = 0;
        let mut last_answer = self.memory.clock;
        let mut is_closed = false;
        self.model.set(listening, true);
        while !is_closed && self.memory.clock - last_answer < TIMEOUT {
            self.model.set(offered, sent < rays.len());
            if let Some(next) = rays.get(sent) {
                self.model.write(ray, map::ray_beat(next, sent as u32, goal).as_bytes());
                self.model.set(is_last_ray, sent + 1 == rays.len());
            }
            let clock = self.memory.clock;
            self.memory.cycle(&mut self.model, |model| {
                sent += usize::from(model.is_high(offered) && model.is_high(wanted));
                if model.is_high(answered) {
                    let mut words = [0_u32; 8];
                    words.as_mut_bytes()[..model.read(hit).len()].copy_from_slice(model.read(hit));
                    ended += usize::from(words[0] >> TAG_BITS != map::CANDIDATE);
                    is_closed = model.is_high(is_last_hit);
                    last_answer = clock;
                    answer(words);
                }
            });
        }
        self.model.set(offered, false);
        if is_closed && ended == rays.len() {
            Ok(())
        } else {
            Err(Error::Simulation(format!("the unit stopped after {ended} of {} rays", rays.len())))
        }
    }

    /// Raises `ours` until the clock on which `theirs` is high, and returns the read data of that clock.
    fn handshake(&mut self, ours: &[&str], theirs: &str) -> u32 {
        let pin = |name: &str| self.model.pin(&format!("s_axil_{name}"));
        let ours: Vec<_> = ours.iter().map(|name| pin(name)).collect();
        let theirs = pin(theirs);
        let data = pin("rdata");
        ours.iter().for_each(|&pin| self.model.set(pin, true));
        let word = loop {
            let look = |model: &Model| model.is_high(theirs).then(|| model.get(data));
            if let Some(word) = self.memory.cycle(&mut self.model, look) {
                break word as u32;
            }
        };
        ours.iter().for_each(|&pin| self.model.set(pin, false));
        word
    }

    fn present(&mut self, name: &str, value: u32) {
        self.model.set(self.model.pin(name), value);
    }
}

impl Bus for AxiUnit {
    type Error = Infallible;

    fn read(&mut self, offset: u32, words: &mut [u32]) -> std::result::Result<(), Infallible> {
        for (word, offset) in words.iter_mut().zip((offset..).step_by(4)) {
            self.present("s_axil_araddr", offset);
            self.handshake(&["arvalid"], "arready");
            *word = self.handshake(&["rready"], "rvalid");
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, words: &[u32]) -> std::result::Result<(), Infallible> {
        for (&word, offset) in words.iter().zip((offset..).step_by(4)) {
            self.present("s_axil_awaddr", offset);
            self.present("s_axil_wdata", word);
            self.present("s_axil_wstrb", 15);
            self.handshake(&["awvalid", "wvalid"], "awready");
            self.handshake(&["bready"], "bvalid");
        }
        Ok(())
    }
}
