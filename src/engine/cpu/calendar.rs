//! One run's pending requests, for many workers, in a calendar queue: time is cut into buckets, and
//! only the next few are sorted.
//!
//! In a tree, each request must wait for the one before it to be put back. Here the order is known
//! ahead, so many chunks and their cache misses can overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::queue::{Queue, Requester};
use crate::simd::{InstructionSet, LANES, Lanes, Mask, each, vectorized};

/// From this many workers on, a calendar queue is faster than a tree.
pub(super) const MANY_WORKERS: u32 = 512;
/// How far ahead of their turn workers are named, so that their data can be fetched.
pub(super) const AHEAD: usize = 2 * LANES;
/// Buckets are made to hold about this many requests where those are densest.
const BUCKET: usize = 20;
/// Up to this many requests are sorted by counting.
const FEW: usize = 64;
/// The buckets' length is chosen from this many pending requests.
const SAMPLE: usize = 32;
/// A late request with more sorted ones before it than this waits in a heap.
const NEAR: usize = 128;
/// Ends a bucket's list.
const NOBODY: u32 = u32::MAX;
/// With this many buckets a second, the first holds equal times alone, and the others nothing.
const FINEST: f64 = 1e200;

/// Requests sort by their fields. Times are 0 or more, so their bits sort as they do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Request {
    arrival: u64,
    worker: u64,
}

/// Stands for the requests that are not sorted yet.
const LATER: Request = Request { arrival: f64::INFINITY.to_bits(), worker: 0 };

pub(super) struct Calendar {
    set: InstructionSet,
    /// By worker.
    arrivals_s: Vec<f64>,
    next_in_bucket: Vec<u32>,
    /// By bucket. One more takes all that comes after the last.
    first_in_bucket: Vec<u32>,
    /// Workers served one at a time, which go to their buckets before the next is sorted. A write to
    /// a place that depends on a chunk's end would hold up the reads for the chunks that follow.
    unlinked: Vec<u32>,
    from_s: f64,
    buckets_per_s: f64,
    /// The buckets before this one have been sorted into `sorted[next..end]` and `far`. Enough
    /// [`LATER`] requests follow to look ahead, and there is a free place before for each far one.
    unsorted_from: usize,
    sorted: Vec<Request>,
    next: usize,
    end: usize,
    far: BinaryHeap<Reverse<Request>>,
    /// The requests since the buckets were made that were too many for theirs.
    crowded: usize,
    /// Samples are spread at random, since the fast workers may sit at regular places.
    dice: u64,
}

impl Calendar {
    /// Every worker's first request arrives at `arrival_s`.
    pub fn new(set: InstructionSet, workers: u32, arrival_s: f64) -> Self {
        let request = |worker| Request { arrival: arrival_s.to_bits(), worker };
        let (count, buckets) = (workers as usize, 4 * workers as usize / BUCKET + 1);
        Self {
            set,
            arrivals_s: vec![arrival_s; count],
            next_in_bucket: vec![NOBODY; count],
            first_in_bucket: vec![NOBODY; buckets + 1],
            unlinked: Vec::new(),
            from_s: arrival_s,
            buckets_per_s: FINEST,
            unsorted_from: buckets,
            sorted: (0..workers.into()).map(request).chain([LATER; AHEAD + LANES]).collect(),
            next: 0,
            end: count,
            far: BinaryHeap::new(),
            crowded: 0,
            dice: 1,
        }
    }

    /// How many of the `N` requests from [`ahead(0)`](Self::ahead) are real: at least one. They are
    /// the earliest, in order.
    #[inline(always)]
    pub fn prepare<const N: usize>(&mut self) -> usize {
        if self.far.peek().is_some_and(|it| it.0 < self.sorted[self.next + N - 1]) {
            self.admit_far(N);
        }
        if self.end - self.next < AHEAD + N
            && (self.unsorted_from < self.buckets() || self.end == self.next)
        {
            self.sort_more();
        }
        N.min(self.end - self.next)
    }

    /// The arrivals and workers that are likely to come so many places later, up to [`AHEAD`].
    #[inline(always)]
    pub fn ahead<const N: usize, V: Lanes<N>>(
        &self,
        zero: V,
        places: usize,
    ) -> (V, Requester<N, V>) {
        let requests: &[[f64; 2]] = bytemuck::cast_slice(&self.sorted[self.next + places..][..N]);
        let (arrival_s, bits) = zero.load_pairs(each(|lane| &requests[lane]));
        let workers = each(|lane| requests[lane][1].to_bits() as usize);
        (arrival_s, Requester { workers, bits, first_rate: None })
    }

