//! Wires and the operations on them. Nothing is widened or cut implicitly.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Range, Sub};

use super::{Builder, Net, NetId, Op};

/// A bit vector in a module under construction.
#[derive(Clone, Copy)]
pub(crate) struct Wire<'m> {
    builder: &'m Builder,
    id: NetId,
}

/// The bits that an index into `count` items needs; at least one.
pub(crate) fn index_bits(count: u32) -> u32 {
    count.next_power_of_two().trailing_zeros().max(1)
}

/// Joins wires, the first in the least significant place.
pub(crate) fn cat<'m>(parts: impl IntoIterator<Item = Wire<'m>>) -> Wire<'m> {
    let parts: Vec<_> = parts.into_iter().collect();
    if let [only] = parts[..] {
        return only;
    }
    let stage = parts.iter().filter_map(|part| part.stage()).max();
    let ids = parts.iter().map(|part| part.align(stage).id).collect();
    parts[0].builder.shared(Op::Concat(ids), parts.iter().map(|part| part.width()).sum(), stage)
}

/// Combines items pairwise, level by level, keeping their order.
pub(crate) fn tree<T: Copy>(items: impl IntoIterator<Item = T>, mut join: impl FnMut(T, T) -> T) -> T {
    let mut level: Vec<T> = items.into_iter().collect();
    while level.len() > 1 {
        level = level.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&b| join(pair[0], b))).collect();
    }
    level[0]
}

/// The choice that `index` numbers. An index past the end gives one of the last choices.
pub(crate) fn pick<'m>(index: Wire<'m>, choices: impl IntoIterator<Item = Wire<'m>>) -> Wire<'m> {
    let choices = choices.into_iter().map(|choice| (choice, 0));
    tree(choices, |(even, level), (odd, _)| (index.bit(level).select(odd, even), level + 1)).0
}

impl<'m> Wire<'m> {
    pub(super) fn new(builder: &'m Builder, id: NetId) -> Self {
        Self { builder, id }
    }

    pub(super) fn id(self) -> NetId {
        self.id
    }

    pub(super) fn net<T>(self, access: impl FnOnce(&mut Net) -> T) -> T {
        access(&mut self.builder.module.borrow_mut().nets[self.id])
    }

    pub(crate) fn is_same(self, other: Self) -> bool {
        self.id == other.id
    }

