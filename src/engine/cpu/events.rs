//! The master's event loop, for a run in each lane. Twin of `shaders/events.wgsl`.

use super::chunks::Chunks;
use super::cursors::Cursors;
use super::queue::Queue;
use super::recovery::Mortal;
use super::steps::{self, Stepped};
use super::watch::{Chunk, Watch};
use super::workers::{Rates, Workers};
use crate::engine::outcome::Totals;
use crate::engine::planned::Planned;
use crate::simd::{Lanes, Mask, each};
use crate::technique::rule::Report;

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

/// As [`serve`], on these workers. The runs of a group all keep track of their chunks, or none does.
#[inline(always)]
pub(super) fn serve_on<const N: usize, V: Lanes<N>>(
    zero: V,
    runs: [&Planned; N],
    requests: impl Queue<N, V>,
    chunks: impl Chunks<N, V>,
    workers: impl Workers<N, V>,
    watch: Watch,
) -> [Option<Totals>; N] {
    if runs[0].run.scenario.tracks_chunks() {
        serve_with(zero, runs, requests, chunks, Mortal::new(zero, runs, workers), watch)
    } else {
        serve_with(zero, runs, requests, chunks, workers, watch)
    }
}

/// Each kind of loop is a function of its own, so that its state can stay in registers.
#[inline(never)]
fn serve_with<const N: usize, V: Lanes<N>>(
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
fn event_loop<const N: usize, V: Lanes<N>, W: Workers<N, V>>(
    zero: V,
    runs: [&Planned; N],
    mut requests: impl Queue<N, V>,
    mut chunks: impl Chunks<N, V>,
    mut workers: W,
    mut watch: Watch,
) -> [Option<Totals>; N] {
    let overhead_s = zero.gather(|lane| runs[lane].run.scenario.overhead_s);
    let delay_s = zero.gather(|lane| runs[lane].run.scenario.delay_s);
    let reply_s = zero.gather(|lane| runs[lane].run.scenario.reply_s());
    let (mut master_s, mut last_end_s, mut engaged_s, mut count) = (zero, zero, zero, zero);
    let mut handed_out = [0; N];
    loop {
        let active = workers.alive(requests.kept(chunks.remain()));
        if !active.any() {
            break;
        }
        let (arrival_s, requester) = requests.first(active);
        let worker = requester.workers;
        if let Some([soon, later]) = requests.upcoming() {
            chunks.prefetch(later.workers);
            workers.prefetch(soon, later, arrival_s, chunks.upcoming_flop());
        }
        let work_flop = chunks.next(worker, active);
        let served_s = master_s.larger(arrival_s) + overhead_s;
        // A lane that has no tasks left goes on from its master's time, if it reissues.
        master_s = if W::MAY_FAIL { V::select(active, served_s, master_s) } else { served_s };
        let start_s = master_s + reply_s;
        let end_s = workers.finish_s(requester, start_s, work_flop, active);
        requests.replace_first(requester, end_s + delay_s, active);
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
    let mut totals = each(|lane| {
        let chunks = count[lane] as u32;
        (kept >> lane & 1 == 1).then_some(Totals {
            end_s: end_s[lane],
            chunks,
            engaged_s: engaged_s[lane],
            ..Totals::default()
        })
    });
    workers.recover(&mut totals, master_s.to_array(), watch);
    totals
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