    /// Replaces the first `count` requests with their workers' next ones.
    #[inline(always)]
    pub fn replace<const N: usize, V: Lanes<N>>(
        &mut self,
        count: usize,
        workers: [usize; N],
        arrival_s: V,
    ) {
        let (arrivals_s, bucket) = (arrival_s.to_array(), self.bucket_of(arrival_s));
        let buckets = bucket.indices();
        for lane in 0..N {
            if lane < count {
                self.arrivals_s[workers[lane]] = arrivals_s[lane];
                self.link(workers[lane], buckets[lane]);
            }
        }
        self.next += count;
        let is_late = bucket.less(bucket.splat(f64::from(self.unsorted_from as i32)));
        for lane in is_late.lanes().take_while(|&lane| lane < count) {
            self.add_late(Request {
                arrival: arrivals_s[lane].to_bits(),
                worker: workers[lane] as u64,
            });
        }
    }

    #[inline(always)]
    fn buckets(&self) -> usize {
        self.first_in_bucket.len() - 1
    }

    #[inline(always)]
    fn bucket_of<const N: usize, V: Lanes<N>>(&self, time_s: V) -> V {
        self.place_of(time_s).rounded_down()
    }

    /// The bucket, with the share of it that is past.
    #[inline(always)]
    fn place_of<const N: usize, V: Lanes<N>>(&self, time_s: V) -> V {
        let place = (time_s - time_s.splat(self.from_s)) * time_s.splat(self.buckets_per_s);
        place.smaller(time_s.splat(f64::from(self.buckets() as i32)))
    }

    #[inline(always)]
    fn link(&mut self, worker: usize, bucket: usize) {
        self.next_in_bucket[worker] =
            std::mem::replace(&mut self.first_in_bucket[bucket], worker as u32);
    }

    /// Adds a request whose bucket has been sorted already.
    #[inline(never)]
    fn add_late(&mut self, request: Request) {
        if self.next + NEAR < self.end && self.sorted[self.next + NEAR] < request {
            self.far.push(Reverse(request));
        } else {
            self.insert(request);
        }
    }

    #[inline(always)]
    fn insert(&mut self, request: Request) {
        self.next -= 1;
        let (sorted, mut place) = (&mut self.sorted[self.next..], 0);
        while sorted[place + 1].arrival < request.arrival || sorted[place + 1] < request {
            sorted[place] = sorted[place + 1];
            place += 1;
        }
        sorted[place] = request;
    }

    /// Moves the far requests that belong among the earliest `count` there.
    #[cold]
    fn admit_far(&mut self, count: usize) {
        while let Some(&Reverse(request)) =
            self.far.peek().filter(|it| it.0 < self.sorted[self.next + count - 1])
        {
            self.far.pop();
            self.insert(request);
        }
    }

    #[inline(never)]
    fn sort_more(&mut self) {
        if self.unsorted_from == self.buckets() || 32 * self.crowded > self.arrivals_s.len() {
            vectorized!(self.set, zero => self.make_buckets(zero));
        }
        while let Some(worker) = self.unlinked.pop().map(|worker| worker as usize) {
            self.link(worker, self.place_of(self.arrivals_s[worker]) as usize);
        }
        if self.next > self.far.len() + 4 * NEAR {
            self.sorted.copy_within(self.next..self.end, self.far.len());
            (self.next, self.end) = (self.far.len(), self.end - self.next + self.far.len());
        }
        self.sorted.truncate(self.end);
        while self.sorted.len() < self.end + BUCKET * 3 / 4 && self.unsorted_from < self.buckets() {
            let mut worker = self.first_in_bucket[self.unsorted_from] as usize;
            while let Some(&next) = self.next_in_bucket.get(worker) {
                let arrival = self.arrivals_s[worker].to_bits();
                self.sorted.push(Request { arrival, worker: worker as u64 });
                worker = next as usize;
            }
            self.unsorted_from += 1;
        }
        vectorized!(self.set, zero => sort(zero, &mut self.sorted[self.end..]));
        self.crowded += (self.sorted.len() - self.end).saturating_sub(2 * BUCKET);
        self.end = self.sorted.len();
        self.sorted.extend([LATER; AHEAD + LANES]);
    }

