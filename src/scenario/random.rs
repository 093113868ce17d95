//! Portable randomness. Whatever is drawn has a seed of its own, derived from what it is, so no
//! result depends on the order of drawing or on the number of threads.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use twox_hash::XxHash64;

pub(crate) type Generator = Xoshiro256PlusPlus;

/// A node in a tree of seeds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Seed(pub u64);

impl Seed {
    /// The seed for one purpose.
    pub fn of(self, purpose: &str) -> Self {
        Self(XxHash64::oneshot(self.0, purpose.as_bytes()))
    }

    /// The seed for one of many.
    pub fn nth(self, index: u64) -> Self {
        Self(XxHash64::oneshot(self.0, &index.to_le_bytes()))
    }

    pub fn generator(self) -> Generator {
        Generator::from_rng(&mut SplitMix64::seed_from_u64(self.0))
    }
}

/// Uniform in [0, 1). Spelt out, since `rand` may change how it makes floats.
#[inline]
pub(crate) fn unit(generator: &mut Generator) -> f64 {
    (generator.next_u64() >> 11) as i64 as f64 / (1u64 << 53) as f64
}

pub(crate) fn log_uniform(generator: &mut Generator, low: f64, high: f64) -> f64 {
    low * libm::pow(high / low, unit(generator))
}

#[cfg_attr(not(feature = "dataset"), expect(dead_code))]
pub(crate) fn shuffle<T>(generator: &mut Generator, items: &mut [T]) {
    for last in (1..items.len()).rev() {
        items.swap(last, (unit(generator) * (last + 1) as f64) as usize);
    }
}
