//! The default agent: a Bayesian bandit that detects change and remembers earlier conditions.
//!
//! It runs the *leader*, the best technique so far, unless a *trial* of another is expected to win
//! more over the steps to come than it costs now. A *regime* is a stretch of steps under the same
//! conditions. All times are logarithms of seconds, so a difference of 0.01 is about 1%. A
//! technique's *gap* is its time less that of the best one.
//!
//! `scripts/fit-agent` fits the constants of this module, other than those of `samples`.

mod detector;
mod forecast;
mod probe;
mod regime;
mod samples;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::detector::{ChangeDetector, Detection};
use self::forecast::Forecast;
use self::probe::Prober;
use self::regime::{Normal, square};
use self::samples::{Samples, simulate_samples};
use super::miniature::argmin;
use crate::error::Result;
use crate::technique::Technique;

/// A regime is expected to last this many more steps, plus these shares of its own steps and of all
/// steps so far.
const BASE_HORIZON: f64 = 75.0;
const REGIME_HORIZON: f64 = 0.96;
const TOTAL_HORIZON: f64 = 0.085;
/// If the number of steps is known, a trial must pay off within those that are left. That horizon
/// is halved once this many techniques have run, since each further one adds less.
const HALVING_TRIED: f64 = 10.0;
/// The standard deviation of a prior's value: a fixed part, and a share of the technique's gap.
const PRIOR_ERROR: f64 = 0.029;
const PRIOR_GAP_ERROR: f64 = 0.26;
/// Added to the expected loss of every trial, as a share of a step.
const LEAST_LOSS: f64 = 0.011;
/// Added to the loss again when trials are ranked by win over loss, which favours larger wins.
const RANKING_COST: f64 = 0.076;
/// Taken from the expected win of a technique that has run before.
const LEAST_WIN: f64 = 0.0008;
/// Added to the win of a technique unlike any that has run, since the samples may misjudge it.
const UNTRIED_WIN: f64 = 0.0003;
/// A trial needs this many more steps, times the variance of the noise over that of the forecast.
const NOISE_STEPS: f64 = 1.1;
/// If a first trial differs much from a leader that has run this often, the leader runs once more,
/// in case the conditions have changed.
const SETTLED_RUNS: f64 = 13.0;
const LARGE_DIFFERENCE: f64 = 0.1;
/// While the leader or another technique runs as expected, the pick is reviewed only after this
/// share of its steps so far, and at the latest after the longest interval.
const LEADER_INTERVAL: f64 = 0.31;
const TRIAL_INTERVAL: f64 = 0.06;
const LONGEST_INTERVAL: f64 = 27.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Bandit {
    tasks: u32,
    workers: u32,
    /// The logarithms of the prior's τ, until the first step gives them a scale.
    prior: Vec<f64>,
    /// Techniques whose first time is ignored, because they learn their weights in that step.
    #[serde(rename = "untaught")]
    needs_warm_up: Vec<bool>,
    /// Whether each has run in any regime.
    tried: Vec<bool>,
    #[serde(rename = "memory")]
    detector: ChangeDetector,
    #[serde(rename = "lookout")]
    prober: Prober,
    steps: u64,
    /// The steps since the pick was last reviewed, and since the regime last changed.
    #[serde(rename = "rested")]
    since_review: u64,
    #[serde(rename = "stayed")]
    since_change: u64,
    /// The steps that the program has said are still to come, or 0 if it has not.
    pub left: u64,
    pub pick: usize,
    #[serde(skip)]
    samples: Arc<Samples>,
    #[serde(skip)]
    forecast: Forecast,
}

impl Bandit {
    /// `taus` is empty, or has a positive τ for each technique.
    pub fn new(techniques: &[Technique], tasks: u32, workers: u32, taus: &[f64]) -> Result<Self> {
        let samples = simulate_samples(techniques, tasks, workers)?;
        let loss = |gaps: &[f32; _]| gaps.iter().map(|&gap| libm::expf(gap)).sum::<f32>();
        Ok(Self {
            tasks,
            workers,
            prior: taus.iter().map(|&tau| libm::log(tau)).collect(),
            needs_warm_up: techniques.iter().map(|it| it.learns()).collect(),
            tried: vec![false; techniques.len()],
            detector: ChangeDetector::new(techniques.len()),
            steps: 0,
            since_review: 0,
            since_change: 0,
            left: 0,
            prober: Prober::default(),
            pick: match taus {
                [] => argmin(samples.by_technique.iter().map(loss)),
                _ => argmin(taus.iter().copied()),
            },
            samples,
            forecast: Forecast::default(),
        })
    }