    /// Starts the buckets again at the earliest request. They reach past about an eighth of the
    /// requests at the least, which pays for this pass over all of them.
    #[inline(always)]
    fn make_buckets<const N: usize, V: Lanes<N>>(&mut self, zero: V) {
        let workers = self.arrivals_s.len();
        let mut sample = [(); SAMPLE].map(|()| {
            self.dice = self.dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            self.arrivals_s[(((self.dice >> 32) * workers as u64) >> 32) as usize].to_bits()
        });
        sample.sort_unstable();
        let sample_s = sample.map(f64::from_bits);
        let earliest = self.arrivals_s.iter().map(|it| it.to_bits() as i64).min();
        self.from_s = f64::from_bits(earliest.unwrap_or(0) as u64);
        let quarters_s = sample_s.windows(SAMPLE / 4 + 1).map(|it| it[SAMPLE / 4] - it[0]);
        let densest_s =
            quarters_s.fold(f64::INFINITY, f64::smaller) / (workers / 4 / BUCKET + 1) as f64;
        let least_s = 2.0 * (sample_s[SAMPLE / 8] - self.from_s) / self.buckets() as f64;
        self.buckets_per_s = (1.0 / densest_s.larger(least_s)).smaller(FINEST);

        self.first_in_bucket.fill(NOBODY);
        self.far.clear();
        self.unlinked.clear();
        (self.unsorted_from, self.crowded, self.next, self.end) = (0, 0, 0, 0);
        for from in (0..workers).step_by(N) {
            let arrival_s = zero.gather(|lane| self.arrivals_s[(from + lane).min(workers - 1)]);
            for (worker, bucket) in (from..workers).zip(self.bucket_of(arrival_s).indices()) {
                self.link(worker, bucket);
            }
        }
    }
}

/// Puts each of a few requests in its place by counting the earlier ones, which needs no branch.
#[inline(always)]
fn sort<const N: usize, V: Lanes<N>>(zero: V, requests: &mut [Request]) {
    let count = requests.len();
    if count <= FEW {
        let (mut unsorted, mut times_s, mut places) = ([LATER; FEW], [0.0; FEW], [0; FEW]);
        for (at, request) in requests.iter().enumerate() {
            (unsorted[at], times_s[at]) = (*request, f64::from_bits(request.arrival));
        }
        for from in (0..count).step_by(4 * N) {
            let own: [V; 4] = each(
                #[inline(always)]
                |part| zero.load(times_s[from..].as_chunks().0[part]),
            );
            let mut earlier = [zero; 4];
            for &time_s in &times_s[..count] {
                for (earlier, own) in earlier.iter_mut().zip(own) {
                    *earlier = V::select(
                        zero.splat(time_s).less(own),
                        *earlier + zero.splat(1.0),
                        *earlier,
                    );
                }
            }
            for (places, earlier) in places[from..].as_chunks_mut().0.iter_mut().zip(earlier) {
                *places = earlier.indices();
            }
        }
        let mut total = 0;
        for (&place, &request) in places[..count].iter().zip(&unsorted) {
            requests[place] = request;
            total += place;
        }
        // Equal times have claimed the same place unless the places add up.
        if 2 * total + count == count * count {
            return;
        }
        requests.copy_from_slice(&unsorted[..count]);
    }
    requests.sort_unstable();
}

impl Queue<1, f64> for Calendar {
    #[inline(always)]
    fn first(&mut self, _active: bool) -> (f64, Requester<1, f64>) {
        self.prepare::<1>();
        self.ahead(0.0, 0)
    }

    #[inline(always)]
    fn replace_first(&mut self, first: Requester<1, f64>, arrival_s: f64, _active: bool) {
        let [worker] = first.workers;
        (self.arrivals_s[worker], self.next) = (arrival_s, self.next + 1);
        if self.place_of(arrival_s) < f64::from(self.unsorted_from as i32) {
            self.add_late(Request { arrival: arrival_s.to_bits(), worker: worker as u64 });
        } else {
            self.unlinked.push(worker as u32);
        }
    }

    #[inline(always)]
    fn upcoming(&self) -> Option<[Requester<1, f64>; 2]> {
        Some([AHEAD / 2, AHEAD].map(|places| self.ahead(0.0, places).1))
    }
}
