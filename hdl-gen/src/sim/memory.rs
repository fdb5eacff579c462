//! A memory on a simulated unit's AXI4 masters.

use std::collections::VecDeque;
use std::ops::Range;

use kinray_core::ray::Node;
use zerocopy::IntoBytes;

use super::{Model, Pin};

/// AXI's responses.
const OKAY: u8 = 0;
const DECERR: u8 = 3;

/// Bursts that have been asked for, oldest first.
struct Requests {
    /// ID, address, length, size, valid, ready.
    pins: [Pin; 6],
    bursts: VecDeque<Burst>,
}

struct Burst {
    id: u64,
    due: u64,
    /// The bytes still to go, as offsets from the memory's start.
    bytes: Range<usize>,
    beat: usize,
}

impl Burst {
    fn next_beat(&self) -> Range<usize> {
        self.bytes.start..self.bytes.start + self.beat
    }
}

impl Requests {
    fn find(model: &mut Model, prefix: &str) -> Option<Self> {
        model.find(&format!("{prefix}valid"))?;
        let pins = model.pins(prefix, ["id", "addr", "len", "size", "valid", "ready"]);
        model.set(pins[5], true);
        Some(Self { pins, bursts: VecDeque::new() })
    }

    fn take(&mut self, model: &Model, base: u64, due: u64) {
        let [id, address, length, size, valid, _] = self.pins;
        if model.is_high(valid) {
            let start = (model.get(address).wrapping_sub(base) % (1 << 48)) as usize;
            let beat = 1 << model.get(size);
            let bytes = start..start + beat * (model.get(length) as usize + 1);
            self.bursts.push_back(Burst { id: model.get(id), due, bytes, beat });
        }
    }

    /// The oldest burst has moved a beat. Returns its ID if that was its last.
    fn advance(&mut self) -> Option<u64> {
        let burst = self.bursts.front_mut()?;
        burst.bytes.start += burst.beat;
        self.bursts.pop_front_if(|burst| burst.bytes.is_empty()).map(|burst| burst.id)
    }
}

struct Reads {
    requests: Requests,
    /// ID, data, response, last, valid, ready.
    r: [Pin; 6],
}

struct Writes {
    requests: Requests,
    /// Data, strobes, valid, ready.
    w: [Pin; 4],
    /// ID, response, valid. A unit is always ready for it.
    b: [Pin; 3],
    response: Option<(u64, u8)>,
}

/// Serves each master's bursts in order. What is outside it gets a decode error.
pub(super) struct Memory {
    pub(super) lines: Vec<Node>,
    /// The clocks from an address to its first data.
    pub(super) latency: u64,
    pub(super) clock: u64,
    base: u64,
    reads: Vec<Reads>,
    writes: Vec<Writes>,
}

impl Memory {
    /// A memory from `base` on, for whichever masters the model has.
    pub(super) fn new(model: &mut Model, base: u64) -> Self {
        let mut memory = Self { lines: vec![], latency: 30, clock: 0, base, reads: vec![], writes: vec![] };
        for master in ["m_axi_", "m_axi_dma_"] {
            if let Some(requests) = Requests::find(model, &format!("{master}ar")) {
                let r = model.pins(master, ["rid", "rdata", "rresp", "rlast", "rvalid", "rready"]);
                memory.reads.push(Reads { requests, r });
            }
            if let Some(requests) = Requests::find(model, &format!("{master}aw")) {
                let w = model.pins(master, ["wdata", "wstrb", "wvalid", "wready"]);
                let b = model.pins(master, ["bid", "bresp", "bvalid"]);
                memory.writes.push(Writes { requests, w, b, response: None });
            }
        }
        memory
    }

    /// One clock of the model, with the memory's part in it. `look` sees the ports just before the edge.
    pub(super) fn cycle<T>(&mut self, model: &mut Model, look: impl FnOnce(&Model) -> T) -> T {
        self.present(model);
        model.settle();
        self.observe(model);
        let seen = look(model);
        model.edge();
        self.clock += 1;
        seen
    }

    fn present(&mut self, model: &mut Model) {
        for Reads { requests, r: [id, data, response, last, valid, _] } in &self.reads {
            let burst = requests.bursts.front().filter(|burst| burst.due <= self.clock);
            model.set(*valid, burst.is_some());
            if let Some(burst) = burst {
                let bytes = self.lines.as_bytes().get(burst.next_beat());
                model.set(*id, burst.id);
                model.write(*data, bytes.unwrap_or_default());
                model.set(*response, if bytes.is_some() { OKAY } else { DECERR });
                model.set(*last, burst.bytes.len() == burst.beat);
            }
        }
        for Writes { requests, w: [.., ready], b: [id, code, valid], response } in &mut self.writes {
            model.set(*ready, !requests.bursts.is_empty());
            model.set(*valid, response.is_some());
            if let Some((burst, outcome)) = response.take() {
                model.set(*id, burst);
                model.set(*code, outcome);
            }
        }
    }

    fn observe(&mut self, model: &Model) {
        for Reads { requests, r: [.., valid, ready] } in &mut self.reads {
            if model.is_high(*valid) && model.is_high(*ready) {
                requests.advance();
            }
            requests.take(model, self.base, self.clock + self.latency);
        }
        for Writes { requests, w: [data, strobes, valid, _], response, .. } in &mut self.writes {
            if let Some(burst) = requests.bursts.front().filter(|_| model.is_high(*valid)) {
                let bytes = self.lines.as_mut_bytes().get_mut(burst.next_beat());
                let outcome = if bytes.is_some() { OKAY } else { DECERR };
                let lanes = bytes.into_iter().flatten().zip(model.read(*data)).enumerate();
                let chosen = lanes.filter(|(lane, _)| model.get(*strobes) >> lane & 1 != 0);
                chosen.for_each(|(_, (byte, new))| *byte = *new);
                *response = requests.advance().map(|id| (id, outcome));
            }
            requests.take(model, self.base, self.clock);
        }
    }
}
