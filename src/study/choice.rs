//! The selector's answer for one scenario, over one or more of its draws.

use std::collections::BTreeSet;

use serde::Serialize;

use super::draws::Draws;
use crate::engine::{Engine, Run};
use crate::error::Result;
use crate::selector::{Features, Prediction, Selector};
use crate::technique::Technique;

#[derive(Debug, Serialize)]
pub(crate) struct Expectation {
    pub technique: Technique,
    pub tau: f64,
    pub tau_low: f64,
    pub tau_high: f64,
    /// That τ is below the tolerance, if one is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance_robust: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tau_simulated: Option<f64>,
}

pub(crate) struct Choice {
    /// The best first.
    pub results: Vec<Expectation>,
    /// The first draw's.
    pub features: Features,
    /// The features, by index, that lie outside the training data in any draw.
    pub outside: BTreeSet<usize>,
}

impl Selector {
    pub(crate) fn choose(
        &self,
        draws: &Draws,
        among: &[Technique],
        tolerance: Option<f64>,
    ) -> Result<Choice> {
        let features = (0..draws.count)
            .map(|draw| Ok(Features::in_set(self.feature_set(), &draws.scenario(draw)?)));
        let mut features = features.collect::<Result<Vec<_>>>()?;
        let predictions: Vec<Vec<Prediction>> =
            features.iter().map(|it| self.unranked(it)).collect();
        let wanted =
            (0..self.0.techniques.len()).filter(|&at| among.contains(&self.0.techniques[at]));
        let expectation = |at| {
            self.mixture(&predictions.iter().map(|draw| draw[at]).collect::<Vec<_>>(), tolerance)
        };
        let mut results: Vec<Expectation> = wanted.map(expectation).collect();
        results.sort_by(|a, b| a.tau.total_cmp(&b.tau));
        let outside = features.iter().flat_map(|it| self.outside(it)).collect();
        Ok(Choice { results, outside, features: features.swap_remove(0) })
    }

    /// The mean τ of the draws, with the interval and the chance for any one of them.
    fn mixture(&self, draws: &[Prediction], tolerance: Option<f64>) -> Expectation {
        let mean = |of: &dyn Fn(&Prediction) -> f64| {
            draws.iter().map(of).sum::<f64>() / draws.len() as f64
        };
        let chance = |limit: f64| mean(&|it| self.chance_below(it, limit));
        // A quantile of the mixture lies between those of its parts.
        let quantile = |share: f64, end: fn(&Prediction) -> f64| {
            let bracket = draws
                .iter()
                .map(end)
                .fold((f64::MAX, 0.0), |(low, high), it| (it.min(low), it.max(high)));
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
            chance_robust: tolerance.map(chance),
            tau_simulated: None,
        }
    }
}

impl Choice {
    /// Simulates so many of the leaders on the same draws.
    pub fn verify(&mut self, engine: &mut Engine, draws: &Draws, leaders: usize) -> Result<()> {
        let techniques: Vec<Technique> =
            self.results.iter().take(leaders).map(|it| it.technique).collect();
        let plan = |_, scenario: crate::Scenario| {
            Ok((scenario.t_ideal(), techniques.iter().map(|&it| Run::new(&scenario, it)).collect()))
        };
        draws.simulate(engine, techniques.len(), plan, |t_ideal, outcomes| {
            for (result, outcome) in self.results.iter_mut().zip(outcomes) {
                *result.tau_simulated.get_or_insert(0.0) +=
                    outcome.t_par / t_ideal / f64::from(draws.count);
            }
            Ok(())
        })
    }

    /// Of the techniques that were simulated, the best.
    pub fn verified_best(&self) -> Option<(Technique, f64)> {
        let simulated =
            self.results.iter().filter_map(|it| Some((it.technique, it.tau_simulated?)));
        simulated.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
