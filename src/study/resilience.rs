//! Resilience: the most nodes that may fail while a technique stays robust in 95% of the draws.

use std::collections::BTreeSet;

use super::draws::Study;
use super::ranking::{Ranking, SURE};
use super::standing::{Standing, UnderFailures, mean_finished, quantile, share_below, sorted};
use crate::engine::{Engine, Run};
use crate::error::Result;
use crate::observer::Observer;
use crate::scenario::hazards::Hazards;
use crate::scenario::{Recovery, Scenario};

/// The first round tries at most so many evenly spaced numbers of failures, and a few small ones.
const EVEN_STEPS: u32 = 16;

/// The failures that were survived before the first that were not, and that first number.
fn bracket(tried: &[UnderFailures]) -> (u32, Option<u32>) {
    let survived = tried.iter().take_while(|it| it.chance_robust >= SURE).count();
    (tried[survived.max(1) - 1].failures, tried.get(survived).map(|it| it.failures))
}

impl Study {
    /// Tries numbers of failures up to all nodes but one, and then bisects each technique's bracket.
    /// Drawn failures take the place of the scenario's own. Chunks are reissued unless it says otherwise.
    pub(super) fn add_resilience(
        &self,
        engine: &mut Engine,
        ranking: &mut Ranking,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut study = self.clone();
        let recovery = Some(self.source.recipe.hazards.recovery.unwrap_or(Recovery::Reissue));
        study.source.recipe.hazards = Hazards { count: 1, recovery, ..Hazards::default() };
        study.source.recipe.power = None;
        let most = self.source.recipe.machine.nodes().len() as u32 - 1;
        let even = (0..=EVEN_STEPS).map(|step| (step * most).div_ceil(EVEN_STEPS));
        let counts = BTreeSet::from_iter(even.chain([1, 2, 4].map(|it: u32| it.min(most))));
        let techniques = 0..ranking.results.len();
        let mut wanted = Vec::from_iter(
            counts.into_iter().flat_map(|it| techniques.clone().map(move |at| (it, at))),
        );
        while !wanted.is_empty() {
            study.try_failures(engine, ranking, &wanted, observer)?;
            let middle = |(at, it): (usize, &Standing)| match bracket(&it.by_failures) {
                (low, Some(high)) if high > low + 1 => Some((low.midpoint(high), at)),
                _ => None,
            };
            wanted = ranking.results.iter().enumerate().filter_map(middle).collect();
            wanted.sort_unstable();
        }
        ranking.results.iter_mut().for_each(|it| it.resilience = Some(bracket(&it.by_failures).0));
        Ok(())
    }

    /// `wanted` are numbers of failures in order, each with the place of a technique in the ranking.
    fn try_failures(
        &self,
        engine: &mut Engine,
        ranking: &mut Ranking,
        wanted: &[(u32, usize)],
        observer: &dyn Observer,
    ) -> Result<()> {
        let (recipe, results) = (&self.source.recipe, &ranking.results);
        let plan = |_, scenario: Scenario| {
            let mut runs = Vec::new();
            for same in wanted.chunk_by(|a, b| a.0 == b.0) {
                let hazards = Hazards { count: same[0].0, ..recipe.hazards.clone() };
                let exposed = recipe.exposed(scenario.clone(), &hazards);
                runs.extend(same.iter().map(|it| Run::new(&exposed, results[it.1].technique)));
            }
            Ok((scenario.t_ideal(), runs))
        };
        let mut taus = vec![Vec::new(); wanted.len()];
        observer.begin("failing", self.draws().into());
        self.simulate(engine, wanted.len(), plan, |t_ideal, outcomes| {
            taus.iter_mut().zip(outcomes).for_each(|(own, it)| own.push(it.t_par / t_ideal));
            observer.step(1)
        })?;
        for (&(failures, at), taus) in wanted.iter().zip(taus) {
            let tried = &mut ranking.results[at].by_failures;
            let point = UnderFailures {
                failures,
                tau: mean_finished(&taus),
                tau_p95: quantile(&sorted(&taus), SURE),
                chance_finished: share_below(&taus, f64::INFINITY),
                chance_robust: share_below(&taus, ranking.tolerance),
            };
            tried.insert(tried.partition_point(|it| it.failures < failures), point);
        }
        Ok(())
    }
}
