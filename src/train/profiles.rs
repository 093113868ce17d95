//! The examples of a portable selector. It is scored on each scenario's own profile, but learns from
//! the profile of another draw, since a runtime has only that of an earlier call.

use crate::dataset::{Dataset, Example, Redraw};
use crate::error::Result;
use crate::learn::rows::Rows;
use crate::scenario::Scenario;
use crate::scenario::random::{Seed, log_uniform, unit};
use crate::selector::profile::MOST_BINS;
use crate::selector::{FeatureSet, LoopProfile};

/// Each scenario is learnt from its fullest profile, and from one with less in it.
pub(super) const VIEWS: u64 = 2;
/// So many scenarios are drawn again at a time.
const BATCH: usize = 1 << 13;

pub(super) struct Profiles {
    set: FeatureSet,
    redraw: Redraw,
    waiting: Vec<Example>,
    /// A row for each scenario, unless they will not be scored.
    own: Option<Rows>,
    /// [`VIEWS`] rows for each scenario.
    others: Rows,
}

impl Profiles {
    pub fn new(dataset: &Dataset, set: FeatureSet, are_scored: bool) -> Result<Self> {
        let rows = || Rows::new(set.names().len(), dataset.techniques.len(), false);
        let (redraw, own) = (Redraw::new(dataset)?, are_scored.then(rows).transpose()?);
        Ok(Self { set, redraw, waiting: Vec::new(), own, others: rows()? })
    }

    pub fn push(&mut self, example: Example) -> Result<()> {
        self.waiting.push(example);
        if self.waiting.len() < BATCH { Ok(()) } else { self.draw() }
    }

    /// The rows to score, and the rows to learn from.
    pub fn finish(mut self) -> Result<(Option<Rows>, Rows)> {
        self.draw().map(|()| (self.own, self.others))
    }

    fn draw(&mut self) -> Result<()> {
        let (examples, set) = (std::mem::take(&mut self.waiting), self.set);
        let values = |example: &Example, profile| set.values(&example.stats, &profile);
        if let Some(rows) = &mut self.own {
            let all =
                self.redraw.map(&examples, true, |it, own| values(it, LoopProfile::of(own)))?;
            all.iter().zip(&examples).try_for_each(|(values, it)| rows.push(values, &it.tau))?;
        }
        let views = |it: &Example, other: &Scenario| -> [_; VIEWS as usize] {
            [LoopProfile::of(other), lesser(it, other)].map(|profile| values(it, profile))
        };
        for (views, example) in self.redraw.map(&examples, false, views)?.iter().zip(&examples) {
            views.iter().try_for_each(|values| self.others.push(values, &example.tau))?;
        }
        Ok(())
    }
}

/// A profile as a runtime may give it: with fewer bins, or without the spread, or both.
fn lesser(Example { sweep, ids, .. }: &Example, scenario: &Scenario) -> LoopProfile {
    let generator = &mut Seed(*sweep).nth(ids.setting).nth(ids.replication).generator();
    let (kind, most) = (unit(generator), MOST_BINS as f64);
    let bins = if kind < 0.25 { most } else { log_uniform(generator, 1.0, most + 1.0) };
    let mut profile = LoopProfile::in_bins(scenario, bins as usize);
    if kind < 0.65 {
        profile.cost_sd_s = 0.0;
    }
    if kind < 0.75 {
        profile.cost_max_s = 0.0;
    }
    profile
}
