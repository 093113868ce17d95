//! Picks the runs that advance in lockstep.

use std::cmp::Reverse;

use super::batches::has_batches;
use crate::engine::planned::Planned;
use crate::simd::{InstructionSet, LANES};
use crate::technique::Family;

/// Past this many workers, the state of several runs would take too much memory and cache.
const MOST_WORKERS: u32 = 1 << 14;

/// Several platforms of this size crowd each other out of the cache.
const LARGE_PLATFORM_BYTES: usize = 1500 << 10;

/// What the runs of a group must share; `None` for a run that goes alone.
fn kind(Planned { run, plan, .. }: &Planned) -> Option<(u32, Family, bool)> {
    let (workers, family) = (run.scenario.workers(), plan.family());
    let has_lanes = workers <= MOST_WORKERS && family.has_lanes();
    has_lanes.then_some((workers, family, run.scenario.tracks_chunks()))
}

/// A group takes as long as its longest run. It pays if it has the chunks of this many such runs.
fn least_fill(planned: &Planned) -> f64 {
    let is_large = size_of_val(planned.run.scenario.platform.table()) > LARGE_PLATFORM_BYTES;
    match (has_batches(planned), is_large) {
        // AF's lengths are hard to foresee, and often far apart.
        (false, _) if planned.plan.family() == Family::Adaptive => 6.0,
        (false, false) => 2.5,
        (true, false) | (false, true) => 5.0,
        (true, true) => f64::INFINITY,
    }
}

/// Sorts runs so that those of about one length stand together. One lane with a curve makes all of
/// its group search, so those stand together too.
fn order(planned: &Planned) -> impl Ord + use<> {
    let (chunks, varies) = (planned.chunks(), planned.run.scenario.platform.varies());
    let half_octaves = u64::from(chunks).pow(2).max(1).ilog2();
    // Listed lengths are exact and far apart, so they come first. The two kinds of platform take
    // turns to lead, so that neighbouring lengths meet with the same kind.
    let by_platform = varies && planned.plan.family() != Family::Listed;
    let by_length = (Reverse(half_octaves), varies == (half_octaves % 2 == 0), Reverse(chunks));
    (kind(planned), by_platform, by_length, planned.repeats().as_ptr().addr())
}

/// Splits `runs` into groups of up to `lanes`. A group of one goes alone.
pub(in crate::engine) fn split<T>(
    mut runs: Vec<T>,
    set: InstructionSet,
    lanes: usize,
    planned: impl Fn(&T) -> &Planned,
) -> Vec<Vec<T>> {
    if set == InstructionSet::Scalar {
        return runs.into_iter().map(|run| vec![run]).collect();
    }
    runs.sort_by_cached_key(|run| order(planned(run)));
    let (mut groups, mut runs) = (Vec::new(), runs.into_iter());
    while let Some(first) = runs.as_slice().first().map(&planned) {
        let its_kind = kind(first);
        let alike = |most: usize| {
            let is_alike = move |it: &&Planned| its_kind.is_some() && kind(it) == its_kind;
            runs.as_slice().iter().take(lanes.min(most)).map(&planned).take_while(is_alike)
        };
        let (wide, wide_fill) = fill(alike(2 * LANES).take_while(|it| suits_two_vectors(it)));
        let (narrow, narrow_fill) = fill(alike(LANES));
        let count = if wide_fill >= 1.75 * LANES as f64 {
            wide
        } else if alike(LANES).all(|it| narrow_fill >= least_fill(it)) {
            narrow.max(1)
        } else {
            1
        };
        groups.push(runs.by_ref().take(count).collect());
    }
    groups
}

/// The number of the runs, and their chunks as a multiple of the longest run's.
fn fill<'a>(runs: impl Iterator<Item = &'a Planned>) -> (usize, f64) {
    let (mut count, mut total, mut longest) = (0, 0, 1);
    for chunks in runs.map(|it| u64::from(it.chunks())) {
        (count, total, longest) = (count + 1, total + chunks, longest.max(chunks));
    }
    (count, total as f64 / longest as f64)
}

/// The simplest event loop spends most of its time waiting for the step before. A second vector
/// fills that time.
fn suits_two_vectors(Planned { run, plan, .. }: &Planned) -> bool {
    plan.family() == Family::Listed
        && !run.scenario.platform.varies()
        && run.scenario.workers() <= 64
}
