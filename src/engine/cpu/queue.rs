//! What the event loop needs of a queue of pending requests.

use crate::simd::{Lanes, NO_FRACTION, each};

/// The worker of a request in each lane, in the forms that are needed.
#[derive(Clone, Copy)]
pub(super) struct Requester<const N: usize, V> {
    pub workers: [usize; N],
    /// Reals whose bits are those numbers.
    pub bits: V,
    /// Their rates at time 0, if the queue has those at hand.
    pub first_rate: Option<V>,
}

impl<const N: usize, V: Lanes<N>> Requester<N, V> {
    #[inline(always)]
    pub fn from_bits(bits: V) -> Self {
        let lanes = bits.to_array();
        Self { workers: each(|lane| lanes[lane].to_bits() as usize), bits, first_rate: None }
    }

    #[inline(always)]
    pub fn new(zero: V, workers: [usize; N]) -> Self {
        Self {
            workers,
            bits: zero.gather(|lane| f64::from_bits(workers[lane] as u64)),
            first_rate: None,
        }
    }

    #[inline(always)]
    pub fn number(&self) -> V {
        let no_fraction = self.bits.splat(NO_FRACTION);
        self.bits.xor_bits(no_fraction) - no_fraction
    }
}

/// One pending request for each worker of each run.
pub(super) trait Queue<const N: usize, V: Lanes<N>> {
    /// In each `active` lane, the earliest arrival and its worker; of equal ones, the lowest worker's.
    fn first(&mut self, active: V::Mask) -> (V, Requester<N, V>);

    /// Replaces the first request with its worker's next.
    fn replace_first(&mut self, first: Requester<N, V>, arrival_s: V, active: V::Mask);

    /// Those of `lanes` that the queue has not given up.
    #[inline(always)]
    fn kept(&self, lanes: V::Mask) -> V::Mask {
        lanes
    }

    /// Workers that are likely to be served soon and a little later, if their data is worth fetching.
    #[inline(always)]
    fn upcoming(&self) -> Option<[Requester<N, V>; 2]> {
        None
    }
}
