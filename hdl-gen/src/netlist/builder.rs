//! Building one module: its ports, constants and the modules that it instantiates.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::pace::Pace;
use super::{Child, Module, Net, NetId, Op, Port, Property, Wire};

/// The finished modules of a design, by name.
pub(super) type Library = Rc<RefCell<BTreeMap<String, Module>>>;

/// An operation, its width and its stage.
type Expression = (Op, u32, Option<u32>);

/// A module under construction.
pub(crate) struct Builder {
    pub(super) module: RefCell<Module>,
    /// Lets equal expressions share one net.
    known: RefCell<HashMap<Expression, NetId>>,
    library: Library,
    pub(super) pace: RefCell<Option<Pace>>,
}

/// Wires by the names of a module's ports: its outputs as seen from outside, or its inputs from inside.
pub(crate) struct Ports<'m> {
    module: String,
    wires: Vec<(String, Wire<'m>)>,
}

impl<'m> Ports<'m> {
    pub(crate) fn find(&self, port: &str) -> Option<Wire<'m>> {
        self.wires.iter().find(|(name, _)| name == port).map(|&(_, wire)| wire)
    }

    #[track_caller]
    pub(crate) fn get(&self, port: &str) -> Wire<'m> {
        let Some(wire) = self.find(port) else { panic!("{} has no port {port}", self.module) };
        wire
    }

    /// These ports, as inputs of the same names for another module.
    #[track_caller]
    pub(crate) fn select<'n>(&self, ports: &[&'n str]) -> Vec<(&'n str, Wire<'m>)> {
        ports.iter().map(|&port| (port, self.get(port))).collect()
    }

    /// The same for all whose names start with `prefix`.
    pub(crate) fn starting(&self, prefix: &str) -> Vec<(&str, Wire<'m>)> {
        let all = self.wires.iter().map(|(name, wire)| (name.as_str(), *wire));
        all.filter(|(name, _)| name.starts_with(prefix)).collect()
    }

    /// Makes each port whose name starts with `prefix` an output of the enclosing module too.
    pub(crate) fn export(&self, prefix: &str) {
        self.starting(prefix).into_iter().for_each(|(name, wire)| wire.builder().output(name, wire));
    }

    /// The same ports with other wires, in their order.
    pub(crate) fn rewired(&self, wires: Vec<Wire<'m>>) -> Self {
        let names = self.wires.iter().map(|(name, _)| name.clone());
        Self { module: self.module.clone(), wires: names.zip(wires).collect() }
    }
}

impl Builder {
    pub(super) fn define(library: &Library, name: &str, describe: impl FnOnce(&Builder)) {
        if library.borrow().contains_key(name) {
            return;
        }
        let module = RefCell::new(Module { name: name.to_owned(), ..Module::default() });
        let builder =
            Self { module, known: RefCell::default(), library: library.clone(), pace: RefCell::default() };
        describe(&builder);
        let module = builder.module.into_inner();
        for net in &module.nets {
            let undriven = matches!(net.op, Op::Forward(None) | Op::Register { next: None, .. });
            assert!(!undriven, "{name}: {} is never driven", net.name.as_deref().unwrap_or("a net"));
        }
        for memory in &module.memories {
            assert!(memory.write.is_some(), "{name}: {} is never written", memory.name);
        }
        let is_staged = module.ports.iter().any(|port| port.is_output && port.stage.is_some());
        assert!(is_staged || module.latency.is_some(), "{name} does not state its latency");
        library.borrow_mut().insert(name.to_owned(), module);
    }

    /// States the module's purpose, which heads its file.
    pub(crate) fn purpose(&self, text: &str) {
        self.module.borrow_mut().purpose = text.to_owned();
    }

    /// States how long a module that is no plain pipeline takes. It follows the purpose.
    pub(crate) fn latency(&self, text: &str) {
        self.module.borrow_mut().latency = Some(text.to_owned());
    }

