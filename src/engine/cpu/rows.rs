//! The pending requests of runs in lockstep: a lane for each run, sorted down the rows.
//!
//! Every lane takes the same steps whatever its times are. A new request is sorted into the top row
//! and the [`HEAD`] below it. Before the head can run out of early requests it is merged with the next
//! as many rows, half as often those 2·HEAD with the next as many, and so on.
//!
//! A key is an arrival with the worker's number in its lowest bits, so one comparison moves both.
//! Where the first two keys differ in those bits alone, the exact arrivals decide.

use prefetch_index::prefetch_index;

use super::network::{merge, ordered, sort};
use super::queue::{Queue, Requester};
use crate::simd::{Lanes, Mask, each};

/// Until so many requests have been replaced, the top two rows are still the earliest of all.
const HEAD: usize = 8;
/// Settling a tie reads all of a lane's requests. A run is given up, to be simulated alone, once that
/// has taken more reads than this for each of its chunks.
const TIE_READS: usize = 32;
/// From this many workers on, their data does not fit the first-level cache.
const PREFETCH_WORKERS: usize = 512;

pub(super) struct Rows<const N: usize, V: Lanes<N>> {
    /// The top row, and then a power of two.
    rows: Vec<V>,
    /// A copy of the top row, which need not wait for a trip through memory.
    top: V,
    /// By worker and lane: the exact arrival, and the rate at time 0, which comes with the same read.
    requests: Vec<[[f64; 2]; N]>,
    first_arrival_s: V,
    /// The bits of a key that hold the worker.
    worker_bits: V,
    served: usize,
    ties: V,
    has_ties: bool,
    kept: V::Mask,
}

impl<const N: usize, V: Lanes<N>> Rows<N, V> {
    /// Every worker's first request arrives at `arrival_s`. Only the first `runs` lanes are in use.
    #[inline(always)]
    pub fn new(rates: [&[f64]; N], arrival_s: V, runs: usize) -> Self {
        let (workers, arrivals_s) = (rates[0].len(), arrival_s.to_array());
        let request = |worker| each(|lane| [arrivals_s[lane], rates[lane][worker]]);
        let (rows, zero) = (workers.next_power_of_two(), arrival_s.splat(0.0));
        // A key that is later than any other, and names worker 0.
        let never = zero.splat(2f64.powi(1000));
        Self {
            rows: vec![never; 1 + HEAD.max(rows)],
            top: never,
            requests: (0..workers).map(request).collect(),
            first_arrival_s: arrival_s,
            worker_bits: zero.splat(f64::from_bits(rows as u64 - 1)),
            served: 0,
            ties: zero,
            has_ties: false,
            kept: zero.mask(|lane| lane < runs),
        }
    }

    #[inline(always)]
    fn time_of(&self, key: V) -> V {
        key.xor_bits(key.and_bits(self.worker_bits))
    }

    #[inline(always)]
    fn request_of(&self, requester: Requester<N, V>) -> (V, Requester<N, V>) {
        let (arrival_s, rate) =
            self.top.load_pairs(each(|lane| &self.requests[requester.workers[lane]][lane]));
        (arrival_s, Requester { first_rate: Some(rate), ..requester })
    }

    #[inline(always)]
    fn asker_of(&self, key: V) -> Requester<N, V> {
        Requester::from_bits(key.and_bits(self.worker_bits))
    }
}

/// Swaps the key of a lane's first request into the top row. The two keys have the same time, so
/// the rows stay sorted by that, though not by their workers.
#[cold]
#[inline(never)]
fn move_first_to_top<const N: usize, V: Lanes<N>>(
    rows: &mut [V],
    requests: &[[[f64; 2]; N]],
    lane: usize,
) {
    let worker_bits = requests.len().next_power_of_two() - 1;
    let worker_in = |row: &V| row.to_array()[lane].to_bits() as usize & worker_bits;
    let workers = rows[..requests.len()].iter().map(worker_in);
    let first = workers.map(|worker| (requests[worker][lane][0].to_bits(), worker)).zip(0..).min();
    let row = first.map_or(0, |first| first.1);
    let (mut top, mut other) = (rows[0].to_array(), rows[row].to_array());
    std::mem::swap(&mut top[lane], &mut other[lane]);
    (rows[0], rows[row]) = (rows[0].load(top), rows[0].load(other));
}

