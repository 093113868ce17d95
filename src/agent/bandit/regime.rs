//! What is known of the techniques under one set of conditions.

use serde::{Deserialize, Serialize};

/// The standard deviation of the noise before any is measured, and the least that it can be.
const USUAL_NOISE: f64 = 0.027;
const LEAST_NOISE: f64 = 0.0036;
/// A slower technique is usually noisier, by this share of its gap.
const GAP_NOISE: f64 = 0.078;
/// The noise that is pooled over all techniques weighs as much as this many of a technique's runs.
const POOLED_RUNS: f64 = 3.0;
/// A step's time is clipped to this many standard deviations from what was expected.
pub(super) const CLIP: f64 = 4.1;
/// When one technique's time shifts up or down, dissimilar ones are assumed to follow by this share.
const FOLLOW_UP: f64 = 0.53;
const FOLLOW_DOWN: f64 = 0.9;
/// The error of that assumption, as a share of the shift: a fixed part, and parts that grow with
/// the technique's gap, with its dissimilarity, and with the size of the shift.
const SHIFT_ERROR: f64 = 0.13;
const SHIFT_GAP_ERROR: f64 = 0.77;
const SHIFT_DISTANCE_ERROR: f64 = 0.44;
const SHIFT_SIZE_ERROR: f64 = 2.0;
/// In each step in which it does not run, a technique may drift by this share of its gap.
const DRIFT: f64 = 0.00056;
/// The leader has the least mean time plus this many standard deviations.
const CAUTION: f64 = 3.8;

/// A normal distribution of a time.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Normal {
    pub mean: f64,
    pub variance: f64,
}

/// Half the squared differences between successive times: a measure of noise that ignores drift.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct NoiseSum {
    sum: f64,
    count: f64,
}

