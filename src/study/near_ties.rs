//! Chooses among schedules that are as good as each other on the scenario as it was described.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::priced::Priced;
use super::search::{Taus, best, named};
use crate::engine::Engine;
use crate::error::Result;
use crate::scenario::{Platform, Scenario, limits};
use crate::technique::openmp::Runtime;
use crate::technique::{Kind, Technique};

/// Schedules this close to the best are as good.
const AS_GOOD: f64 = 0.002;
/// A schedule should stay good with so many times the workers, and so many times the overhead.
const MORE_WORKERS: u32 = 8;
const MORE_OVERHEAD: f64 = 10.0;
/// Losses that differ by less than this count as equal.
const SLIGHT: f64 = 0.02;

pub(super) struct NearTies {
    scenario: Scenario,
    wider: Scenario,
    /// T_par with more workers, with a higher overhead, and with both, as far as it has been needed.
    times_s: BTreeMap<Priced, Vec<f64>>,
}

impl NearTies {
    pub fn new(scenario: &Scenario) -> Result<Self> {
        let (workers, platform) = (scenario.workers() as usize, &scenario.platform);
        let more =
            (MORE_WORKERS * scenario.workers()).min(scenario.tasks()).min(limits::MAX_WORKERS);
        let rate = |worker| {
            platform.mean_rate(worker % workers).clamp(limits::SPEED.least, limits::SPEED.most)
        };
        let rates = (0..workers.max(more as usize)).map(rate).collect();
        let wider =
            Scenario { platform: Arc::new(Platform::dedicated(rates)?), ..scenario.clone() };
        Ok(Self { scenario: scenario.clone(), wider, times_s: BTreeMap::new() })
    }

    /// For each of the schedules, the most by which a change makes it slower than the best of them.
    fn worst_losses(
        &mut self,
        engine: &mut Engine,
        runtime: Runtime,
        schedules: &[Technique],
    ) -> Result<Vec<f64>> {
        let Self { scenario, wider, .. } = &*self;
        // The size in OMP_SCHEDULE stays as it is when the threads change.
        let sized = |it: &Technique| it.sized(scenario.tasks(), scenario.workers());
        let schedules =
            Vec::from_iter(schedules.iter().map(|it| Priced::under(runtime, sized(it), scenario)));
        let new = Vec::from_iter(schedules.iter().filter(|it| !self.times_s.contains_key(it)));
        let runs = |it: &&Priced| {
            let costlier = it.times(MORE_OVERHEAD);
            [it.run(wider), costlier.run(scenario), costlier.run(wider)]
        };
        let outcomes = engine.run(&new.iter().flat_map(runs).collect::<Vec<_>>())?;
        for (&priced, own) in new.into_iter().zip(outcomes.chunks(3)) {
            self.times_s.insert(priced, own.iter().map(|it| it.t_par).collect());
        }
        let times_s: Vec<&Vec<f64>> = schedules.iter().map(|it| &self.times_s[it]).collect();
        let least_s = [0, 1, 2].map(|at| times_s.iter().map(|it| it[at]).fold(f64::MAX, f64::min));
        let loss = |own: &&Vec<f64>| {
            own.iter().zip(least_s).map(|(own, least)| own / least - 1.0).fold(0.0, f64::max)
        };
        Ok(times_s.iter().map(loss).collect())
    }

    /// Of the runtime's schedules that are as good as its best, one that loses least in the changes,
    /// and of those a standard one with the fewest chunks. Sizes that happen to fit these very costs come
    /// last: any `static,k`, and any size for which the search found a poor one nearby.
    pub fn choose(
        &mut self,
        engine: &mut Engine,
        taus: &Taus,
        searched: &Taus,
        runtime: Runtime,
    ) -> Result<Option<Technique>> {
        let Some((_, least_tau)) = best(taus) else { return Ok(None) };
        let is_as_good = |it: &Technique| taus[it] <= least_tau * (1.0 + AS_GOOD);
        let is_round_robin = |it: &Technique| it.kind() == Kind::Static && *it != named("STATIC");
        let (round_robin, others): (Vec<_>, Vec<_>) =
            taus.keys().copied().filter(is_as_good).partition(is_round_robin);
        let ties = if others.is_empty() { round_robin } else { others };
        if let [only] = ties[..] {
            return Ok(Some(only));
        }
        let losses = self.worst_losses(engine, runtime, &ties)?;
        let most_loss = losses.iter().copied().fold(f64::MAX, f64::min) + SLIGHT;

        let scenario = &self.scenario;
        let size =
            |it: Technique| it.least_tasks(scenario.tasks(), scenario.workers()).unwrap_or(1);
        let is_sensitive = |it: Technique| {
            let is_near = |other: Technique| {
                (other.kind(), other.is_lb4omp()) == (it.kind(), it.is_lb4omp())
                    && (size(it).div_ceil(2)..=2 * size(it)).contains(&size(other))
            };
            let near = searched.iter().filter(|other| is_near(*other.0)).map(|other| *other.1);
            it != named("STATIC")
                && near.clone().fold(0.0, f64::max) > 1.02 * near.fold(f64::INFINITY, f64::min)
        };
        let kept = ties.into_iter().zip(losses).filter(|it| it.1 <= most_loss).map(|it| it.0);
        Ok(kept.min_by_key(|&it| {
            (is_sensitive(it), it.is_lb4omp(), it.plan(scenario).expected_chunks)
        }))
    }
}