    /// Puts a comment above the nets that are made next.
    pub(crate) fn note(&self, text: &str) {
        let mut module = self.module.borrow_mut();
        let next = module.nets.len();
        module.notes.insert(next, text.to_owned());
    }

    /// Names clock and reset `aclk` and `aresetn`, which is active low.
    pub(crate) fn use_axi_clocking(&self) {
        self.module.borrow_mut().axi_clocking = true;
    }

    /// A net of its own, never merged with an equal one.
    #[track_caller]
    pub(super) fn fresh(&self, op: Op, width: u32, stage: Option<u32>) -> Wire<'_> {
        assert!(width > 0, "a wire needs at least one bit");
        let nets = &mut self.module.borrow_mut().nets;
        nets.push(Net { op, width, stage, strobe: false, name: None });
        Wire::new(self, nets.len() - 1)
    }

    #[track_caller]
    pub(super) fn shared(&self, op: Op, width: u32, stage: Option<u32>) -> Wire<'_> {
        let key = (op.clone(), width, stage);
        if let Some(&id) = self.known.borrow().get(&key) {
            return Wire::new(self, id);
        }
        let wire = self.fresh(op, width, stage);
        self.known.borrow_mut().insert(key, wire.id());
        wire
    }

    #[track_caller]
    pub(crate) fn constant(&self, width: u32, value: impl Into<u128>) -> Wire<'_> {
        let value = value.into();
        assert!(width >= 128 || value >> width == 0, "{value} does not fit in {width} bits");
        self.shared(Op::Constant(value), width, None)
    }

    #[track_caller]
    pub(crate) fn zero(&self, width: u32) -> Wire<'_> {
        self.constant(width, 0_u8)
    }

    pub(crate) fn flag(&self, value: bool) -> Wire<'_> {
        self.constant(1, value)
    }

    pub(crate) fn clock(&self) -> Wire<'_> {
        self.shared(Op::Clock, 1, None)
    }

    /// High while the module is in reset.
    pub(crate) fn reset(&self) -> Wire<'_> {
        self.shared(Op::Reset, 1, None)
    }

    fn port(&self, name: &str, wire: Wire<'_>, is_output: bool) {
        let width = wire.width();
        let stage = wire.stage();
        let ports = &mut self.module.borrow_mut().ports;
        assert!(ports.iter().all(|port| port.name != name), "two ports are named {name}");
        ports.push(Port { name: name.to_owned(), width, is_output, stage, net: wire.id() });
    }

    /// An input that the module needs at `stage` of its pipeline, or with no stage if `None`.
    pub(crate) fn input_at(&self, name: &str, width: u32, stage: Option<u32>) -> Wire<'_> {
        let wire = self.fresh(Op::Input, width, stage).named(name);
        self.port(name, wire, false);
        wire
    }

    /// An input to the first stage of a pipeline.
    pub(crate) fn input(&self, name: &str, width: u32) -> Wire<'_> {
        self.input_at(name, width, Some(0))
    }

    /// An input with no stage, such as a handshake or a setting.
    pub(crate) fn pin(&self, name: &str, width: u32) -> Wire<'_> {
        self.input_at(name, width, None)
    }

    /// Several such inputs, each by what follows `prefix` in its name and by its width.
    pub(crate) fn pins(&self, prefix: &str, pins: &[(&str, u32)]) -> Ports<'_> {
        let pin = |&(name, width): &(&str, u32)| {
            let name = format!("{prefix}{name}");
            (name.clone(), self.pin(&name, width))
        };
        let wires = pins.iter().map(pin).collect();
        Ports { module: self.module.borrow().name.clone(), wires }
    }

    pub(crate) fn output(&self, name: &str, wire: Wire<'_>) {
        self.port(name, wire, true);
    }

    /// Outputs that leave in the same stage.
    pub(crate) fn outputs(&self, outputs: &[(&str, Wire<'_>)]) {
        let stage = outputs.iter().filter_map(|(_, wire)| wire.stage()).max();
        for (name, wire) in outputs {
            self.output(name, wire.align(stage));
        }
    }

    /// Instantiates `module`, which `describe` builds on its first use, as early as its inputs allow.
    #[track_caller]
    pub(crate) fn instance<'m>(
        &'m self,
        module: &str,
        name: &str,
        describe: impl FnOnce(&Builder),
        inputs: &[(&str, Wire<'m>)],
    ) -> Ports<'m> {
        Self::define(&self.library, module, describe);
        let ports = self.library.borrow()[module].ports.clone();
        let driver = |port: &Port| {
            let Some(&(_, wire)) = inputs.iter().find(|(name, _)| *name == port.name) else {
                panic!("{module}: input {} is not connected", port.name);
            };
            assert_eq!(wire.width(), port.width, "{module}: width of input {}", port.name);
            wire
        };
        let needed = || ports.iter().filter(|port| !port.is_output);
        assert_eq!(needed().count(), inputs.len(), "{module}: number of inputs");
        let start = needed().filter_map(|port| Some(driver(port).stage()?.saturating_sub(port.stage?))).max();
        let stage = |port: &Port| Some(start? + port.stage?);

        let mut nets = vec![0; ports.len()];
        for (net, port) in nets.iter_mut().zip(&ports).filter(|(_, port)| !port.is_output) {
            *net = driver(port).align(stage(port)).id();
        }
        let instance = self.module.borrow().children.len();
        let mut outputs = Vec::new();
        for (net, port) in nets.iter_mut().zip(&ports).filter(|(_, port)| port.is_output) {
            let wire = self.fresh(Op::Output { instance }, port.width, stage(port));
            let is_strobe = self.library.borrow()[module].nets[port.net].strobe;
            let wire = if is_strobe { wire.strobe() } else { wire };
            *net = wire.id();
            outputs.push((port.name.clone(), wire.named(&format!("{name}_{}", port.name))));
        }
        let child = Child { module: module.to_owned(), name: name.to_owned(), nets };
        self.module.borrow_mut().children.push(child);
        Ports { module: module.to_owned(), wires: outputs }
    }

    /// Instantiates the module `kinray_<name>`, of which a design has one. Its inputs take their widths from
    /// `inputs`, and their stages too, so nothing is delayed on the way in.
    #[track_caller]
    pub(crate) fn part<'m>(
        &'m self,
        name: &str,
        inputs: &[(&str, Wire<'m>)],
        describe: impl for<'c> FnOnce(&'c Builder, &Ports<'c>),
    ) -> Ports<'m> {
        let module = format!("{}_{name}", super::PREFIX);
        let first = inputs.iter().filter_map(|(_, wire)| wire.stage()).min().unwrap_or(0);
        let declare = |m: &Builder| {
            let wires = inputs.iter().map(|&(name, outer)| {
                let stage = outer.stage().map(|stage| stage - first);
                let inner = m.input_at(name, outer.width(), stage);
                (name.to_owned(), if outer.is_strobe() { inner.strobe() } else { inner })
            });
            describe(m, &Ports { module: module.clone(), wires: wires.collect() });
        };
        self.instance(&module, name, declare, inputs)
    }

    fn property(&self, keyword: &'static str, claim: &str, holds: Wire<'_>) {
        assert_eq!(holds.width(), 1, "a property is one bit");
        let property = Property { keyword, claim: claim.to_owned(), holds: holds.id() };
        self.module.borrow_mut().properties.push(property);
    }

    /// Claims, for formal proof, that `holds` is high on every clock outside reset.
    pub(crate) fn assert<'m>(&'m self, claim: &str, holds: Wire<'m>) {
        self.assert_outside(self.reset(), claim, holds);
    }

    /// The same for a module with a reset of its own.
    pub(crate) fn assert_outside<'m>(&'m self, reset: Wire<'m>, claim: &str, holds: Wire<'m>) {
        self.property("assert", claim, reset | holds);
    }

    /// States, for formal proof, what the module's surroundings guarantee outside reset.
    pub(crate) fn assume(&self, claim: &str, holds: Wire<'_>) {
        self.property("assume", claim, self.reset() | holds);
    }
}
