//! When workers end their chunks.

use super::queue::Requester;
use super::watch::Watch;
use crate::engine::outcome::Totals;
use crate::scenario::Platform;
use crate::simd::Lanes;

/// A lane's worker belongs to that lane's platform. The results have the same bits as
/// [`Platform::finish_s`].
pub(super) trait Workers<const N: usize, V: Lanes<N>>: Sized {
    const MAY_FAIL: bool = false;

    /// The ends in the lanes that are not `active` mean nothing.
    fn finish_s(
        &mut self,
        requester: Requester<N, V>,
        start_s: V,
        work_flop: V,
        active: V::Mask,
    ) -> V;

    /// Hints at workers that will soon start about so much work at about this time, and at others
    /// that will follow.
    #[inline(always)]
    fn prefetch(&self, _soon: Requester<N, V>, _later: Requester<N, V>, _time_s: V, _work_flop: V) {
    }

    /// Those of `lanes` in which some worker will ask again.
    #[inline(always)]
    fn alive(&self, lanes: V::Mask) -> V::Mask {
        lanes
    }

    /// Called once no task is left to hand out. Workers that may fail then put their own totals in.
    #[inline(always)]
    fn recover(self, _totals: &mut [Option<Totals>; N], _masters_s: [f64; N], _watch: Watch) {}
}

/// Workers with fixed rates.
pub(super) struct Rates<'a, const N: usize>([&'a [f64]; N]);

impl<'a, const N: usize> Rates<'a, N> {
    #[inline(always)]
    pub fn new(platforms: [&'a Platform; N]) -> Self {
        Self(platforms.map(Platform::first_rates))
    }

    #[inline(always)]
    pub fn of<V: Lanes<N>>(&self, requester: Requester<N, V>) -> V {
        match requester.first_rate {
            Some(rate) => rate,
            None => requester.bits.gather(|lane| self.0[lane][requester.workers[lane]]),
        }
    }
}

impl<const N: usize, V: Lanes<N>> Workers<N, V> for Rates<'_, N> {
    #[inline(always)]
    fn finish_s(
        &mut self,
        requester: Requester<N, V>,
        start_s: V,
        work_flop: V,
        _active: V::Mask,
    ) -> V {
        start_s + work_flop / self.of(requester)
    }
}