impl NoiseSum {
    /// The variance, if `usual` is as good as `weight` measurements.
    fn variance(self, usual: f64, weight: f64) -> f64 {
        (self.sum + weight * usual) / (self.count + weight)
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Estimate {
    /// From the technique's own steps, here or in the regime before, or from the prior.
    pub time: Option<Normal>,
    /// Its steps in this regime.
    pub runs: u64,
    last: f64,
    scatter: NoiseSum,
}

/// What [`Regime::record`] overwrote.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Undo {
    #[serde(rename = "reading")]
    pub estimate: Estimate,
    pooled: NoiseSum,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Regime {
    #[serde(rename = "readings")]
    pub estimates: Vec<Estimate>,
    /// Each technique's time, as last forecast from the estimates of all.
    pub forecasts: Vec<Normal>,
    /// The technique to run when none is worth a trial.
    pub leader: usize,
    pub steps: u64,
    pooled: NoiseSum,
    usual_variance: f64,
}

impl Regime {
    pub fn new(techniques: usize) -> Self {
        Self {
            estimates: vec![Estimate::default(); techniques],
            forecasts: vec![Normal { mean: 0.0, variance: 1e4 }; techniques],
            leader: 0,
            steps: 0,
            pooled: NoiseSum::default(),
            usual_variance: USUAL_NOISE * USUAL_NOISE,
        }
    }

    /// The regime that follows this one when a technique's times have moved by `shift`. `similarity`
    /// is that of each technique to it.
    pub fn shifted(&self, shift: f64, similarity: &[f32]) -> Self {
        let inherit = |at: usize| {
            let distance = 1.0 - f64::from(similarity[at]);
            let uncertainty = shift.abs()
                * (SHIFT_ERROR
                    + SHIFT_GAP_ERROR * self.gap(at)
                    + SHIFT_SIZE_ERROR * shift.abs()
                    + SHIFT_DISTANCE_ERROR * distance);
            let follow = if shift > 0.0 { FOLLOW_UP } else { FOLLOW_DOWN };
            move |Normal { mean, variance }| Normal {
                mean: mean + shift * (1.0 - distance * (1.0 - follow)),
                // Shifts often go on in one direction, so it is the deviations that add up.
                variance: square(variance.sqrt() + uncertainty).min(1e4),
            }
        };
        let estimate = |(at, it): (usize, &Estimate)| Estimate {
            time: it.time.map(inherit(at)).filter(|it| it.variance < 1.0),
            ..Estimate::default()
        };
        Self {
            estimates: self.estimates.iter().enumerate().map(estimate).collect(),
            forecasts: self.forecasts.iter().enumerate().map(|(at, &it)| inherit(at)(it)).collect(),
            leader: self.leader,
            steps: 0,
            pooled: NoiseSum::default(),
            usual_variance: self.pooled_variance() + square(USUAL_NOISE.min(shift.abs() / 4.0)),
        }
    }

    fn time(&self, technique: usize) -> Normal {
        let Estimate { time, runs, .. } = self.estimates[technique];
        time.filter(|_| runs > 0).unwrap_or(self.forecasts[technique])
    }

    /// How far a technique is behind the leader, up to 1.
    fn gap(&self, technique: usize) -> f64 {
        (self.time(technique).mean - self.time(self.leader).mean).clamp(0.0, 1.0)
    }

    fn pooled_variance(&self) -> f64 {
        self.pooled.variance(self.usual_variance, 1.0)
    }

    /// The variance of a technique's times about their mean.
    pub fn noise(&self, technique: usize) -> f64 {
        let usual = self.pooled_variance() + square(GAP_NOISE * self.gap(technique));
        self.estimates[technique].scatter.variance(usual, POOLED_RUNS) + square(LEAST_NOISE)
    }

    /// The time of a technique's next step.
    pub fn expect(&self, technique: usize) -> Normal {
        let Normal { mean, variance } = self.time(technique);
        Normal { mean, variance: variance + self.noise(technique) }
    }

    pub fn record(&mut self, technique: usize, time: f64) -> Undo {
        let before = self.estimates[technique];
        let undo = Undo { estimate: before, pooled: self.pooled };
        self.steps += 1;
        let Some(Normal { mean, variance }) = before.time.filter(|_| before.runs > 0) else {
            let estimate = &mut self.estimates[technique];
            (estimate.time, estimate.runs) = (Some(Normal { mean: time, variance: 0.0 }), 1);
            estimate.last = time;
            let variance = self.noise(technique);
            self.estimates[technique].time = Some(Normal { mean: time, variance });
            return undo;
        };
        let (noise, estimate) = (self.noise(technique), &mut self.estimates[technique]);
        let reach = CLIP * (variance + noise).sqrt();
        let time = time.clamp(mean - reach, mean + reach);
        for scatter in [&mut estimate.scatter, &mut self.pooled] {
            scatter.sum += square(time - before.last) / 2.0;
            scatter.count += 1.0;
        }
        (estimate.runs, estimate.last) = (before.runs + 1, time);
        let gain = (variance / (variance + noise)).max(1.0 / estimate.runs as f64);
        let variance = gain * self.noise(technique);
        self.estimates[technique].time =
            Some(Normal { mean: mean + gain * (time - mean), variance });
        undo
    }

    /// Takes back the latest step that is still recorded.
    pub fn forget(&mut self, technique: usize, undo: Undo) {
        (self.estimates[technique], self.pooled) = (undo.estimate, undo.pooled);
        self.steps -= 1;
    }

    /// Widens the estimates by the drift of `steps` steps, and chooses the leader again.
    pub fn review(&mut self, steps: u64) {
        for at in 0..self.estimates.len() {
            let drift = if at == self.leader { 0.0 } else { DRIFT * self.gap(at) };
            if let Some(time) = &mut self.estimates[at].time {
                time.variance += steps as f64 * square(drift);
            }
        }
        let cautious = |(at, it): (usize, &Estimate)| {
            it.time
                .filter(|_| it.runs > 0)
                .map(|time| (time.mean + CAUTION * time.variance.sqrt(), at))
        };
        let all = self.estimates.iter().enumerate().filter_map(cautious);
        self.leader = all.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(self.leader, |it| it.1);
    }
}

pub(super) fn square(value: f64) -> f64 {
    value * value
}
