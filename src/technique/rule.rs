//! Rules that look at who asks, or at what the workers report. Each is written once, over
//! [`Lanes`]: a lane is a run, and a run that is simulated alone has a plain `f64`.

use prefetch_index::prefetch_index;

use crate::simd::{Lanes, each};

/// Which time a rule reads from a report.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Clock {
    Computing,
    /// From sending the request to the chunk's end.
    RoundTrip,
}

/// No report is shorter, so that rates stay finite.
pub(crate) const LEAST_REPORT_S: f64 = 1e-9;

/// What a worker will tell the master about a chunk, with its next request.
pub(crate) struct Report<V> {
    pub tasks: V,
    /// When the request that got the chunk arrived, and how long it had been under way.
    pub arrival_s: V,
    pub delay_s: V,
    pub start_s: V,
    pub end_s: V,
}

impl<V> Report<V> {
    /// The round trip in the lanes of the mask, and the computing time in the others.
    #[inline(always)]
    pub fn seconds<const N: usize>(&self, round_trip: V::Mask) -> V
    where
        V: Lanes<N>,
    {
        let whole_s = (self.end_s - self.arrival_s) + self.delay_s;
        let seconds = V::select(round_trip, whole_s, self.end_s - self.start_s);
        seconds.larger(seconds.splat(LEAST_REPORT_S))
    }
}

/// The master's side of `N` runs with the same number of workers.
pub(crate) trait Rule<const N: usize, V: Lanes<N>> {
    /// What `size` has read or worked out about a worker, and `note` needs again.
    type Record: Copy;

    /// The next size, which the engine raises to the least size and cuts to `left`. It is ignored
    /// in a lane with no tasks left.
    fn size(&mut self, workers: [usize; N], left: V) -> (V, Self::Record);

    /// Called at any time before the worker's next request: an engine knows the report as the chunk is
    /// handed out, and a real scheduler only later. It must not affect any other worker's size.
    #[inline(always)]
    fn note(&mut self, _workers: [usize; N], _record: Self::Record, _report: &Report<V>) {}

    /// Hints that these workers will soon ask.
    #[inline(always)]
    fn prefetch(&self, _workers: [usize; N]) {}
}

/// `K` reals for each worker of each of `N` runs. `K` must be even.
pub(super) struct PerWorker<const K: usize, const N: usize>(Vec<[[f64; K]; N]>);

impl<const K: usize, const N: usize> PerWorker<K, N> {
    pub fn zeros(workers: u32) -> Self {
        Self(vec![[[0.0; K]; N]; workers as usize])
    }

    #[inline(always)]
    pub fn load<V: Lanes<N>>(&self, zero: V, workers: [usize; N]) -> [V; K] {
        let records: [_; N] = each(|lane| self.0[workers[lane]][lane].as_chunks::<2>().0);
        let mut fields = [zero; K];
        for (at, pair) in fields.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            *pair = zero.load_pairs(each(|lane| &records[lane][at])).into();
        }
        fields
    }

    #[inline(always)]
    pub fn store<V: Lanes<N>>(&mut self, workers: [usize; N], fields: [V; K]) {
        for (at, pair) in fields.as_chunks::<2>().0.iter().enumerate() {
            for (lane, pair) in pair[0].pairs_with(pair[1]).into_iter().enumerate() {
                self.0[workers[lane]][lane].as_chunks_mut().0[at] = pair;
            }
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, workers: [usize; N]) {
        for (lane, worker) in workers.into_iter().enumerate() {
            prefetch_index(self.0.as_flattened(), worker * N + lane);
        }
    }
}