impl<const N: usize, V: Lanes<N>> Queue<N, V> for Rows<N, V> {
    #[inline(always)]
    fn first(&mut self, active: V::Mask) -> (V, Requester<N, V>) {
        let (zero, workers) = (self.ties.splat(0.0), self.requests.len());
        // The first requests arrive together, and are served in the workers' order.
        if self.served < workers {
            let bits = zero.splat(f64::from_bits(self.served as u64));
            return self.request_of(Requester::from_bits(bits));
        }
        if self.served == workers {
            let last = self.rows.len() - 1;
            sort(&mut self.rows[..last]);
            self.top = self.rows[0];
        }
        let tied = active & self.time_of(self.rows[1]).equals(self.time_of(self.top));
        if tied.any() {
            tied.lanes().for_each(|lane| move_first_to_top(&mut self.rows, &self.requests, lane));
            (self.top, self.ties) = (self.rows[0], self.ties + zero.ones(tied));
            self.has_ties = true;
            let most = (TIE_READS * self.served / workers) as f64;
            self.kept = self.kept & self.ties.at_most(zero.splat(most));
        }
        self.request_of(self.asker_of(self.top))
    }

    #[inline(always)]
    fn replace_first(&mut self, first: Requester<N, V>, arrival_s: V, active: V::Mask) {
        let arrival_s = V::select(active, arrival_s, self.first_arrival_s);
        let mut key = self.time_of(arrival_s).xor_bits(first.bits);
        let workers = self.requests.len();
        for (lane, arrival_s) in arrival_s.to_array().into_iter().enumerate() {
            self.requests[first.workers[lane]][lane][0] = arrival_s;
        }
        self.served += 1;
        if self.served <= workers {
            self.rows[self.served - 1] = key;
            // A worker that is back at once would go before those that still wait.
            self.kept = self.kept & (!active | self.first_arrival_s.less(arrival_s));
            return;
        }
        let head = &mut self.rows[..=HEAD];
        if self.has_ties {
            for row in 0..HEAD {
                (head[row], key) = ordered(head[row + 1], key);
            }
            (self.top, head[HEAD]) = (head[0], key);
        } else {
            // Each row becomes the middle one of itself, the key and the row below. No row waits for
            // another, but the keys must be in order down to their last bits.
            self.top = head[1].smaller(key);
            for row in 1..HEAD {
                head[row] = head[row + 1].smaller(head[row].larger(key));
            }
            (head[0], head[HEAD]) = (self.top, head[HEAD].larger(key));
        }
        let replaced = self.served - workers;
        if replaced.is_multiple_of(HEAD) && workers > 1 + HEAD {
            let rows = &mut self.rows[1..];
            let most = rows.len().min(2 << replaced.trailing_zeros());
            (HEAD.ilog2() + 1..=most.ilog2()).for_each(|power| merge(&mut rows[..1 << power]));
        }
    }

    #[inline(always)]
    fn kept(&self, lanes: V::Mask) -> V::Mask {
        lanes & self.kept
    }

    #[inline(always)]
    fn upcoming(&self) -> Option<[Requester<N, V>; 2]> {
        if self.requests.len() < PREFETCH_WORKERS || self.served < self.requests.len() {
            return None;
        }
        let [soon, later] = [self.asker_of(self.rows[1]), self.asker_of(self.rows[2])];
        for (lane, worker) in later.workers.into_iter().enumerate() {
            prefetch_index(self.requests.as_flattened(), worker * N + lane);
        }
        Some([soon, later])
    }
}
