//! Prints a module as Verilog-2005, in the order in which its nets were made.
//!
//! Every operator has operands of the width that Verilog would give them anyway, so no expression
//! depends on its context. Nets that reach no output are left out, and those that only a formal
//! property needs go under `ifdef FORMAL`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Module, NetId, Op};

pub(super) type Modules = BTreeMap<String, Module>;

/// Which of the two timing ports a module has.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    clock: bool,
    reset: bool,
}

/// The [`Timing`] of each module, by name.
pub(super) type Clocking = BTreeMap<String, Timing>;

/// A delay this long and wide is a ring buffer, which is smaller and simulates faster than a chain.
const RING_CLOCKS: u32 = 6;
const RING_WIDTH: u32 = 8;
/// LUT RAM that is deeper than this costs more than two rings in a row.
const LONGEST_RING: u32 = 32;
/// An expression longer than this gets a wire of its own.
const INLINE_LENGTH: usize = 48;
/// Verilog and SystemVerilog keywords that a generator might choose as a name, and our own nets.
const RESERVED: &str = "clk rst ring_at unused_bits begin end edge bit byte cell event final inside input \
    output instance local logic small large medium signed table time type wait wire reg ref before cross \
    first_match dist force matches new null priority release return static tagged union unique use var \
    with within expect cover assert bind break config design default do enum export import int join \
    library packed primitive program property pure rand real repeat sequence solve string struct super task this void \
    class context soft strong weak";

pub(super) fn operands(module: &Module, id: NetId) -> Vec<NetId> {
    match &module.nets[id].op {
        Op::Input | Op::Clock | Op::Reset | Op::Constant(_) => vec![],
        &(Op::Unary(_, source)
        | Op::Repeat(source)
        | Op::Slice { source, .. }
        | Op::Delay { source, .. }) => {
            vec![source]
        }
        &(Op::Binary(_, a, b) | Op::Product { factors: [a, b], .. }) => vec![a, b],
        &Op::Select { condition, then, otherwise } => vec![condition, then, otherwise],
        Op::Concat(parts) => parts.clone(),
        Op::Register { next, enable, reset, domain } => {
            let timing = domain.iter().flat_map(|domain| &domain[..1 + usize::from(reset.is_some())]);
            next.iter().chain(enable).chain(timing).copied().collect()
        }
        Op::Forward(driver) => driver.iter().copied().collect(),
        &Op::Read { memory, address, .. } => {
            module.memories[memory].write.into_iter().flatten().chain([address]).collect()
        }
        &Op::Output { instance } => module.children[instance].nets.clone(),
    }
}

/// The nets that `roots` depend on.
fn reach(module: &Module, mut roots: Vec<NetId>) -> BTreeSet<NetId> {
    let mut seen = BTreeSet::new();
    while let Some(id) = roots.pop() {
        if seen.insert(id) {
            roots.extend(operands(module, id));
        }
    }
    seen
}

fn port_nets(module: &Module) -> Vec<NetId> {
    module.ports.iter().map(|port| port.net).collect()
}

/// For each delayed net, the lengths at which its line is tapped.
fn taps(module: &Module, nets: &BTreeSet<NetId>) -> BTreeMap<NetId, BTreeSet<u32>> {
    let mut taps = BTreeMap::<_, BTreeSet<_>>::new();
    for &id in nets {
        if let Op::Delay { source, clocks } = module.nets[id].op {
            let rests = (LONGEST_RING..clocks).step_by(LONGEST_RING as usize);
            taps.entry(source).or_default().extend(rests.chain([clocks]));
        }
    }
    taps
}

fn stretches(taps: &BTreeSet<u32>) -> impl Iterator<Item = (u32, u32)> {
    [0].into_iter().chain(taps.iter().copied()).zip(taps.iter().copied())
}

fn is_ring(module: &Module, source: NetId, clocks: u32) -> bool {
    clocks >= RING_CLOCKS && module.nets[source].width >= RING_WIDTH && !module.nets[source].strobe
}

/// The width of the pointer that the module's ring buffers share, if it has any.
fn ring_bits(module: &Module, taps: &BTreeMap<NetId, BTreeSet<u32>>) -> Option<u32> {
    let all = taps.iter().flat_map(|(&source, taps)| stretches(taps).map(move |(a, b)| (source, b - a)));
    all.filter(|&(source, clocks)| is_ring(module, source, clocks))
        .map(|(_, clocks)| super::index_bits(clocks))
        .max()
}

