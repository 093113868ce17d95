//! Runs on one core: O(log P) per chunk, and nothing per task.
//!
//! Runs that are alike advance in lockstep, one in each lane of a vector. A run with many workers and
//! listed sizes serves a batch of requests at a time. Any other run goes alone, a request at a time.

mod batches;
mod calendar;
mod chunks;
mod cursors;
mod dealt;
mod events;
pub(super) mod groups;
mod network;
mod queue;
pub(super) mod recovery;
mod rows;
mod stealing;
mod steps;
mod tree;
mod watch;
mod workers;

use self::batches::has_batches;
use self::calendar::{Calendar, MANY_WORKERS};
use self::chunks::{Listed, Ruled};
use self::events::{serve, serve_on};
use self::queue::Queue;
use self::rows::Rows;
use self::tree::Tree;
pub(crate) use self::watch::Chunk;
use self::watch::Watch;
use self::workers::Rates;
use super::outcome::{Outcome, Totals};
use super::planned::Planned;
use super::run::Lists;
use crate::simd::{InstructionSet, LANES, Lanes, Pair, each, vectorized};
use crate::technique::adaptive::Adaptive;
use crate::technique::bold::Bold;
use crate::technique::lb4omp::Lb4omp;
use crate::technique::measured::Measured;
use crate::technique::weighted::Weighted;
use crate::technique::{Constants, Family};

/// Simulates one of the [`groups`].
pub(super) fn outcomes(set: InstructionSet, runs: &[&Planned]) -> Vec<Outcome> {
    let mut lists: Vec<Lists> = runs.iter().map(|it| it.lists()).collect();
    let mut list = |at: usize, chunk: Chunk| {
        let is_listed = runs[at].run.lists_sizes && !chunk.is_copy();
        lists[at].sizes.extend(is_listed.then_some(chunk.tasks));
        lists[at].tally(chunk.worker, chunk.tasks, chunk.start_s, chunk.end_s);
    };
    let records_chunks = runs.iter().any(|it| it.run.lists_sizes || it.run.tallies);
    let watch: Watch = records_chunks.then_some(&mut list);
    let totals = match runs {
        [only] => vec![Some(alone(set, only, watch))],
        _ => in_lockstep(set, runs, watch),
    };
    let outcome = |((&run, totals), lists)| match totals {
        Some(totals) => Outcome::new(run, totals, lists),
        None => outcomes(set, &[run]).remove(0),
    };
    runs.iter().zip(totals).zip(lists).map(outcome).collect()
}

pub(super) fn alone(set: InstructionSet, planned: &Planned, watch: Watch) -> Totals {
    let Planned { run, plan, .. } = planned;
    let (workers, arrival_s) = (run.scenario.workers(), run.first_arrival_s());
    match plan.constants {
        Constants::Dealt(blocks) => dealt::run(planned, blocks, watch),
        Constants::Stealing => stealing::run(planned, watch),
        _ if has_batches(planned) && set != InstructionSet::Scalar && watch.is_none() => {
            let requests = Calendar::new(set, workers, arrival_s);
            vectorized!(set, zero => batches::run(zero, planned, requests))
        }
        // The requests that never come would spoil a calendar's buckets.
        _ if workers >= MANY_WORKERS && run.scenario.failures.is_none() => {
            on_queue(planned, Calendar::new(set, workers, arrival_s), watch)
        }
        _ => on_queue(planned, Tree::new(workers, arrival_s), watch),
    }
}

fn on_queue(planned: &Planned, requests: impl Queue<1, f64>, watch: Watch) -> Totals {
    let (Planned { run, plan, .. }, runs) = (planned, [planned]);
    let (tasks, workers) = (run.scenario.tasks(), run.scenario.workers());
    let [totals] = match plan.constants {
        Constants::Own(definition) => {
            let rule = definition.start(&run.scenario);
            serve(0.0, runs, requests, Ruled::new(0.0, runs, rule), watch)
        }
        Constants::Bold(constants) => {
            let rule = Bold::new(constants, plan.least.into(), tasks, workers);
            serve(0.0, runs, requests, Ruled::new(0.0, runs, rule), watch)
        }
        Constants::Lb4omp(variant) => {
            let rule = Lb4omp::new(variant, plan.least, tasks, run.rates());
            serve(0.0, runs, requests, Ruled::new(0.0, runs, rule), watch)
        }
        _ => by_family(0.0, runs, requests, watch),
    };
    totals.expect("the queue of a single run never gives up")
}

/// A run with no totals has too many ties, and must go [`alone`].
fn in_lockstep(set: InstructionSet, runs: &[&Planned], watch: Watch) -> Vec<Option<Totals>> {
    let mut totals = vectorized!(set, zero => on_rows(zero, runs, watch), else Vec::new());
    totals.resize(runs.len(), None);
    totals
}

#[inline(always)]
fn on_rows<V: Lanes<LANES>>(zero: V, runs: &[&Planned], watch: Watch) -> Vec<Option<Totals>> {
    if runs.len() <= LANES {
        let (runs, requests) = in_lanes(zero, runs);
        return by_family(zero, runs, requests, watch).to_vec();
    }
    // Only listed sizes on fixed rates come in such groups.
    let zero = Pair(zero, zero);
    let (runs, requests) = in_lanes(zero, runs);
    let rates = Rates::new(runs.map(|it| &*it.run.scenario.platform));
    serve_on(zero, runs, requests, Listed::new(zero, runs), rates, watch).to_vec()
}

/// Spare lanes repeat the last run, and are never active.
#[inline(always)]
fn in_lanes<'a, const N: usize, V: Lanes<N>>(
    zero: V,
    runs: &[&'a Planned],
) -> ([&'a Planned; N], Rows<N, V>) {
    let lanes = each(|lane| runs[lane.min(runs.len() - 1)]);
    let arrival_s = zero.gather(|lane| lanes[lane].run.first_arrival_s());
    let rates = lanes.map(|it| it.run.scenario.platform.first_rates());
    (lanes, Rows::new(rates, arrival_s, runs.len()))
}

#[inline(always)]
fn by_family<const N: usize, V: Lanes<N>>(
    zero: V,
    runs: [&Planned; N],
    requests: impl Queue<N, V>,
    watch: Watch,
) -> [Option<Totals>; N] {
    macro_rules! constants {
        ($family:ident) => {
            runs.map(|it| match it.plan.constants {
                Constants::$family(constants) => constants,
                _ => unreachable!("the runs of a group have one family"),
            })
        };
    }
    let workers = runs[0].run.scenario.workers();
    let least = zero.gather(|lane| runs[lane].plan.least.into());
    match runs[0].plan.family() {
        Family::Listed => serve(zero, runs, requests, Listed::new(zero, runs), watch),
        Family::Weighted => {
            let rule =
                Weighted::new(zero, constants!(Weighted), least, runs.map(|it| it.run.rates()));
            serve(zero, runs, requests, Ruled::new(zero, runs, rule), watch)
        }
        Family::Measured => {
            let rule = Measured::new(zero, constants!(Measured), least, workers);
            serve(zero, runs, requests, Ruled::new(zero, runs, rule), watch)
        }
        Family::Adaptive => {
            let rule = Adaptive::new(zero, constants!(Adaptive), workers);
            serve(zero, runs, requests, Ruled::new(zero, runs, rule), watch)
        }
        _ => unreachable!("the other families have no lanes"),
    }
}
