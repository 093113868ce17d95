//! Picks the runs that advance in lockstep.

use std::cmp::Reverse;

use super::{Planned, has_batches};
use crate::technique::Family;

/// Past this many workers, the state of several runs would take too much memory and cache.
const MOST_WORKERS: u32 = 1 << 14;

pub fn knob(name: &str, default: f64) -> f64 {
    static K: std::sync::LazyLock<std::collections::HashMap<String, f64>> =
        std::sync::LazyLock::new(|| {
            std::env::vars().filter_map(|(k, v)| Some((k, v.parse().ok()?))).collect()
        });
    K.get(name).copied().unwrap_or(default)
}

/// What the runs of a group must share; `None` for a run that goes alone.
fn kind(Planned { run, plan, .. }: &Planned) -> Option<(u32, Family)> {
    let (workers, has_lanes) =
        (run.scenario.workers(), !matches!(plan.family, Family::Dealt | Family::Own));
    (has_lanes && workers <= MOST_WORKERS && (plan.family != Family::Listed || workers <= *MOST))
        .then_some((workers, plan.family))
}
static MOST: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| knob("MOST", 1e9) as u32);

/// A group takes as long as its longest run. It pays if it has the chunks of this many such runs.
fn least_fill(planned: &Planned) -> f64 {
    if has_batches(planned) { knob("FILLB", 5.0) } else { knob("FILL", 2.5) }
}

/// Splits `runs` into groups of up to `lanes`. A group of one goes alone.
pub(in crate::engine) fn split<T>(
    mut runs: Vec<T>,
    lanes: usize,
    planned: impl Fn(&T) -> &Planned,
) -> Vec<Vec<T>> {
    // Runs of about one length stand together, and among those the ones that search curves.
    let per_octave = knob("OCT", 2.0);
    runs.sort_by_cached_key(|run| {
        let it = planned(run);
        let length = (f64::from(it.chunks()).log2() * per_octave) as u32;
        let varies = it.run.scenario.platform.varies();
        (
            kind(it),
            varies && it.plan.family != Family::Listed,
            Reverse(length),
            varies == (length % 2 == 0),
            Reverse(it.chunks()),
            it.repeats().as_ptr().addr(),
        )
    });
    let (mut groups, mut runs) = (Vec::new(), runs.into_iter());
    while let Some(first) = runs.as_slice().first().map(&planned) {
        let its_kind = kind(first);
        let is_alike = |it: &&Planned| its_kind.is_some() && kind(it) == its_kind;
        let alike = runs.as_slice().iter().take(lanes).map(&planned).take_while(is_alike);
        let (count, total, longest) = alike
            .map(|it| f64::from(it.chunks()))
            .fold((0, 0.0, 1.0_f64), |(count, total, longest), chunks| {
                (count + 1, total + chunks, longest.max(chunks))
            });
        let count = if total >= least_fill(first) * longest { count } else { 1 };
        groups.push(runs.by_ref().take(count).collect());
    }
    groups
}
