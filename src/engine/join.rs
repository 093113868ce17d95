//! Joins small units, so that their runs can advance in lockstep.

use super::outcome::Outcome;
use super::queued::Unit;
use super::run::Run;
use super::simulator::Engine;
use crate::error::Result;
use crate::simd::LANES;

/// Units are joined only while their tables take no more than this.
const JOINED_BYTES: u64 = 96 << 20;

impl Engine {
    /// As [`stream`](Self::stream), for units with similar runs of `bytes` each, such as the draws of
    /// one scenario.
    pub(crate) fn stream_alike<'a, T: Send + 'a>(
        &mut self,
        runs_per_unit: u64,
        bytes: u64,
        mut builds: impl ExactSizeIterator<Item = impl FnOnce() -> Result<(T, Vec<Run>)> + Send + 'a>,
        mut deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let total_runs = builds.len() as u64 * runs_per_unit;
        // Each core should still get a unit.
        let most = builds.len().div_ceil(self.threads().current_num_threads());
        let most = most.min((JOINED_BYTES / bytes.max(1)) as usize).clamp(1, 2 * LANES);
        let units = std::iter::from_fn(|| {
            let joined: Vec<_> = builds.by_ref().take(most).collect();
            let count = joined.len();
            let unit = Unit::new(bytes * count as u64, move || {
                let (mut labels, mut all) = (Vec::new(), Vec::new());
                for build in joined {
                    let (label, runs) = build()?;
                    labels.push((label, runs.len()));
                    all.extend(runs);
                }
                Ok((labels, all))
            });
            (count > 0).then(|| Ok(unit.counting_as(count.div_ceil(2))))
        });
        self.stream(total_runs, units, |labels, outcomes| {
            let mut outcomes = outcomes.into_iter();
            (labels.into_iter()).try_for_each(|(label, runs)| {
                deliver(label, outcomes.by_ref().take(runs).collect())
            })
        })
    }
}
