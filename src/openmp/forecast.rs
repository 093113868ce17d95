//! Simulates a recorded loop under the schedules that it can be steered to.

use serde::{Deserialize, Serialize};

use super::channel::runtime_at;
use super::layout::{Kind, Schedule};
use super::profile::Profile;
use super::tally::{Class, Tally};
use crate::agent::miniature;
use crate::error::Result;
use crate::scenario::{Platform, Scenario, Workload, limits};
use crate::technique::Technique;

/// A longer loop is simulated in so many stretches.
const MOST_TASKS: u64 = 1 << 13;
/// Chunk sizes that come this close to the best of their kind are as good.
const NEAR_TIE: f64 = 1.005;

/// What a chunk costs under a runtime, for a team of some size.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Overheads {
    /// The time for which it holds up the other threads, and the time that only its own thread pays.
    pub overhead_s: f64,
    pub chunk_overhead_s: f64,
}

impl Overheads {
    /// From a thread's time for a chunk of an empty loop, under `static,1` and under `dynamic,1`. The first
    /// shares nothing. In the second, either the shared counter sets the pace, or each thread's round.
    pub(super) fn of_empty_loops(static_s: f64, dynamic_s: f64, threads: u32) -> Self {
        let overhead_s = (dynamic_s / f64::from(threads)).min(dynamic_s - static_s).max(0.0);
        Self { overhead_s, chunk_overhead_s: static_s.min(dynamic_s) }
    }
}

/// The best schedule of each kind, the best first. Each has its time as a share of the loop's own.
pub(super) fn rank(tally: &Tally, overheads: Overheads) -> Result<Vec<(Schedule, f64)>> {
    let calls = tally.classes.iter().flat_map(|it| &it.1.kept);
    let even = calls
        .filter_map(|it| Some(it.profile.as_ref()?.iterations / u64::from(it.timeline.threads)));
    let Some(most) = even.max() else { return Ok(Vec::new()) };
    let sizes = || (0..=most.clamp(1, limits::MAX_TASKS.into()).ilog2()).map(|power| 1 << power);
    let sized = [Kind::Dynamic, Kind::Guided]
        .map(|kind| sizes().map(move |size| Schedule::new(kind, size)));
    let candidates = Vec::from_iter(
        [Schedule::new(Kind::Static, 0)].into_iter().chain(sized.into_iter().flatten()),
    );

    let total_s: f64 = tally.classes.iter().map(|it| it.0).sum();
    let mut shares = vec![1.0; candidates.len()];
    for (seconds, class) in tally.classes.iter().filter(|it| it.0 > 1e-3 * total_s) {
        for (share, ratio) in shares.iter_mut().zip(ratios(tally, class, &candidates, overheads)?) {
            *share += (ratio - 1.0) * seconds / total_s;
        }
    }
    let all = Vec::from_iter(candidates.into_iter().zip(shares));
    // The middle of the near ties is the farthest from both too many chunks and too few.
    let best_of = |kind: &[(Schedule, f64)]| {
        let least = kind.iter().map(|it| it.1).fold(f64::INFINITY, f64::min);
        let ties = Vec::from_iter(kind.iter().filter(|it| it.1 <= NEAR_TIE * least));
        ties.get(ties.len().saturating_sub(1) / 2).map(|it| **it)
    };
    let mut best = Vec::from_iter(all.chunk_by(|a, b| a.0.kind == b.0.kind).filter_map(best_of));
    best.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(best)
}

/// The profiles that stand for a class.
pub(super) fn profiles(class: &Class) -> Vec<Profile> {
    Profile::typical(class.kept.iter().filter_map(|it| it.profile.clone()).collect())
}

/// Each candidate's time for the calls of a class, over that of the schedule that they ran with.
fn ratios(
    tally: &Tally,
    class: &Class,
    candidates: &[Schedule],
    overheads: Overheads,
) -> Result<Vec<f64>> {
    let Some(call) = class.kept.last() else { return Ok(Vec::new()) };
    let (runtime, threads) = (runtime_at(&tally.site.runtime), call.timeline.threads);
    let mut sums_s = vec![0.0; candidates.len() + 1];
    for profile in profiles(class) {
        let steered = |it: &Schedule| Schedule {
            size: it.size.min(it.chunk(profile.iterations, threads.into())),
            ..*it
        };
        let schedules = candidates.iter().map(steered).chain([call.schedule]);
        let techniques = Vec::from_iter(schedules.map(|it| it.technique(runtime)));
        for (sum_s, time_s) in
            sums_s.iter_mut().zip(times_s(&profile, threads, overheads, &techniques)?)
        {
            *sum_s += time_s;
        }
    }
    let own_s = sums_s.pop().filter(|&it| it > 0.0);
    Ok(own_s.map_or_else(Vec::new, |own_s| sums_s.iter().map(|it| it / own_s).collect()))
}

fn times_s(
    profile: &Profile,
    threads: u32,
    overheads: Overheads,
    techniques: &[Technique],
) -> Result<Vec<f64>> {
    let stretches = profile.iterations.min(MOST_TASKS.max(64 * u64::from(threads)));
    let costs_flop =
        profile.stretches_s(stretches as usize).into_iter().map(|it| (1e9 * it).max(1e-6));
    let platform = Platform::dedicated(vec![1e9; threads as usize])?;
    let small = Scenario::new(
        Workload::from_flop(costs_flop.collect())?,
        platform,
        overheads.overhead_s,
        0.0,
    )?;
    let tasks = profile.iterations.min(limits::MAX_TASKS.into()) as u32;
    miniature::times(techniques, tasks, &small.with_chunk_overhead(overheads.chunk_overhead_s)?)
}
