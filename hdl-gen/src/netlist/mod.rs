//! A small netlist builder that checks widths, balances pipeline latency and prints Verilog.
//!
//! A [`Wire`] knows its width and the pipeline stage at which it is valid. An operation on wires of
//! different stages delays the earlier ones, so a datapath is written as its formula plus the places
//! where it is cut by a register. State that feeds back has no stage and is never delayed.
//! A mistake in a generator (unequal widths, a register never driven) panics where it is made.

mod builder;
mod bundle;
mod names;
mod pace;
mod state;
mod verilog;
mod wire;

use std::collections::BTreeMap;

pub(crate) use builder::{Builder, Ports};
pub(crate) use bundle::bundle;
pub(crate) use state::{Domain, Forward};
pub(crate) use wire::{Wire, cat, index_bits, pick, tree};

/// A net's place in its module.
type NetId = usize;

/// What drives a net.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Op {
    Input,
    /// The module's clock.
    Clock,
    /// The module's reset, high while it is asserted.
    Reset,
    Constant(u128),
    /// A Verilog prefix operator.
    Unary(&'static str, NetId),
    /// A Verilog infix operator.
    Binary(&'static str, NetId, NetId),
    Product {
        signed: bool,
        factors: [NetId; 2],
    },
    Select {
        condition: NetId,
        then: NetId,
        otherwise: NetId,
    },
    /// Parts from the least significant up.
    Concat(Vec<NetId>),
    Repeat(NetId),
    Slice {
        source: NetId,
        low: u32,
    },
    Register {
        next: Option<NetId>,
        enable: Option<NetId>,
        reset: Option<u128>,
        /// A clock other than the module's, and a reset that needs no clock.
        domain: Option<[NetId; 2]>,
    },
    /// A tap on the source's delay line, which all its taps share.
    Delay {
        source: NetId,
        clocks: u32,
    },
    /// A net that is used before its driver is known.
    Forward(Option<NetId>),
    Read {
        memory: usize,
        address: NetId,
        clocked: bool,
    },
    Output {
        instance: usize,
    },
}

#[derive(Clone, Debug)]
struct Net {
    op: Op,
    width: u32,
    /// `None` for constants and for state.
    stage: Option<u32>,
    /// A flag that reset must clear at every stage it has reached.
    strobe: bool,
    name: Option<String>,
}

/// A port of a module.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub(crate) name: String,
    pub(crate) width: u32,
    pub(crate) is_output: bool,
    stage: Option<u32>,
    net: NetId,
}

#[derive(Clone, Debug)]
struct Storage {
    name: String,
    width: u32,
    depth: u32,
    /// Enable, address and data.
    write: Option<[NetId; 3]>,
}

#[derive(Clone, Debug)]
struct Child {
    module: String,
    name: String,
    /// One net for each of the module's ports, in their order.
    nets: Vec<NetId>,
}

/// A statement that holds on every clock after a reset, or that the surroundings must keep.
#[derive(Clone, Debug)]
struct Property {
    keyword: &'static str,
    claim: String,
    holds: NetId,
}

#[derive(Clone, Debug, Default)]
struct Module {
    name: String,
    purpose: String,
    /// How long it takes, if its ports' stages do not tell.
    latency: Option<String>,
    /// Whether clock and reset are AXI's `aclk` and `aresetn`, not `clk` and `rst`.
    axi_clocking: bool,
    nets: Vec<Net>,
    ports: Vec<Port>,
    memories: Vec<Storage>,
    children: Vec<Child>,
    properties: Vec<Property>,
    /// Comments, by the first net that follows each.
    notes: BTreeMap<NetId, String>,
}

/// How the name of every module starts, unless a design is given another prefix.
pub(crate) const PREFIX: &str = "kinray";

/// A generated hardware design: a top module and all the modules under it.
#[derive(Clone, Debug)]
pub struct Design {
    top: String,
    modules: BTreeMap<String, Module>,
}

impl Design {
    /// Builds the module `top`, and with it all that it instantiates.
    pub(crate) fn build(top: &str, describe: impl FnOnce(&Builder)) -> Self {
        let library = builder::Library::default();
        Builder::define(&library, top, describe);
        Self { top: top.to_owned(), modules: library.take() }
    }

    /// The same design, with `prefix` in place of `kinray` in the name of every module.
    pub(crate) fn prefixed(self, prefix: &str) -> Self {
        let rename = |name: &str| name.replacen(PREFIX, prefix, 1);
        let modules = self.modules.into_values().map(|mut module| {
            module.name = rename(&module.name);
            module.children.iter_mut().for_each(|child| child.module = rename(&child.module));
            (module.name.clone(), module)
        });
        Self { top: rename(&self.top), modules: modules.collect() }
    }

    /// The name of the top module.
    pub fn top(&self) -> &str {
        &self.top
    }

    /// The Verilog sources as (file name, text), one module a file.
    pub fn verilog(&self) -> Vec<(String, String)> {
        let clocking = verilog::clocking(&self.modules);
        let print = |module| verilog::print(module, &self.modules, &clocking);
        self.modules.values().map(|module| (format!("{}.v", module.name), print(module))).collect()
    }

    /// Makes the 1-bit net `net` of `module` stick at `value`, to show that a check can fail.
    ///
    /// Returns false, and changes nothing, if there is no such net.
    pub fn plant_fault(&mut self, module: &str, net: &str, value: bool) -> bool {
        let mut nets = self.modules.get_mut(module).into_iter().flat_map(|module| &mut module.nets);
        let victim = nets.find(|candidate| {
            let is_port = matches!(candidate.op, Op::Input | Op::Output { .. });
            candidate.name.as_deref() == Some(net) && candidate.width == 1 && !is_port
        });
        victim.map(|net| net.op = Op::Constant(value.into())).is_some()
    }

    /// The top module's ports, without clock and reset.
    pub(crate) fn ports(&self) -> &[Port] {
        &self.modules[&self.top].ports
    }

    pub(crate) fn has_axi_clocking(&self) -> bool {
        self.modules[&self.top].axi_clocking
    }

    /// Whether a register has a clock or a reset of its own.
    pub(crate) fn has_domains(&self) -> bool {
        let mut nets = self.modules.values().flat_map(|module| &module.nets);
        nets.any(|net| matches!(net.op, Op::Register { domain: Some(_), .. }))
    }

    /// The clocks from the top module's inputs to its last output.
    pub(crate) fn latency(&self) -> u32 {
        self.ports().iter().filter_map(|port| port.stage).max().unwrap_or(0)
    }

    /// The multipliers in `module` and in all that it instantiates.
    pub(crate) fn multipliers(&self, module: &str) -> u32 {
        let module = &self.modules[module];
        let own = module.nets.iter().filter(|net| matches!(net.op, Op::Product { .. })).count() as u32;
        own + module.children.iter().map(|child| self.multipliers(&child.module)).sum::<u32>()
    }
}
