//! Arithmetic on several reals at once, with a plain `f64` as the case of one lane.
//!
//! Every operation rounds as IEEE 754 says, so a lane gets the bits that an `f64` would.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8, mask64x8};

/// The lanes of a [`Vector`]. That is one register of AVX-512, two of AVX2 and four of NEON.
pub(crate) const LANES: usize = 8;

/// From here on, every `f64` is a whole number, which its low bits hold.
pub(crate) const NO_FRACTION: f64 = (1u64 << 52) as f64;

/// An array with a value for each lane. Unlike `array::from_fn`, it is always inlined.
#[inline(always)]
pub(crate) fn each<const N: usize, T: Copy>(mut of_lane: impl FnMut(usize) -> T) -> [T; N] {
    let mut values = [of_lane(0); N];
    for (lane, value) in values.iter_mut().enumerate().skip(1) {
        *value = of_lane(lane);
    }
    values
}

/// A truth value for each lane.
pub(crate) trait Mask:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// Bit `n` is lane `n`.
    fn bits(self) -> u32;

    fn any(self) -> bool;

    /// The numbers of the lanes that are true.
    #[inline(always)]
    fn lanes(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits();
        std::iter::from_fn(move || {
            let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            lane
        })
    }
}

/// `N` reals. A value is also the proof that the processor has its instructions, so new values are
/// made from an old one, whose lanes do not matter: `zero.splat(1.0)`.
///
/// Counts of tasks are kept in lanes too. They are below 2^31, and so exact.
pub(crate) trait Lanes<const N: usize>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Mask: Mask;

    fn splat(self, value: f64) -> Self;
    fn load(self, values: [f64; N]) -> Self;
    fn to_array(self) -> [f64; N];
    /// The first and the second of each lane's pair. It takes half the reads of two gathers.
    fn load_pairs(self, pairs: [&[f64; 2]; N]) -> (Self, Self);
    fn pairs_with(self, second: Self) -> [[f64; 2]; N];

    fn less(self, other: Self) -> Self::Mask;
    fn at_most(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;

    /// Neither may be NaN.
    fn smaller(self, other: Self) -> Self;
    fn larger(self, other: Self) -> Self;
    fn rounded_down(self) -> Self;
    fn rounded_up(self) -> Self;
    fn square_root(self) -> Self;

    fn and_bits(self, other: Self) -> Self;
    fn xor_bits(self, other: Self) -> Self;

    /// The lanes where `mask` is true, moved to the front. The rest mean nothing.
    #[cfg_attr(not(feature = "study"), allow(dead_code))]
    fn compress(self, mask: Self::Mask) -> Self;

    /// Whole numbers from 0 to 2^32 − 1, as indices.
    fn indices(self) -> [usize; N];

    /// Calls `work` with this set's instructions, from a function that is not inlined.
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;

    /// A value for each lane.
    #[inline(always)]
    fn gather(self, of_lane: impl FnMut(usize) -> f64) -> Self {
        self.load(each(of_lane))
    }

    /// A truth value for each lane.
    #[inline(always)]
    fn mask(self, mut of_lane: impl FnMut(usize) -> bool) -> Self::Mask {
        self.splat(0.0).less(self.gather(|lane| u8::from(of_lane(lane)).into()))
    }

    /// `self - other`, or 0 if that is negative. It is the shaders' only subtraction.
    #[inline(always)]
    fn excess(self, other: Self) -> Self {
        (self - other).larger(self.splat(0.0))
    }

    /// 1 where `mask` is true, and 0 elsewhere.
    #[inline(always)]
    fn ones(self, mask: Self::Mask) -> Self {
        Self::select(mask, self.splat(1.0), self.splat(0.0))
    }
}

impl Mask for bool {
    #[inline(always)]
    fn bits(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn any(self) -> bool {
        self
    }
}

/// Defines methods that are each one expression, and always inlined.
macro_rules! inlined {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)*) => {
        $(#[inline(always)] fn $name($($parameters)*) -> $result { $body })*
    };
}
pub(crate) use inlined;

impl Lanes<1> for f64 {
    type Mask = bool;

