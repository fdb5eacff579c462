//! Several `f32` environments side by side, as plain arrays that the compiler turns into vector instructions.

use core::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub, SubAssign};

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Mask, Real};

/// `N` numbers, each of which gets exactly the operations that an `f32` would.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub struct Lanes<const N: usize>([f32; N]);

/// A flag for each of `N` lanes, as all ones or all zeros.
#[derive(Clone, Copy, Debug)]
pub struct LaneMask<const N: usize>([u32; N]);

/// An array from a formula of its index. `array::from_fn` is not reliably inlined.
macro_rules! each {
    ($zero:expr, |$lane:ident| $value:expr) => {{
        let mut out = [$zero; N];
        let mut $lane = 0;
        while $lane < N {
            out[$lane] = $value;
            $lane += 1;
        }
        out
    }};
}

impl<const N: usize> Lanes<N> {
    /// The given number in each lane.
    #[inline(always)]
    pub const fn new(values: [f32; N]) -> Self {
        Self(values)
    }
}

impl<const N: usize> Default for Lanes<N> {
    #[inline(always)]
    fn default() -> Self {
        Self::new([0.0; N])
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $(, $assign_trait:ident $assign:ident)?;)*) => {$(
        impl<const N: usize> $trait for Lanes<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::new(each!(0.0, |lane| self.0[lane].$method(other.0[lane])))
            }
        }

        $(impl<const N: usize> $assign_trait for Lanes<N> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = $trait::$method(*self, other);
            }
        })?
    )*};
}

arithmetic! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div;
}

impl<const N: usize> Neg for Lanes<N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(each!(0.0, |lane| -self.0[lane]))
    }
}

impl<const N: usize> BitAnd for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(each!(0, |lane| self.0[lane] & other.0[lane]))
    }
}

impl<const N: usize> BitOr for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(each!(0, |lane| self.0[lane] | other.0[lane]))
    }
}

impl<const N: usize> Not for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(each!(0, |lane| !self.0[lane]))
    }
}

impl<const N: usize> Mask for LaneMask<N> {
    const NONE: Self = Self([0; N]);
    const ALL: Self = Self([!0; N]);

    #[inline(always)]
    fn any(self) -> bool {
        let mut union = 0;
        for flag in self.0 {
            union |= flag;
        }
        union != 0
    }

    #[inline(always)]
    fn lane(self, index: usize) -> bool {
        self.0[index] != 0
    }
}

impl<const N: usize> Real for Lanes<N> {
    type Mask = LaneMask<N>;
    type Lane = f32;

    const LANES: usize = N;
    const ZERO: Self = Self::new([0.0; N]);
    const HALF: Self = Self::new([0.5; N]);
    const ONE: Self = Self::new([1.0; N]);
    const TWO: Self = Self::new([2.0; N]);
    const EPSILON: Self = Self::new([f32::EPSILON; N]);
    const TINY: Self = Self::new([f32::TINY; N]);
    const INFINITY: Self = Self::new([f32::INFINITY; N]);

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::splat(value as f32)
    }

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self::new([value; N])
    }

    #[inline(always)]
    fn lane(&self, index: usize) -> f32 {
        self.0[index]
    }

    #[inline(always)]
    fn set_lane(&mut self, index: usize, value: f32) {
        self.0[index] = value;
    }

    #[inline(always)]
    fn less(self, other: Self) -> LaneMask<N> {
        LaneMask(each!(0, |lane| if self.0[lane] < other.0[lane] { !0 } else { 0 }))
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> LaneMask<N> {
        LaneMask(each!(0, |lane| if self.0[lane] <= other.0[lane] { !0 } else { 0 }))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> LaneMask<N> {
        LaneMask(each!(0, |lane| if self.0[lane] == other.0[lane] { !0 } else { 0 }))
    }

    #[inline(always)]
    fn select(mask: LaneMask<N>, yes: Self, no: Self) -> Self {
        Self::new(each!(0.0, |lane| {
            f32::from_bits(yes.0[lane].to_bits() & mask.0[lane] | no.0[lane].to_bits() & !mask.0[lane])
        }))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self::new(each!(0.0, |lane| self.0[lane].abs()))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self::new(each!(0.0, |lane| Real::sqrt(self.0[lane])))
    }
}