pub(super) fn clocking(modules: &Modules) -> Clocking {
    fn of(module: &Module, modules: &Modules, found: &mut Clocking) -> Timing {
        if let Some(&known) = found.get(&module.name) {
            return known;
        }
        let live = reach(module, port_nets(module));
        let mut clock = false;
        let mut reset = ring_bits(module, &taps(module, &live)).is_some();
        for net in live.iter().map(|&id| &module.nets[id]) {
            let needs = match net.op {
                Op::Reset => Timing { clock: false, reset: true },
                Op::Clock => Timing { clock: true, reset: false },
                Op::Register { reset, domain: None, .. } => Timing { clock: true, reset: reset.is_some() },
                Op::Delay { source, .. } => Timing { clock: true, reset: module.nets[source].strobe },
                Op::Read { .. } => Timing { clock: true, reset: false },
                Op::Output { instance } => of(&modules[&module.children[instance].module], modules, found),
                _ => continue,
            };
            clock |= needs.clock;
            reset |= needs.reset;
        }
        let timing = Timing { clock, reset };
        found.insert(module.name.clone(), timing);
        timing
    }
    let mut found = Clocking::new();
    for module in modules.values() {
        of(module, modules, &mut found);
    }
    found
}

fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

fn literal(width: u32, value: u128) -> String {
    match value {
        _ if width == 1 => format!("1'b{value}"),
        0..256 => format!("{width}'d{value}"),
        _ => format!("{width}'h{value:x}"),
    }
}

fn part(name: &str, low: u32, width: u32) -> String {
    if width == 1 { format!("{name}[{low}]") } else { format!("{name}[{}:{low}]", low + width - 1) }
}

