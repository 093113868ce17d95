//! The selector's answer for one scenario, over one or more of its draws.

use std::collections::BTreeSet;

use super::draws::Study;
use super::notices::{Notice, one_task_decides};
use super::standing::{mean_finished, share_below};
use crate::engine::{Engine, Run};
use crate::error::Result;
use crate::files::Description;
use crate::scenario::Scenario;
use crate::selector::predictor::rank;
use crate::selector::{Features, Prediction, Selector};
use crate::technique::Technique;

/// The techniques as a [`Selector`] ranks them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Selection {
    /// The pick first.
    pub results: Vec<Expectation>,
    /// The features of the first draw.
    pub features: Features,
    /// The features that lie outside the training data in any draw. If there are some, verify the pick.
    pub outside: Vec<&'static str>,
    /// What the scenario has that no feature holds: `failures`, or a key. Only verifying takes it into account.
    pub unseen: Option<&'static str>,
    /// The notices that apply without simulating.
    pub notices: Vec<Notice>,
}

/// What a selector expects of one technique.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct Expectation {
    /// The technique.
    pub technique: Technique,
    /// The mean predicted τ.
    pub tau: f64,
    /// The low end of the 90% interval for any one draw.
    pub tau_low: f64,
    /// The high end of that interval.
    pub tau_high: f64,
    /// The chance that τ is below the study's tolerance, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance_robust: Option<f64>,
    /// The chance that every task ends, if the selector has learnt from failures. τ and its interval
    /// are then for the runs that finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance_finished: Option<f64>,
    /// The share of draws that [`Study::verify`] found to finish, if anything can fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance_finished_simulated: Option<f64>,
    /// The mean τ that [`Study::verify`] found in the draws that finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tau_simulated: Option<f64>,
}

impl Study {
    /// Ranks the techniques by a selector's predictions for each draw, without simulating.
    pub fn select(&self, selector: &Selector) -> Result<Selection> {
        self.check()?;
        let (set, wanted) = (selector.feature_set(), selector.techniques(&self.techniques)?);
        let features = (0..self.draws()).map(|draw| Ok(Features::in_set(set, &self.draw(draw)?)));
        let mut features = features.collect::<Result<Vec<_>>>()?;
        let predictions: Vec<_> = features.iter().map(|it| selector.unranked(it)).collect();
        let mut results: Vec<Expectation> = (0..predictions[0].len())
            .filter(|&at| wanted.contains(&predictions[0][at].technique))
            .map(|at| Vec::from_iter(predictions.iter().map(|draw| draw[at])))
            .map(|draws| mixture(selector, &draws, self.tolerance))
            .collect();
        rank(&mut results, |it| (it.tau, it.chance_finished.unwrap_or(1.0)));
        let outside: BTreeSet<_> = features.iter().flat_map(|it| selector.outside(it)).collect();
        let outside = outside.into_iter().map(|at| set.names()[at].as_str()).collect();
        let notices = Vec::from_iter(one_task_decides(&self.source.recipe));
        let is_blind = self.source.recipe.hazards.matter() && !set.has_failures();
        let is_given = |key: &&str| self.source.description.text(key).is_some();
        let unseen =
            is_blind.then_some("failures").or(Description::technique_keys().find(is_given));
        Ok(Selection { results, features: features.swap_remove(0), outside, unseen, notices })
    }

    /// Simulates so many of a selection's `leaders` on the same draws, and notes their τ in it.
    pub fn verify(&self, engine: &mut Engine, picks: &mut Selection, leaders: usize) -> Result<()> {
        let techniques = Vec::from_iter(picks.results.iter().take(leaders).map(|it| it.technique));
        let mut taus = vec![Vec::new(); picks.results.len()];
        let plan = |_, scenario: Scenario| {
            Ok((scenario.t_ideal(), techniques.iter().map(|&it| Run::new(&scenario, it)).collect()))
        };
        self.simulate(engine, techniques.len(), plan, |t_ideal, outcomes| {
            taus.iter_mut().zip(outcomes).for_each(|(own, it)| own.push(it.t_par / t_ideal));
            Ok(())
        })?;
        for (result, taus) in picks.results.iter_mut().zip(taus) {
            result.tau_simulated = (!taus.is_empty()).then(|| mean_finished(&taus));
            result.chance_finished_simulated = (!taus.is_empty()
                && self.source.recipe.hazards.can_fail())
            .then(|| share_below(&taus, f64::INFINITY));
        }
        Ok(())
    }
}

/// The mean τ of the draws, with the interval and the chance for any one of them.
fn mixture(selector: &Selector, draws: &[Prediction], tolerance: Option<f64>) -> Expectation {
    let mean =
        |of: &dyn Fn(&Prediction) -> f64| draws.iter().map(of).sum::<f64>() / draws.len() as f64;
    let chance = |limit: f64| mean(&|it| selector.0.predictor.chance_below(&it.estimate, limit));
    // A quantile of the mixture lies between those of its parts.
    let quantile = |share: f64, end: fn(&Prediction) -> f64| {
        let widen = |(low, high): (f64, f64), it: f64| (it.min(low), it.max(high));
        let bracket = draws.iter().map(end).fold((f64::MAX, 0.0), widen);
        let halved = |(low, high): (f64, f64), _| match low.midpoint(high) {
            middle if chance(middle) < share => (middle, high),
            middle => (low, middle),
        };
        (0..if draws.len() > 1 { 40 } else { 0 }).fold(bracket, halved).1
    };
    let tau = mean(&|it| it.tau);
    Expectation {
        technique: draws[0].technique,
        tau,
        tau_low: quantile(0.05, |it| it.tau_low).min(tau),
        tau_high: quantile(0.95, |it| it.tau_high).max(tau),
        chance_robust: tolerance.map(|limit| mean(&|it| selector.chance_below(it, limit))),
        chance_finished: draws[0].chance_finished.map(|_| mean(&|it| it.estimate.finishing.into())),
        chance_finished_simulated: None,
        tau_simulated: None,
    }
}

impl Selection {
    /// The technique with the highest chance of meeting the tolerance, and that chance.
    pub fn most_robust(&self) -> Option<(Technique, f64)> {
        let chances = self.results.iter().filter_map(|it| Some((it.technique, it.chance_robust?)));
        chances.min_by(|a, b| b.1.total_cmp(&a.1))
    }

    /// The best of the techniques that were verified, and its τ. Finishing more often comes first.
    pub fn verified_best(&self) -> Option<(Technique, f64)> {
        let verified = self.results.iter().filter_map(|it| {
            Some((it.technique, it.tau_simulated?, it.chance_finished_simulated.unwrap_or(1.0)))
        });
        verified.min_by(|a, b| b.2.total_cmp(&a.2).then(a.1.total_cmp(&b.1))).map(|it| (it.0, it.1))
    }
}
