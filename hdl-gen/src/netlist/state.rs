//! What feeds back: registers, memories, and wires that are used before they are driven.

use std::ops::Deref;

use super::{Builder, Op, Ports, Storage, Wire, index_bits};

/// A register whose next value is given after it has been read.
#[derive(Clone, Copy)]
pub(crate) struct Register<'m>(Wire<'m>);

/// A wire whose driver is given after it has been read.
#[derive(Clone, Copy)]
pub(crate) struct Forward<'m>(Wire<'m>);

/// Outputs of a module that an earlier one needs.
pub(crate) struct Feedback<'m>(Vec<(&'static str, Forward<'m>)>);

impl<'m> Feedback<'m> {
    /// As inputs of the earlier module.
    pub(crate) fn wires(&self) -> Vec<(&'static str, Wire<'m>)> {
        self.0.iter().map(|&(name, wire)| (name, *wire)).collect()
    }

    #[track_caller]
    pub(crate) fn drive(self, later: &Ports<'m>) {
        for (name, wire) in self.0 {
            wire.drive(later.get(name));
        }
    }
}

/// A memory with one write port. A read on the clock of a write to its address is not defined.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'m> {
    builder: &'m Builder,
    index: usize,
    width: u32,
    address_bits: u32,
}

/// Where registers take a clock that need not be the module's, and a reset that acts without one.
///
/// Delays and memories always have the module's clock, so they must not be used on such registers.
#[derive(Clone, Copy)]
pub(crate) struct Domain<'m> {
    pub(crate) clock: Wire<'m>,
    pub(crate) reset: Wire<'m>,
}

impl<'m> Domain<'m> {
    fn state(self, name: &str, width: u32, reset: Option<u128>) -> Register<'m> {
        let domain = Some([self.clock.id(), self.reset.id()]);
        let op = Op::Register { next: None, enable: None, reset, domain };
        Register(self.clock.builder().fresh(op, width, None).named(name))
    }

    /// As [`Builder::register`].
    pub(crate) fn register(self, name: &str, width: u32, initial: impl Into<u128>) -> Register<'m> {
        self.state(name, width, Some(initial.into()))
    }

    /// As [`Builder::data_register`].
    pub(crate) fn data_register(self, name: &str, width: u32) -> Register<'m> {
        self.state(name, width, None)
    }

    /// As [`Wire::sampled`].
    pub(crate) fn sampled(self, name: &str, enable: Wire<'m>, value: Wire<'m>) -> Wire<'m> {
        let register = self.data_register(name, value.width());
        register.load(enable, value);
        *register
    }
}

impl Builder {
    /// A register that reset sets to `initial`.
    pub(crate) fn register(&self, name: &str, width: u32, initial: impl Into<u128>) -> Register<'_> {
        let op = Op::Register { next: None, enable: None, reset: Some(initial.into()), domain: None };
        Register(self.fresh(op, width, None).named(name))
    }

    /// A register that reset leaves alone.
    pub(crate) fn data_register(&self, name: &str, width: u32) -> Register<'_> {
        let op = Op::Register { next: None, enable: None, reset: None, domain: None };
        Register(self.fresh(op, width, None).named(name))
    }

    pub(crate) fn forward(&self, name: &str, width: u32) -> Forward<'_> {
        Forward(self.fresh(Op::Forward(None), width, None).named(name))
    }

    /// Wires for the ports of these names and widths.
    pub(crate) fn feedback(&self, ports: &[(&'static str, u32)]) -> Feedback<'_> {
        Feedback(ports.iter().map(|&(name, width)| (name, self.forward(name, width))).collect())
    }

    /// A memory with a word for every value of its address.
    pub(crate) fn memory(&self, name: &str, width: u32, depth: u32) -> Memory<'_> {
        let memories = &mut self.module.borrow_mut().memories;
        let address_bits = index_bits(depth);
        memories.push(Storage { name: name.to_owned(), width, depth: 1 << address_bits, write: None });
        Memory { builder: self, index: memories.len() - 1, width, address_bits }
    }
}

impl Wire<'_> {
    /// A register that takes the wire's value when `enable` is high: the next stage, but held.
    #[track_caller]
    pub(crate) fn sampled(self, enable: Self) -> Self {
        assert_eq!(enable.width(), 1, "width of an enable");
        let value = self.with(enable);
        let op =
            Op::Register { next: Some(value.id()), enable: Some(enable.id()), reset: None, domain: None };
        self.builder().shared(op, self.width(), value.stage().map(|stage| stage + 1))
    }
}