    inlined! {
        fn splat(self, value: f64) -> Self = value;
        fn load(self, values: [f64; 1]) -> Self = values[0];
        fn to_array(self) -> [f64; 1] = [self];
        fn load_pairs(self, [pair]: [&[f64; 2]; 1]) -> (Self, Self) = (pair[0], pair[1]);
        fn pairs_with(self, second: Self) -> [[f64; 2]; 1] = [[self, second]];
        fn less(self, other: Self) -> bool = self < other;
        fn at_most(self, other: Self) -> bool = self <= other;
        fn equals(self, other: Self) -> bool = self == other;
        fn select(mask: bool, a: Self, b: Self) -> Self = if mask { a } else { b };
        // `f64::min` and `max` also look for NaN, which makes them several times slower.
        fn smaller(self, other: Self) -> Self = if self < other { self } else { other };
        fn larger(self, other: Self) -> Self = if self > other { self } else { other };
        fn rounded_down(self) -> Self = self.floor();
        fn rounded_up(self) -> Self = self.ceil();
        fn square_root(self) -> Self = self.sqrt();
        fn and_bits(self, other: Self) -> Self = Self::from_bits(self.to_bits() & other.to_bits());
        fn xor_bits(self, other: Self) -> Self = Self::from_bits(self.to_bits() ^ other.to_bits());
        fn compress(self, _mask: bool) -> Self = self;
        fn indices(self) -> [usize; 1] = [(self + NO_FRACTION).to_bits() as u32 as usize];
    }

    /// Rounding is a call into the maths library on plain x86-64, and one instruction with AVX2.
    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if super::InstructionSet::in_use() != super::InstructionSet::Scalar
            && let Some(token) = fearless_simd::Level::new().as_avx2()
        {
            return token.vectorize(work);
        }
        work()
    }
}

/// [`LANES`] reals in the registers of the instruction set `S`.
#[derive(Clone, Copy)]
pub(crate) struct Vector<S: Simd>(f64x8<S>);

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn zero(token: S) -> Self {
        Self(f64x8::splat(token, 0.0))
    }

    /// Four of the pairs, side by side.
    #[inline(always)]
    fn join(self, pairs: [&[f64; 2]; LANES], from: usize) -> f64x8<S> {
        let token = self.0.simd;
        let low = f64x2::load_array_ref(token, pairs[from]);
        let high = f64x2::load_array_ref(token, pairs[from + 2]);
        let low = low.combine(f64x2::load_array_ref(token, pairs[from + 1]));
        low.combine(high.combine(f64x2::load_array_ref(token, pairs[from + 3])))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Vector<S> {
            type Output = Self;

            inlined! { fn $method(self, other: Self) -> Self = Self(self.0.$method(other.0)); }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Mask for mask64x8<S> {
    inlined! {
        fn bits(self) -> u32 = self.to_bitmask() as u32;
        fn any(self) -> bool = self.any_true();
    }
}

impl<S: Simd> Lanes<LANES> for Vector<S> {
    type Mask = mask64x8<S>;

    inlined! {
        fn splat(self, value: f64) -> Self = Self(f64x8::splat(self.0.simd, value));
        fn load(self, values: [f64; LANES]) -> Self = Self(f64x8::load_array(self.0.simd, values));
        fn to_array(self) -> [f64; LANES] = self.0.to_array();
        fn load_pairs(self, pairs: [&[f64; 2]; LANES]) -> (Self, Self) = {
            let (first, second) = self.join(pairs, 0).deinterleave(self.join(pairs, 4));
            (Self(first), Self(second))
        };
        fn pairs_with(self, second: Self) -> [[f64; 2]; LANES] = {
            let (low, high) = self.0.interleave(second.0);
            bytemuck::cast([low.to_array(), high.to_array()])
        };
        fn less(self, other: Self) -> Self::Mask = self.0.simd_lt(other.0);
        fn at_most(self, other: Self) -> Self::Mask = self.0.simd_le(other.0);
        fn equals(self, other: Self) -> Self::Mask = self.0.simd_eq(other.0);
        fn select(mask: Self::Mask, a: Self, b: Self) -> Self = Self(mask.select(a.0, b.0));
        fn smaller(self, other: Self) -> Self = Self(self.0.min(other.0));
        fn larger(self, other: Self) -> Self = Self(self.0.max(other.0));
        fn rounded_down(self) -> Self = Self(self.0.floor());
        fn rounded_up(self) -> Self = Self(self.0.ceil());
        fn square_root(self) -> Self = Self(self.0.sqrt());
        fn and_bits(self, other: Self) -> Self =
            Self(f64x8::from_bits(self.0.to_bits() & other.0.to_bits()));
        fn xor_bits(self, other: Self) -> Self =
            Self(f64x8::from_bits(self.0.to_bits() ^ other.0.to_bits()));
        fn compress(self, mask: Self::Mask) -> Self = Self(self.0.compress(mask));
        fn indices(self) -> [usize; LANES] = {
            let shifted = (self.0 + NO_FRACTION).to_array();
            each(|lane| shifted[lane].to_bits() as u32 as usize)
        };
    }

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.simd.vectorize(work)
    }
}