/// Breaks a long statement at its spaces.
fn wrap(statement: &str, first: &str, rest: &str) -> String {
    let mut lines = vec![first.to_owned()];
    for (index, word) in statement.split(' ').enumerate() {
        match lines.last_mut() {
            Some(line) if index == 0 => *line += word,
            Some(line) if line.len() + word.len() < 110 => *line += &format!(" {word}"),
            _ => lines.push(format!("{rest}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

struct Printer<'a> {
    module: &'a Module,
    modules: &'a Modules,
    clocking: &'a Clocking,
    /// What stands for each net where it is used: its name, or its expression.
    text: Vec<String>,
    declared: Vec<bool>,
    memories: Vec<String>,
    taken: HashSet<String>,
    out: String,
}

impl Printer<'_> {
    fn line(&mut self, statement: &str) {
        self.out += &wrap(statement, "  ", "      ");
    }

    fn comment(&mut self, text: &str) {
        self.out += &format!("\n{}", wrap(text, "  // ", "  // "));
    }

    fn unique(&mut self, wanted: &str) -> String {
        let numbered = (1..).map(|count| format!("{wanted}_{count}"));
        let mut names = [wanted.to_owned()].into_iter().chain(numbered);
        names.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    /// A net as an operand.
    fn term(&self, id: NetId) -> String {
        let compound = match self.module.nets[id].op {
            Op::Unary("", source) if !self.declared[id] => return self.term(source),
            Op::Unary(..) | Op::Binary(..) | Op::Select { .. } => !self.declared[id],
            _ => false,
        };
        if compound { format!("({})", self.text[id]) } else { self.text[id].clone() }
    }

    fn expression(&self, id: NetId) -> String {
        let net = &self.module.nets[id];
        let term = |id| self.term(id);
        match &net.op {
            &Op::Constant(value) => literal(net.width, value),
            Op::Clock => "clk".to_owned(),
            Op::Reset => "rst".to_owned(),
            &Op::Unary("", source) => self.text[source].clone(),
            &Op::Unary(operator, source) => format!("{operator}{}", term(source)),
            &Op::Binary(operator, a, b) => format!("{} {operator} {}", term(a), term(b)),
            &Op::Product { signed: false, factors: [a, b] } => format!("{} * {}", term(a), term(b)),
            &Op::Product { factors: [a, b], .. } => format!("$signed({}) * $signed({})", term(a), term(b)),
            &Op::Select { condition, then, otherwise } => {
                format!("{} ? {} : {}", term(condition), term(then), term(otherwise))
            }
            Op::Concat(parts) => {
                format!(
                    "{{{}}}",
                    parts.iter().rev().map(|&id| &*self.text[id]).collect::<Vec<_>>().join(", ")
                )
            }
            &Op::Repeat(source) => {
                format!("{{{}{{{}}}}}", net.width / self.module.nets[source].width, self.text[source])
            }
            &Op::Slice { source, low } => part(&self.text[source], low, net.width),
            &Op::Delay { source, clocks } => format!("{}_d{clocks}", self.text[source]),
            &Op::Read { memory, address, .. } => format!("{}[{}]", self.memories[memory], self.text[address]),
            Op::Input | Op::Register { .. } | Op::Forward(_) | Op::Output { .. } => String::new(),
        }
    }

    /// Decides which nets are declared, and what they are called.
    fn name_nets(&mut self, nets: &BTreeSet<NetId>) {
        let module = self.module;
        let names = super::names::names(module, self.modules);
        let mut uses = vec![0; module.nets.len()];
        let mut indexed = vec![false; module.nets.len()];
        for &id in nets {
            match module.nets[id].op {
                Op::Slice { source, .. } | Op::Delay { source, .. } => indexed[source] = true,
                // Tools infer a multiplier's size only from plain operands.
                Op::Product { factors: [a, b], .. } => {
                    indexed[a] = true;
                    indexed[b] = true;
                }
                Op::Output { .. } => {}
                _ => operands(module, id).into_iter().for_each(|operand| uses[operand] += 1),
            }
        }
        for &id in nets {
            let net = &module.nets[id];
            let expression = self.expression(id);
            self.declared[id] = match net.op {
                Op::Clock | Op::Reset | Op::Delay { .. } => false,
                Op::Constant(_) | Op::Slice { .. } | Op::Unary("", _) => net.name.is_some() || indexed[id],
                Op::Unary(..) | Op::Binary(..) | Op::Select { .. } | Op::Concat(_) | Op::Repeat(_) => {
                    net.name.is_some() || indexed[id] || uses[id] > 1 || expression.len() > INLINE_LENGTH
                }
                _ => true,
            };
            self.text[id] = match net.op {
                Op::Input => names[id].clone(),
                _ if self.declared[id] => self.unique(&names[id]),
                _ => expression,
            };
        }
    }

    fn clocked(&mut self, name: &str, width: u32, next: &str, enable: Option<NetId>, reset: Option<u128>) {
        let reset = reset.map(|value| ("rst".to_owned(), literal(width, value)));
        self.always("posedge clk", name, next, enable, reset);
    }

    /// `reset` is a condition and the value that it sets.
    fn always(
        &mut self,
        event: &str,
        name: &str,
        next: &str,
        enable: Option<NetId>,
        reset: Option<(String, String)>,
    ) {
        let reset =
            reset.map_or(String::new(), |(reset, value)| format!("if ({reset}) {name} <= {value}; else "));
        let enable = enable.map_or(String::new(), |enable| format!("if ({}) ", self.text[enable]));
        self.line(&format!("always @({event}) {reset}{enable}{name} <= {next};"));
    }

    fn delay_line(&mut self, source: NetId, taps: &BTreeSet<u32>) {
        let net = &self.module.nets[source];
        let name = self.text[source].clone();
        let tap = |clocks| if clocks == 0 { name.clone() } else { format!("{name}_d{clocks}") };
        for (from, to) in stretches(taps) {
            if is_ring(self.module, source, to - from) {
                let ring = format!("{name}_ring{to}");
                let bits = super::index_bits(to - from);
                let size = format!("{}{ring} [0:{}]", range(net.width), (1 << bits) - 1);
                let at = part("ring_at", 0, bits);
                self.line(&format!("(* ram_style = \"distributed\", no_rw_check *) reg {size};"));
                self.line(&format!("wire {}{ring}_out = {at} - {bits}'d{};", range(bits), to - from - 1));
                self.line(&format!("reg {}{};", range(net.width), tap(to)));
                self.line(&format!("always @(posedge clk) {ring}[{at}] <= {};", tap(from)));
                self.clocked(&tap(to), net.width, &format!("{ring}[{ring}_out]"), None, None);
            } else {
                let names: Vec<_> = (from + 1..=to).map(tap).collect();
                self.line(&format!("reg {}{};", range(net.width), names.join(", ")));
                for clocks in from..to {
                    self.clocked(&tap(clocks + 1), net.width, &tap(clocks), None, net.strobe.then_some(0));
                }
            }
        }
    }

    fn child(&mut self, index: usize) {
        let child = &self.module.children[index];
        let Timing { clock, reset } = self.clocking[&child.module];
        let timing = [clock.then_some(".clk(clk)"), reset.then_some(".rst(rst)")].into_iter().flatten();
        let ports = self.modules[&child.module].ports.iter().zip(&child.nets);
        let ports = ports.map(|(port, &net)| format!(".{}({})", port.name, self.text[net]));
        let pins: Vec<_> = timing.map(str::to_owned).chain(ports).collect();
        let name = self.unique(&format!("u_{}", child.name));
        self.line(&format!("{} {name} ({});", child.module, pins.join(", ")));
    }

    /// Declares a net, and drives it if all that it needs comes before it. Returns whether it did.
    fn declare(&mut self, id: NetId) -> bool {
        let net = &self.module.nets[id];
        let sized = format!("{}{}", range(net.width), self.text[id]);
        match net.op {
            Op::Input => {}
            Op::Register { .. } | Op::Read { clocked: true, .. } => self.line(&format!("reg {sized};")),
            Op::Forward(_) | Op::Output { .. } => self.line(&format!("wire {sized};")),
            _ => self.line(&format!("wire {sized} = {};", self.expression(id))),
        }
        let ready = match net.op {
            Op::Register { .. } | Op::Forward(_) => operands(self.module, id).iter().all(|&other| other < id),
            _ => true,
        };
        if ready {
            self.drive(id);
        }
        ready
    }

    fn drive(&mut self, id: NetId) {
        let net = &self.module.nets[id];
        let name = self.text[id].clone();
        match net.op {
            Op::Register { next: Some(next), enable, reset, domain: Some([clock, clear]) } => {
                let reset = reset.map(|value| (self.text[clear].clone(), literal(net.width, value)));
                let or_reset = reset.iter().map(|(reset, _)| format!(" or posedge {reset}"));
                let event = format!("posedge {}{}", self.text[clock], String::from_iter(or_reset));
                self.always(&event, &name, &self.text[next].clone(), enable, reset);
            }
            Op::Register { next: Some(next), enable, reset, domain: None } => {
                self.clocked(&name, net.width, &self.text[next].clone(), enable, reset);
            }
            Op::Read { clocked: true, .. } => {
                self.clocked(&name, net.width, &self.expression(id), None, None)
            }
            Op::Forward(Some(driver)) => self.line(&format!("assign {name} = {};", self.text[driver])),
            Op::Output { instance } if self.module.children[instance].nets.iter().max() == Some(&id) => {
                self.child(instance);
            }
            _ => {}
        }
    }

    fn body(&mut self, nets: &BTreeSet<NetId>, taps: &BTreeMap<NetId, BTreeSet<u32>>, with_notes: bool) {
        let mut waiting = Vec::new();
        let mut from = 0;
        for &id in nets {
            if with_notes {
                self.module.notes.range(from..=id).for_each(|(_, note)| self.comment(note));
                from = id + 1;
            }
            if self.declared[id] && !self.declare(id) {
                waiting.push(id);
            }
            if let Some(taps) = taps.get(&id) {
                self.delay_line(id, taps);
            }
        }
        if !waiting.is_empty() {
            self.comment("Feedback.");
            waiting.into_iter().for_each(|id| self.drive(id));
        }
    }

    /// The declared bits that nothing reads, which lint wants named.
    fn unused(&self, live: &BTreeSet<NetId>) -> Vec<String> {
        let module = self.module;
        let mut read: Vec<_> = module.nets.iter().map(|net| vec![false; net.width as usize]).collect();
        module.ports.iter().filter(|port| port.is_output).for_each(|port| read[port.net].fill(true));
        for &id in live {
            match module.nets[id].op {
                Op::Slice { source, low } => {
                    read[source][low as usize..][..module.nets[id].width as usize].fill(true)
                }
                Op::Output { instance } => {
                    let child = &module.children[instance];
                    let ports = self.modules[&child.module].ports.iter().zip(&child.nets);
                    ports.filter(|(port, _)| !port.is_output).for_each(|(_, &net)| read[net].fill(true));
                }
                _ => operands(module, id).into_iter().for_each(|operand| read[operand].fill(true)),
            }
        }
        let mut parts = Vec::new();
        for &id in
            live.iter().filter(|&&id| self.declared[id] || matches!(module.nets[id].op, Op::Delay { .. }))
        {
            let mut low = 0;
            for run in read[id].chunk_by(|a, b| a == b) {
                match run[0] {
                    true => {}
                    false if run.len() == read[id].len() => parts.push(self.text[id].clone()),
                    false => parts.push(part(&self.text[id], low, run.len() as u32)),
                }
                low += run.len() as u32;
            }
        }
        parts
    }

    fn header(&mut self) {
        let module = self.module;
        let Timing { clock, reset } = self.clocking[&self.module.name];
        let names = if module.axi_clocking { ["aclk", "aresetn"] } else { ["clk", "rst"] };
        let timing = names.into_iter().zip([clock, reset]).filter(|&(_, is_needed)| is_needed);
        let mut ports: Vec<_> = timing.map(|(name, _)| (format!("input  wire {name}"), None)).collect();
        for port in &module.ports {
            let direction = if port.is_output { "output" } else { "input " };
            let stage = port.stage.filter(|&stage| stage > 0);
            ports.push((format!("{direction} wire {}{}", range(port.width), port.name), stage));
        }
        self.out += &wrap(&module.purpose, "// ", "// ");
        let stages = module.ports.iter().filter_map(|port| port.stage).max();
        let latency = module.latency.clone().unwrap_or_else(|| match stages {
            None | Some(0) => "none.".to_owned(),
            Some(1) => "1 clock.".to_owned(),
            Some(clocks) => format!("{clocks} clocks."),
        });
        self.out += &format!("//\n{}", wrap(&format!("Latency: {latency}"), "// ", "// "));
        self.out += "//\n// Generated by kinray-hdl. SPDX-License-Identifier: MIT OR Apache-2.0\n\n";
        self.out += &format!("`default_nettype none\n\nmodule {} (\n", module.name);
        for (index, (port, stage)) in ports.iter().enumerate() {
            let comma = if index + 1 < ports.len() { "," } else { "" };
            let stage = stage.map(|stage| format!("  // at clock {stage}")).unwrap_or_default();
            self.out += &format!("  {port}{comma}{stage}\n");
        }
        self.out += ");\n";
        if module.axi_clocking {
            self.out += "  wire clk = aclk;\n  wire rst = ~aresetn;\n";
        }
    }
}

pub(super) fn print(module: &Module, modules: &Modules, clocking: &Clocking) -> String {
    let live = reach(module, port_nets(module));
    let formal = &reach(module, module.properties.iter().map(|property| property.holds).collect()) - &live;
    let ports = module.ports.iter().map(|port| port.name.as_str());
    let taken = RESERVED.split_whitespace().chain(ports).map(str::to_owned).collect();
    let text = vec![String::new(); module.nets.len()];
    let declared = vec![false; module.nets.len()];
    let mut p =
        Printer { module, modules, clocking, text, declared, memories: vec![], taken, out: String::new() };
    p.memories = module.memories.iter().map(|memory| p.unique(&memory.name)).collect();
    p.name_nets(&(&live | &formal));

    p.header();
    let taps = taps(module, &live);
    if let Some(bits) = ring_bits(module, &taps) {
        p.line(&format!("reg {}ring_at;  // where the long delay lines are written", range(bits)));
        p.clocked("ring_at", bits, &format!("ring_at + {bits}'d1"), None, Some(0));
    }
    for (memory, name) in module.memories.iter().zip(p.memories.clone()) {
        p.line(&format!("(* no_rw_check *) reg {}{name} [0:{}];", range(memory.width), memory.depth - 1));
    }
    p.body(&live, &taps, true);
    for (memory, name) in module.memories.iter().zip(p.memories.clone()) {
        if let Some([enable, address, data]) = memory.write {
            p.clocked(&format!("{name}[{}]", p.text[address]), 0, &p.text[data].clone(), Some(enable), None);
        }
    }
    p.out += "\n";
    for port in module.ports.iter().filter(|port| port.is_output) {
        p.line(&format!("assign {} = {};", port.name, p.text[port.net]));
    }
    let unused = p.unused(&live);
    if !unused.is_empty() {
        p.line(&format!("wire unused_bits = &{{1'b0, {}}};", unused.join(", ")));
    }
    if !module.properties.is_empty() {
        p.out += "\n`ifdef FORMAL\n";
        p.body(&formal, &BTreeMap::new(), false);
        for property in &module.properties {
            p.comment(&property.claim);
            p.line(&format!("always @* {} ({});", property.keyword, p.text[property.holds]));
        }
        p.out += "`endif\n";
    }
    p.out + "endmodule\n\n`default_nettype wire\n"
}
