//! Two sets of lanes as one. A loop that waits for each result before its next step gets twice as
//! much done in nearly the same time.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

use super::{LANES, Lanes, Mask, each, inlined};

const BOTH: usize = 2 * LANES;

#[derive(Clone, Copy)]
pub(crate) struct Pair<T>(pub T, pub T);

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: $operator<Output = T>> $operator for Pair<T> {
            type Output = Self;

            inlined! {
                fn $method(self, other: Self) -> Self =
                    Self(self.0.$method(other.0), self.1.$method(other.1));
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor);

impl<M: Mask> Not for Pair<M> {
    type Output = Self;

    inlined! { fn not(self) -> Self = Self(!self.0, !self.1); }
}

impl<M: Mask> Mask for Pair<M> {
    inlined! {
        fn bits(self) -> u32 = self.0.bits() | self.1.bits() << LANES;
        fn any(self) -> bool = (self.0 | self.1).any();
    }
}

#[inline(always)]
fn half<T: Copy>(values: &[T; BOTH], which: usize) -> [T; LANES] {
    values.as_chunks().0[which]
}

#[inline(always)]
fn joined<T: Copy>(low: [T; LANES], high: [T; LANES]) -> [T; BOTH] {
    each(|lane| if lane < LANES { low[lane] } else { high[lane - LANES] })
}

/// Methods that work on each half by itself.
macro_rules! by_halves {
    ($($name:ident($($other:ident)?) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)?) -> $result {
            Pair(self.0.$name($($other.0)?), self.1.$name($($other.1)?))
        }
    )*};
}

impl<V: Lanes<LANES>> Lanes<BOTH> for Pair<V> {
    type Mask = Pair<V::Mask>;

    by_halves! {
        less(other) -> Self::Mask;
        at_most(other) -> Self::Mask;
        equals(other) -> Self::Mask;
        smaller(other) -> Self;
        larger(other) -> Self;
        and_bits(other) -> Self;
        xor_bits(other) -> Self;
        rounded_down() -> Self;
        rounded_up() -> Self;
        square_root() -> Self;
    }

    inlined! {
        fn splat(self, value: f64) -> Self = Self(self.0.splat(value), self.0.splat(value));
        fn load(self, values: [f64; BOTH]) -> Self =
            Self(self.0.load(half(&values, 0)), self.0.load(half(&values, 1)));
        fn to_array(self) -> [f64; BOTH] = joined(self.0.to_array(), self.1.to_array());
        fn indices(self) -> [usize; BOTH] = joined(self.0.indices(), self.1.indices());
        fn select(mask: Self::Mask, a: Self, b: Self) -> Self =
            Self(V::select(mask.0, a.0, b.0), V::select(mask.1, a.1, b.1));
        fn load_pairs(self, pairs: [&[f64; 2]; BOTH]) -> (Self, Self) = {
            let (low, high) = (self.0.load_pairs(half(&pairs, 0)), self.0.load_pairs(half(&pairs, 1)));
            (Self(low.0, high.0), Self(low.1, high.1))
        };
        fn pairs_with(self, second: Self) -> [[f64; 2]; BOTH] =
            joined(self.0.pairs_with(second.0), self.1.pairs_with(second.1));
        fn compress(self, mask: Self::Mask) -> Self = {
            let mut values = joined(self.0.compress(mask.0).to_array(), [0.0; LANES]);
            let high = self.1.compress(mask.1).to_array();
            values[mask.0.bits().count_ones() as usize..][..LANES].copy_from_slice(&high);
            self.load(values)
        };
    }

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.vectorize(work)
    }
}