    /// Simulates the samples again, since a saved agent does not hold them.
    pub fn rebuild_samples(&mut self, techniques: &[Technique]) -> Result<()> {
        simulate_samples(techniques, self.tasks, self.workers).map(|samples| self.samples = samples)
    }

    pub fn observe(&mut self, seconds: f64) {
        let (time, ran) = (libm::log(seconds), self.pick);
        self.left = self.left.saturating_sub(1);
        if std::mem::take(&mut self.needs_warm_up[ran]) {
            return;
        }
        let prior = std::mem::take(&mut self.prior);
        for (estimate, tau) in self.detector.now.estimates.iter_mut().zip(&prior) {
            let gap = tau - prior[ran];
            let variance = square(PRIOR_ERROR + PRIOR_GAP_ERROR * gap.min(1.0));
            estimate.time = Some(Normal { mean: time + gap, variance });
        }
        let detection = self.detector.observe(ran, time, &self.samples.similarity[ran]);
        self.tried[ran] = true;
        self.steps += 1;
        self.since_review += 1;
        self.since_change = if detection == Detection::Changed { 0 } else { self.since_change + 1 };

        let regime = &mut self.detector.now;
        let (leader, runs) = (regime.leader, regime.estimates[regime.leader].runs);
        let known = regime.estimates[ran].runs.min(self.since_change) as f64;
        let interval = known * if ran == leader { LEADER_INTERVAL } else { TRIAL_INTERVAL };
        let is_early = self.since_review as f64 <= interval.min(LONGEST_INTERVAL);
        if detection == Detection::Outlier || (detection == Detection::Usual && is_early) {
            return;
        }
        regime.review(std::mem::take(&mut self.since_review));
        let is_new = regime.estimates[ran].runs == 1 && ran != leader;
        let is_far = (time - regime.expect(leader).mean).abs() > LARGE_DIFFERENCE;
        let checks = is_new && is_far && runs.min(self.since_change) as f64 >= SETTLED_RUNS;
        self.pick = self
            .detector
            .candidates_leader()
            .or(checks.then_some(leader))
            .unwrap_or_else(|| self.choose());
    }

    /// The number of steps within which a trial must pay off.
    fn horizon(&self) -> f64 {
        let lasting = BASE_HORIZON
            + REGIME_HORIZON * self.detector.now.steps as f64
            + TOTAL_HORIZON * self.steps as f64;
        let Some(after) = self.left.checked_sub(1) else { return lasting };
        let tried = self.tried.iter().filter(|&&it| it).count();
        lasting.min(after as f64 / (1.0 + tried as f64 / HALVING_TRIED))
    }

    /// The technique whose trial promises the most for its cost, if any pays, or else the leader.
    fn choose(&mut self) -> usize {
        let (horizon, regime) = (self.horizon(), &mut self.detector.now);
        self.forecast.update(&self.samples, regime);
        let (leader, mut pick, mut best) = (regime.leader, None, 0.0);
        for (at, (&win, &loss)) in self.forecast.win.iter().zip(&self.forecast.loss).enumerate() {
            let bonus = if self.tried[at] {
                -LEAST_WIN
            } else {
                UNTRIED_WIN * f64::from(1.0 - self.forecast.nearest[at])
            };
            let (win, loss) = (f64::from(win) + bonus, f64::from(loss) + LEAST_LOSS);
            if win * horizon > loss && at != leader {
                // In noise, a trial takes several steps to tell anything.
                let steps = 1.0 + NOISE_STEPS * regime.noise(at) / regime.forecasts[at].variance;
                let worth = win / (steps * (loss + RANKING_COST));
                if win * horizon > steps * loss && worth > best {
                    (pick, best) = (Some(at), worth);
                }
            }
        }
        let Self { prober, steps, detector, samples, forecast, .. } = self;
        pick.or_else(|| prober.due(*steps, detector, &samples.sensitivity, &forecast.loss))
            .unwrap_or(leader)
    }
}