    pub(crate) fn builder(self) -> &'m Builder {
        self.builder
    }

    pub(crate) fn width(self) -> u32 {
        self.net(|net| net.width)
    }

    pub(crate) fn stage(self) -> Option<u32> {
        self.net(|net| net.stage)
    }

    /// Gives the wire a name in the Verilog, unless it has one.
    pub(crate) fn named(self, name: &str) -> Self {
        self.net(|net| {
            if net.name.is_none() && !matches!(net.op, Op::Constant(_)) {
                net.name = Some(name.to_owned());
            }
        });
        self
    }

    /// The same, unless it can go by the name of another wire.
    pub(crate) fn named_if_logic(self, name: &str) -> Self {
        if self.label().is_some() { self } else { self.named(name) }
    }

    /// Its name, or that of the wire of which it is a piece or a later copy.
    pub(crate) fn label(self) -> Option<String> {
        match self.net(|net| (net.name.clone(), net.op.clone())) {
            (None, Op::Unary("", source) | Op::Slice { source, .. } | Op::Delay { source, .. }) => {
                Self::new(self.builder, source).label()
            }
            (name, _) => name,
        }
    }

    /// Marks a valid flag: reset clears every register that it, or logic on it, passes through.
    pub(crate) fn strobe(self) -> Self {
        self.net(|net| net.strobe = !matches!(net.op, Op::Constant(_)));
        self
    }

    pub(super) fn is_strobe(self) -> bool {
        self.net(|net| net.strobe)
    }

    fn strobe_if(self, condition: bool) -> Self {
        if condition { self.strobe() } else { self }
    }

    /// The wire `clocks` later.
    pub(crate) fn delay(self, clocks: u32) -> Self {
        let (source, before) = match self.net(|net| net.op.clone()) {
            _ if clocks == 0 => return self,
            Op::Constant(_) => return self,
            _ if let Some(held) = self.held(clocks) => return held,
            Op::Delay { source, clocks } => (source, clocks),
            _ => (self.id, 0),
        };
        let op = Op::Delay { source, clocks: before + clocks };
        let stage = self.stage().map(|stage| stage + clocks);
        self.builder.shared(op, self.width(), stage).strobe_if(self.is_strobe())
    }

    /// The wire delayed until `stage`, if both it and the target have one.
    #[track_caller]
    pub(crate) fn align(self, stage: Option<u32>) -> Self {
        match (self.stage(), stage) {
            (Some(now), Some(then)) => {
                assert!(now <= then, "a wire of stage {now} is needed at stage {then}");
                self.delay(then - now)
            }
            _ => self,
        }
    }

    /// The wire delayed until `other` is ready.
    #[track_caller]
    pub(crate) fn with(self, other: Self) -> Self {
        self.align(other.stage())
    }

    /// The same signal, declared to belong to `stage`: how a loop is closed or a pipeline begun.
    pub(crate) fn retimed(self, stage: Option<u32>) -> Self {
        if self.stage() == stage {
            return self;
        }
        self.builder.shared(Op::Unary("", self.id), self.width(), stage).strobe_if(self.is_strobe())
    }

    /// The signal as it is on this clock, whatever its stage.
    pub(crate) fn now(self) -> Self {
        self.retimed(None)
    }

    /// Cuts the pipeline here.
    pub(crate) fn reg(self, name: &str) -> Self {
        let reset = self.is_strobe().then_some(0);
        let op = Op::Register { next: Some(self.id), enable: None, reset, domain: None };
        let stage = self.stage().map(|stage| stage + 1);
        self.builder.shared(op, self.width(), stage).named(name).strobe_if(self.is_strobe())
    }

    /// A constant of this wire's width.
    #[track_caller]
    pub(crate) fn literal(self, value: impl Into<u128>) -> Self {
        self.builder.constant(self.width(), value)
    }

    #[track_caller]
    pub(crate) fn bits(self, range: Range<u32>) -> Self {
        let low = range.start;
        let width = range.end.saturating_sub(range.start);
        assert!(range.end <= self.width(), "bits {range:?} of a {}-bit wire", self.width());
        let slice = |source, low| self.builder.shared(Op::Slice { source, low }, width, self.stage());
        match self.net(|net| (net.op.clone(), net.name.is_some())) {
            _ if width == self.width() => self,
            (Op::Constant(value), _) => {
                let kept = u128::MAX >> 128_u32.saturating_sub(width);
                self.builder.constant(width, value.checked_shr(low).unwrap_or(0) & kept)
            }
            (Op::Slice { source, low: base }, false) => slice(source, base + low),
            _ => slice(self.id, low),
        }
    }

    #[track_caller]
    pub(crate) fn field(self, low: u32, width: u32) -> Self {
        self.bits(low..low + width)
    }

    #[track_caller]
    pub(crate) fn bit(self, index: u32) -> Self {
        self.field(index, 1)
    }

    #[track_caller]
    pub(crate) fn low(self, width: u32) -> Self {
        self.field(0, width)
    }

    #[track_caller]
    pub(crate) fn high(self, width: u32) -> Self {
        self.field(self.width() - width, width)
    }

    /// All but the `count` lowest bits.
    #[track_caller]
    pub(crate) fn above(self, count: u32) -> Self {
        self.bits(count..self.width())
    }

    /// Equal pieces, from the least significant up.
    #[track_caller]
    pub(crate) fn chunks(self, width: u32) -> Vec<Self> {
        assert_eq!(self.width() % width, 0, "{} bits in pieces of {width}", self.width());
        (0..self.width() / width).map(|index| self.field(index * width, width)).collect()
    }

    /// `N` equal pieces, from the least significant up.
    #[track_caller]
    pub(crate) fn split<const N: usize>(self) -> [Self; N] {
        let pieces = self.chunks(self.width() / N as u32);
        std::array::from_fn(|index| pieces[index])
    }

    pub(crate) fn repeat(self, count: u32) -> Self {
        if count == 1 {
            return self;
        }
        self.builder.shared(Op::Repeat(self.id), self.width() * count, self.stage())
    }

    #[track_caller]
    fn extend(self, width: u32, fill: impl FnOnce(u32) -> Self) -> Self {
        assert!(width >= self.width(), "{} bits extended to {width}", self.width());
        if width == self.width() { self } else { cat([self, fill(width - self.width())]) }
    }

    #[track_caller]
    pub(crate) fn zero_extend(self, width: u32) -> Self {
        self.extend(width, |extra| self.builder.zero(extra))
    }

    /// The wire cut or extended with zeros to `width`.
    pub(crate) fn resized(self, width: u32) -> Self {
        self.low(width.min(self.width())).zero_extend(width)
    }

    /// Of `2^width` bits, the one that this wire numbers, if `condition` is set.
    pub(crate) fn one_hot(self, condition: Self) -> Self {
        condition.gate(self.builder.constant(1 << self.width(), 1_u8).shift_left(self))
    }

    /// The wire with `count` zeros put below it.
    pub(crate) fn scaled(self, count: u32) -> Self {
        if count == 0 { self } else { cat([self.builder.zero(count), self]) }
    }

    fn aligned<const N: usize>(wires: [Self; N]) -> ([NetId; N], Option<u32>) {
        let stage = wires.iter().filter_map(|wire| wire.stage()).max();
        (wires.map(|wire| wire.align(stage).id), stage)
    }

    fn infix(self, operator: &'static str, other: Self, width: u32) -> Self {
        let ([a, b], stage) = Self::aligned([self, other]);
        self.builder.shared(Op::Binary(operator, a, b), width, stage)
    }

    #[track_caller]
    fn same_width(self, operator: &'static str, other: Self, width: u32) -> Self {
        assert_eq!(self.width(), other.width(), "widths on either side of {operator}");
        self.infix(operator, other, width)
    }

    #[track_caller]
    pub(crate) fn equals(self, other: Self) -> Self {
        self.same_width("==", other, 1)
    }

    #[track_caller]
    pub(crate) fn is(self, value: impl Into<u128>) -> Self {
        self.equals(self.literal(value))
    }

    /// Unsigned less-than.
    #[track_caller]
    pub(crate) fn below(self, other: Self) -> Self {
        self.same_width("<", other, 1)
    }

    pub(crate) fn shift_left(self, amount: Self) -> Self {
        self.infix("<<", amount, self.width())
    }

    fn product(self, other: Self, signed: bool) -> Self {
        let (factors, stage) = Self::aligned([self, other]);
        self.builder.shared(Op::Product { signed, factors }, self.width() + other.width(), stage)
    }

    /// The whole unsigned product.
    pub(crate) fn times(self, other: Self) -> Self {
        self.product(other, false)
    }

    /// Adds a narrower unsigned value, wrapping.
    #[track_caller]
    pub(crate) fn plus(self, small: Self) -> Self {
        self + small.zero_extend(self.width())
    }

    /// The wire plus one, wrapping.
    pub(crate) fn successor(self) -> Self {
        self + self.literal(1_u8)
    }

    /// The wire less one, wrapping.
    pub(crate) fn predecessor(self) -> Self {
        self - self.literal(1_u8)
    }

    /// Whether any bit is set.
    pub(crate) fn any(self) -> Self {
        self.builder.shared(Op::Unary("|", self.id), 1, self.stage())
    }

    /// Whether all bits are set.
    pub(crate) fn all(self) -> Self {
        self.builder.shared(Op::Unary("&", self.id), 1, self.stage())
    }

    /// `then` where this bit is set, else `otherwise`.
    #[track_caller]
    pub(crate) fn select(self, then: Self, otherwise: Self) -> Self {
        assert_eq!(self.width(), 1, "width of a condition");
        assert_eq!(then.width(), otherwise.width(), "widths of the two choices");
        match self.net(|net| net.op.clone()) {
            Op::Constant(0) => return otherwise,
            Op::Constant(_) => return then,
            _ if then.id == otherwise.id => return then,
            _ => {}
        }
        let width = then.width();
        let ([condition, then, otherwise], stage) = Self::aligned([self, then, otherwise]);
        self.builder.shared(Op::Select { condition, then, otherwise }, width, stage)
    }

    /// `value` where this bit is set, else zero.
    #[track_caller]
    pub(crate) fn gate(self, value: Self) -> Self {
        self.select(value, value.literal(0_u8))
    }

    #[track_caller]
    pub(crate) fn sign_extend(self, width: u32) -> Self {
        self.extend(width, |extra| self.high(1).repeat(extra))
    }

    pub(crate) fn shift_right(self, amount: Self) -> Self {
        self.infix(">>", amount, self.width())
    }

    /// The whole two's complement product.
    pub(crate) fn times_signed(self, other: Self) -> Self {
        self.product(other, true)
    }

    /// The two's complement of the wire where `condition` is set.
    pub(crate) fn negated_if(self, condition: Self) -> Self {
        (self ^ condition.repeat(self.width())).plus(condition)
    }

    /// The zeros above the highest set bit, by a tree that is shallower than [`Self::normalized`].
    /// Meaningless for zero.
    pub(crate) fn leading_zeros(self) -> Self {
        let bits = self.scaled(self.width().next_power_of_two() - self.width()).chunks(2);
        let pairs = bits.into_iter().map(|pair| (pair.any(), !pair.high(1)));
        let (_, zeros) = tree(pairs, |(low_any, low_zeros), (high_any, high_zeros)| {
            (low_any | high_any, cat([high_any.select(high_zeros, low_zeros), !high_any]))
        });
        zeros
    }

    /// The wire shifted until its top bit is set, and by how much. Zero gives the largest shift.
    pub(crate) fn normalized(self) -> (Self, Self) {
        let mut value = self;
        let mut count = Vec::new();
        for step in (0..index_bits(self.width())).rev().map(|level| 1 << level) {
            let empty = (!value.high(step).any()).named(&format!("skip{step}"));
            let shifted = value.low(self.width() - step).scaled(step);
            value = empty.select(shifted, value).named(&format!("skipped{step}"));
            count.insert(0, empty);
        }
        (value, cat(count))
    }
}

impl Not for Wire<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.builder.shared(Op::Unary("~", self.id), self.width(), self.stage())
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $symbol:literal, $keeps_strobe:literal) => {
        impl $trait for Wire<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                let strobe = $keeps_strobe && (self.is_strobe() || other.is_strobe());
                self.same_width($symbol, other, self.width()).strobe_if(strobe)
            }
        }
    };
}

operator!(Add, add, "+", false);
operator!(Sub, sub, "-", false);
operator!(BitXor, bitxor, "^", false);
operator!(BitAnd, bitand, "&", true);
operator!(BitOr, bitor, "|", true);
