//! One run with many workers and listed sizes, a batch of requests at a time.
//!
//! Only the master's clock is sequential. The ends of a batch's chunks do not depend on each other,
//! so they are found in the lanes of one vector. A batch is cut short where one of its own workers
//! is back in time to go before the rest.

use super::calendar::{AHEAD, Calendar, MANY_WORKERS};
use super::chunks::{BLOCK, Reader};
use super::steps::{self, Stepped};
use super::workers::{Rates, Workers};
use crate::engine::outcome::Totals;
use crate::engine::planned::Planned;
use crate::simd::{Lanes, Mask, each};
use crate::technique::Family;

/// Whether a run can be simulated this way.
pub(super) fn has_batches(Planned { run, plan, .. }: &Planned) -> bool {
    plan.family() == Family::Listed
        && !run.scenario.tracks_chunks()
        && run.scenario.workers() >= MANY_WORKERS
        && steps::suits(&run.scenario.platform)
}

#[inline(always)]
pub(super) fn run<const N: usize, V: Lanes<N>>(
    zero: V,
    planned: &Planned,
    requests: Calendar,
) -> Totals {
    let platform = &*planned.run.scenario.platform;
    if platform.varies() {
        serve(zero, planned, requests, Stepped::new(zero, [platform; N]))
    } else {
        serve(zero, planned, requests, Rates::new([platform; N]))
    }
}

#[inline(always)]
fn serve<const N: usize, V: Lanes<N>>(
    zero: V,
    planned: &Planned,
    mut requests: Calendar,
    mut workers: impl Workers<N, V>,
) -> Totals {
    let (scenario, chunks) = (&planned.run.scenario, planned.chunks() as usize);
    let (mut reader, delay_s) = (Reader::new(planned), zero.splat(scenario.delay_s));
    let reply_s = zero.splat(scenario.reply_s());
    let (mut master_s, mut last_end_s, mut engaged_s) = (0.0, zero, 0.0);
    let lane_numbers = zero.gather(|lane| lane as f64);
    for block_start in (0..chunks).step_by(BLOCK) {
        reader.read_block(zero);
        let (mut done, block) = (0, BLOCK.min(chunks - block_start));
        while done < block {
            let mut count = requests.prepare::<N>().min(block - done);
            let (arrival_s, requester) = requests.ahead(zero, 0);
            let work_flop =
                zero.load(*reader.work_flop[done..].first_chunk().expect("it is padded"));
            let (soon, later) = (requests.ahead(zero, AHEAD / 2).1, requests.ahead(zero, AHEAD).1);
            workers.prefetch(soon, later, arrival_s, work_flop);
            reader.prefetch::<N>(done);

            let (arrivals_s, mut clock_s) = (arrival_s.to_array(), master_s);
            let clocks_s: [f64; N] = each(|lane| {
                clock_s = clock_s.larger(arrivals_s[lane]) + scenario.overhead_s;
                clock_s
            });
            let active = lane_numbers.less(zero.splat(f64::from(count as i32)));
            let end_s =
                workers.finish_s(requester, zero.load(clocks_s) + reply_s, work_flop, active);

            let next_s = end_s + delay_s;
            if next_s.at_most(zero.splat(arrivals_s[N - 1])).any() {
                count = still_first(&arrivals_s[..count], &next_s.to_array());
            }
            requests.replace(count, requester.workers, next_s);
            let served = lane_numbers.less(zero.splat(f64::from(count as i32)));
            for time_s in V::select(served, end_s - arrival_s, zero).to_array() {
                engaged_s += time_s;
            }
            last_end_s = last_end_s.larger(V::select(served, end_s, zero));
            (master_s, done) = (clocks_s[count - 1], done + count);
        }
    }
    let end_s = last_end_s.to_array().into_iter().fold(0.0, f64::larger);
    Totals { end_s, chunks: chunks as u32, engaged_s, ..Totals::default() }
}

/// How many of a batch's requests arrive before any worker of the batch is back.
#[cold]
fn still_first(arrivals_s: &[f64], next_s: &[f64]) -> usize {
    let mut soonest_s = f64::INFINITY;
    let goes_first = |&(&arrival_s, &next_s): &(&f64, &f64)| {
        let before_s = soonest_s;
        soonest_s = soonest_s.smaller(next_s);
        arrival_s < before_s
    };
    arrivals_s.iter().zip(next_s).take_while(goes_first).count()
}