impl<'m> Register<'m> {
    #[track_caller]
    fn connect(self, condition: Option<Wire<'m>>, value: Wire<'m>) {
        assert_eq!(value.width(), self.width(), "width of a register's next value");
        assert!(condition.is_none_or(|condition| condition.width() == 1), "width of an enable");
        let stage = value.stage().max(condition.and_then(Wire::stage));
        let value = value.align(stage).id();
        let condition = condition.map(|wire| wire.align(stage).id());
        self.net(|net| match &mut net.op {
            Op::Register { next: next @ None, enable, .. } => {
                *next = Some(value);
                *enable = condition;
            }
            _ => panic!("{:?} is driven twice", net.name),
        });
    }

    /// Takes `value` on every clock.
    #[track_caller]
    pub(crate) fn next(self, value: Wire<'m>) {
        self.connect(None, value);
    }

    /// Takes `value` on the clocks when `enable` is high.
    #[track_caller]
    pub(crate) fn load(self, enable: Wire<'m>, value: Wire<'m>) {
        self.connect(Some(enable), value);
    }

    /// Takes the value of the first case whose condition is high, and otherwise holds.
    #[track_caller]
    pub(crate) fn cases(self, cases: &[(Wire<'m>, Wire<'m>)]) {
        let merge = |(later, rest): (Wire<'m>, _), (when, value): (Wire<'m>, _)| {
            (when | later, when.select(value, rest))
        };
        let (enable, value) = cases.iter().copied().rev().reduce(merge).expect("at least one case");
        self.load(enable, value);
    }

    /// A count that goes up and down.
    #[track_caller]
    pub(crate) fn tally(self, up: Wire<'m>, down: Wire<'m>) {
        self.load(up ^ down, down.select(self.predecessor(), self.successor()));
    }

    /// A flag that `set` raises and, with less priority, `clear` lowers.
    #[track_caller]
    pub(crate) fn set_clear(self, set: Wire<'m>, clear: Wire<'m>) {
        self.next(set | (*self & !clear));
    }
}

impl<'m> Forward<'m> {
    #[track_caller]
    pub(crate) fn drive(self, value: Wire<'m>) {
        assert_eq!(value.width(), self.width(), "width of a forward wire's driver");
        self.net(|net| match &mut net.op {
            Op::Forward(driver @ None) => *driver = Some(value.id()),
            _ => panic!("{:?} is driven twice", net.name),
        });
    }
}

impl<'m> Memory<'m> {
    #[track_caller]
    fn port(self, name: &str, address: Wire<'m>, clocked: bool) -> Wire<'m> {
        assert_eq!(address.width(), self.address_bits, "width of the address of {name}");
        let op = Op::Read { memory: self.index, address: address.id(), clocked };
        self.builder
            .fresh(op, self.width, address.stage().map(|stage| stage + u32::from(clocked)))
            .named(name)
    }

    /// The word at `address`, one clock later, as block RAM gives it.
    #[track_caller]
    pub(crate) fn read(self, name: &str, address: Wire<'m>) -> Wire<'m> {
        self.port(name, address, true)
    }

    /// The word at `address` on the same clock, as only LUT RAM gives it.
    #[track_caller]
    pub(crate) fn peek(self, name: &str, address: Wire<'m>) -> Wire<'m> {
        self.port(name, address, false)
    }

    #[track_caller]
    pub(crate) fn write(self, enable: Wire<'m>, address: Wire<'m>, data: Wire<'m>) {
        let port = [enable, address, data];
        assert_eq!(port.map(Wire::width), [1, self.address_bits, self.width], "widths of a write port");
        let stage = port.iter().filter_map(|wire| wire.stage()).max();
        let port = port.map(|wire| wire.align(stage).id());
        let memory = &mut self.builder.module.borrow_mut().memories[self.index];
        assert!(memory.write.replace(port).is_none(), "{} is written twice", memory.name);
    }
}

impl<'m> Deref for Register<'m> {
    type Target = Wire<'m>;

    fn deref(&self) -> &Wire<'m> {
        &self.0
    }
}

impl<'m> Deref for Forward<'m> {
    type Target = Wire<'m>;

    fn deref(&self) -> &Wire<'m> {
        &self.0
    }
}
