//! The master's event loop, for a run in each lane. Twin of `shaders/events.wgsl`.

use super::chunks::Chunks;
use super::cursors::Cursors;
use super::steps::{self, Stepped};
use super::workers::{Rates, Workers};
use super::{Chunk, Planned, Totals, Watch};
use crate::simd::{Lanes, Mask, NO_FRACTION, each};
use crate::technique::rule::Report;

/// The worker of a request in each lane, in the forms that are needed.
#[derive(Clone, Copy)]
pub(super) struct Asker<const N: usize, V> {
    pub workers: [usize; N],
    /// Reals whose bits are those numbers.
    pub bits: V,
    /// Their rates at time 0, if the queue has those at hand.
    pub first_rate: Option<V>,
}

impl<const N: usize, V: Lanes<N>> Asker<N, V> {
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
    fn first(&mut self, active: V::Mask) -> (V, Asker<N, V>);

    /// Replaces the first request with its worker's next.
    fn replace_first(&mut self, first: Asker<N, V>, arrival_s: V, active: V::Mask);

    /// Those of `lanes` that the queue has not given up.
    #[inline(always)]
    fn kept(&self, lanes: V::Mask) -> V::Mask {
        lanes
    }

    /// Workers that are likely to be served soon and a little later, if their data is worth fetching.
    #[inline(always)]
    fn upcoming(&self) -> Option<[Asker<N, V>; 2]> {
        None
    }
}

/// Each run's totals, unless the queue has given it up.
#[inline(always)]
pub(super) fn serve<const N: usize, V: Lanes<N>>(
    zero: V,
    runs: [&Planned; N],
    requests: impl Queue<N, V>,
    chunks: impl Chunks<N, V>,
    watch: Watch,
) -> [Option<Totals>; N] {
    let platforms = runs.map(|it| &*it.run.scenario.platform);
    if !platforms.iter().any(|platform| platform.varies()) {
        serve_on(zero, runs, requests, chunks, Rates::new(platforms), watch)
    } else if const { N > 1 } && platforms.into_iter().all(steps::suits) {
        serve_on(zero, runs, requests, chunks, Stepped::new(zero, platforms), watch)
    } else {
        serve_on(zero, runs, requests, chunks, platforms.map(Cursors::new), watch)
    }
}

/// Each kind of loop is a function of its own, so that its state can stay in registers.
#[inline(never)]
pub(super) fn serve_on<const N: usize, V: Lanes<N>>(
    zero: V,
    runs: [&Planned; N],
    requests: impl Queue<N, V>,
    chunks: impl Chunks<N, V>,
    workers: impl Workers<N, V>,
    watch: Watch,
) -> [Option<Totals>; N] {
    zero.vectorize(
        #[inline(always)]
        move || event_loop(zero, runs, requests, chunks, workers, watch),
    )
}

#[inline(always)]
fn event_loop<const N: usize, V: Lanes<N>>(
    zero: V,
    runs: [&Planned; N],
    mut requests: impl Queue<N, V>,
    mut chunks: impl Chunks<N, V>,
    mut workers: impl Workers<N, V>,
    mut watch: Watch,
) -> [Option<Totals>; N] {
    let overhead_s = zero.gather(|lane| runs[lane].run.scenario.overhead_s);
    let delay_s = zero.gather(|lane| runs[lane].run.scenario.delay_s);
    let (mut master_s, mut last_end_s, mut engaged_s, mut count) = (zero, zero, zero, zero);
    let mut handed_out = [0; N];
    loop {
        let active = requests.kept(chunks.remain());
        if !active.any() {
            break;
        }
        let (arrival_s, asker) = requests.first(active);
        let worker = asker.workers;
        if let Some([soon, later]) = requests.upcoming() {
            chunks.prefetch(later.workers);
            workers.prefetch(soon, later, arrival_s, chunks.upcoming_flop());
        }
        let work_flop = chunks.next(worker, active);
        master_s = master_s.larger(arrival_s) + overhead_s;
        let start_s = master_s + delay_s;
        let end_s = workers.finish_s(asker, start_s, work_flop, active);
        requests.replace_first(asker, end_s + delay_s, active);
        last_end_s = V::select(active, last_end_s.larger(end_s), last_end_s);
        engaged_s = V::select(active, engaged_s + (end_s - arrival_s), engaged_s);
        count = count + zero.ones(active);
        chunks.note(worker, |tasks| Report { tasks, arrival_s, delay_s, start_s, end_s });
        if let Some(watch) = &mut watch {
            let times_s = [start_s.to_array(), end_s.to_array()];
            show(*watch, active.bits(), &mut handed_out, worker, chunks.last_sizes(), times_s);
        }
    }
    let kept = requests.kept(zero.equals(zero)).bits();
    let (end_s, count, engaged_s) = (last_end_s.to_array(), count.to_array(), engaged_s.to_array());
    each(|lane| {
        let chunks = count[lane] as u32;
        (kept >> lane & 1 == 1).then_some(Totals {
            end_s: end_s[lane],
            chunks,
            engaged_s: engaged_s[lane],
        })
    })
}

#[cold]
fn show<const N: usize>(
    watch: &mut dyn FnMut(usize, Chunk),
    active: u32,
    handed_out: &mut [u32; N],
    workers: [usize; N],
    sizes: [u32; N],
    [starts_s, ends_s]: [[f64; N]; 2],
) {
    for lane in (0..N).filter(|lane| active >> lane & 1 == 1) {
        let (worker, first_task, tasks) = (workers[lane], handed_out[lane], sizes[lane]);
        watch(
            lane,
            Chunk { worker, first_task, tasks, start_s: starts_s[lane], end_s: ends_s[lane] },
        );
        handed_out[lane] += tasks;
    }
}
