//! Techniques' means over all of a study's draws, each at the costs of some runtime.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::draws::Study;
use super::priced::Priced;
use super::ranking::Ranking;
use super::standing::Standing;
use crate::engine::Engine;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::technique::Technique;

/// A technique, with its means over all draws.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Means {
    /// The technique.
    pub technique: Technique,
    /// The mean T_par, in seconds.
    pub t_par: f64,
    /// The mean τ.
    pub tau: f64,
}

pub(super) type Known = BTreeMap<Priced, Means>;

impl Ranking {
    /// Its means, which are at the costs of the study's `first` draw.
    pub(super) fn means(&self, first: &Scenario) -> Known {
        let ranked = |&Standing { technique, t_par, tau, .. }: &Standing| {
            (Priced::as_described(technique, first), Means { technique, t_par, tau })
        };
        self.results.iter().map(ranked).collect()
    }
}

impl Study {
    /// Adds the means of those of `wanted` that are not `known` yet. They add up as a ranking's do.
    pub(super) fn measure(
        &self,
        engine: &mut Engine,
        wanted: impl IntoIterator<Item = Priced>,
        known: &mut Known,
    ) -> Result<()> {
        let new = BTreeSet::from_iter(wanted.into_iter().filter(|it| !known.contains_key(it)));
        if new.is_empty() {
            return Ok(());
        }
        let plan = |_, scenario: Scenario| {
            Ok((scenario.t_ideal(), new.iter().map(|it| it.run(&scenario)).collect()))
        };
        let mut sums = vec![(0.0, 0.0); new.len()];
        self.simulate(engine, new.len(), plan, |t_ideal, outcomes| {
            for (sums, outcome) in sums.iter_mut().zip(outcomes) {
                *sums = (sums.0 + outcome.t_par, sums.1 + outcome.t_par / t_ideal);
            }
            Ok(())
        })?;
        let draws = f64::from(self.draws());
        for (&priced, (t_par, tau)) in new.iter().zip(sums) {
            let technique = priced.technique;
            known.insert(priced, Means { technique, t_par: t_par / draws, tau: tau / draws });
        }
        Ok(())
    }
}
