//! From the times of some techniques to the expected win and loss of a trial of each other one.
//!
//! The real loop is modelled as one of the sample loops, at an unknown scale and with an error for
//! each technique. Samples are weighted by how well they explain the estimates. The loops here are
//! written to vectorise.

use super::regime::{Normal, Regime};
use super::samples::{SAMPLES, Samples};

/// The standard deviation of a sample's error: a fixed part, and a share of the technique's gap.
const LEAST_ERROR: f32 = 0.012;
const GAP_ERROR: f32 = 0.15;
/// Added to it for a technique unlike any that has run.
const NOVEL_ERROR: f32 = 0.022;
/// The errors have Student's distribution.
const DEGREES_OF_FREEDOM: f32 = 21.0;
/// The power to which a sample's likelihood is raised.
const LIKELIHOOD_POWER: f32 = 1.2;
/// Samples with less than this share of the best one's weight are skipped.
const LEAST_WEIGHT: f32 = 0.057;

/// Each field has a value for each technique. They are kept so that a step allocates nothing.
#[derive(Debug, Clone, Default)]
pub(super) struct Forecast {
    /// The expected win and loss against the leader, as shares of a step.
    pub win: Vec<f32>,
    pub loss: Vec<f32>,
    /// Its estimate less the leader's. The variance is huge where there is none.
    observed: Vec<f32>,
    observed_variance: Vec<f32>,
    /// The sum of its similarities to the techniques with estimates.
    neighbours: Vec<f32>,
    /// Its greatest similarity to one that has run.
    pub nearest: Vec<f32>,
    mean: Vec<f32>,
    square: Vec<f32>,
}

/// A sample, fitted to the estimates.
#[derive(Clone, Copy, Default)]
struct Fit {
    weight: f32,
    /// The time of the sample's best technique.
    level: f32,
    level_variance: f32,
}

/// The logarithm of a positive number to within 0.03, from its bits.
fn rough_log(value: f32) -> f32 {
    (value.to_bits() as i32 - 0x3f7a_7efa) as f32 * (std::f32::consts::LN_2 / 8_388_608.0)
}

/// The inverse of [`rough_log`], for a value of at most 0.
fn rough_exp(value: f32) -> f32 {
    let bits = (value.max(-60.0) * (8_388_608.0 / std::f32::consts::LN_2)) as i32 + 0x3f7a_7efa;
    f32::from_bits(bits as u32)
}

fn error_variance(gap: f32, nearest: f32) -> f32 {
    let error =
        LEAST_ERROR + NOVEL_ERROR * (1.0 - nearest) + GAP_ERROR * if gap < 1.5 { gap } else { 1.5 };
    error * error
}

impl Fit {
    /// A technique's mean and variance in this sample, given its gap there and its estimate.
    #[inline]
    fn posterior(
        &self,
        gap: f32,
        nearest: f32,
        observed: f32,
        observed_variance: f32,
    ) -> (f32, f32) {
        let (mean, variance) =
            (self.level + gap, error_variance(gap, nearest) + self.level_variance);
        let gain = variance / (variance + observed_variance);
        (mean + gain * (observed - mean), gain * observed_variance)
    }
}

impl Forecast {
    fn compare(&mut self, samples: &Samples, regime: &Regime) {
        for sums in [&mut self.neighbours, &mut self.nearest] {
            sums.clear();
            sums.resize(samples.similarity.len(), 0.0);
        }
        let all = regime.estimates.iter().zip(&samples.similarity);
        for (estimate, row) in all.filter(|it| it.0.time.is_some()) {
            let has_run = if estimate.runs > 0 { 1.0 } else { 0.0 };
            for ((neighbours, nearest), like) in
                self.neighbours.iter_mut().zip(&mut self.nearest).zip(row)
            {
                *neighbours += like;
                *nearest = nearest.max(has_run * like);
            }
        }
    }

    fn fit(&self, samples: &Samples) -> [Fit; SAMPLES] {
        let [mut precision, mut first, mut second, mut logs] = [[0.0f32; SAMPLES]; 4];
        let mut count = 0.0;
        for (at, gaps) in samples.by_technique.iter().enumerate() {
            let (observed, observed_variance) = (self.observed[at], self.observed_variance[at]);
            if observed_variance >= 1.0 {
                continue;
            }
            // Similar techniques have correlated errors, so together they count as one.
            let vote = 1.0 / self.neighbours[at];
            count += vote;
            for sample in 0..SAMPLES {
                let variance = error_variance(gaps[sample], 1.0) + observed_variance;
                let (rest, weight) = (observed - gaps[sample], vote / variance);
                precision[sample] += weight;
                first[sample] += weight * rest;
                second[sample] += weight * rest * rest;
                logs[sample] += vote * rough_log(variance);
            }
        }
        let mut fits = [Fit::default(); SAMPLES];
        for (sample, fit) in fits.iter_mut().enumerate() {
            let level_variance = 1.0 / precision[sample];
            let level = first[sample] * level_variance;
            let spread = DEGREES_OF_FREEDOM + (second[sample] - level * first[sample]).max(0.0);
            let freedom = DEGREES_OF_FREEDOM + count - 1.0;
            let surprise = logs[sample] - rough_log(level_variance) + freedom * rough_log(spread);
            let weight = -0.5 * LIKELIHOOD_POWER * surprise;
            *fit = Fit { weight, level, level_variance };
        }
        let best = fits.iter().fold(f32::MIN, |best, fit| best.max(fit.weight));
        fits.iter_mut().for_each(|fit| fit.weight = rough_exp(fit.weight - best));
        fits
    }

    /// Also updates the regime's forecasts. Its leader must have an estimate.
    pub fn update(&mut self, samples: &Samples, regime: &mut Regime) {
        let (count, leader) = (regime.estimates.len(), regime.leader);
        let origin = regime.estimates[leader].time.map_or(0.0, |it| it.mean);
        let times = || regime.estimates.iter().map(|it| it.time);
        self.observed.splice(.., times().map(|it| it.map_or(0.0, |it| (it.mean - origin) as f32)));
        self.observed_variance
            .splice(.., times().map(|it| it.map_or(1e6, |it| it.variance as f32)));
        self.observed_variance[leader] = self.observed_variance[leader].min(0.5);
        self.compare(samples, regime);
        let fits = self.fit(samples);

        let Self { win, loss, observed, observed_variance, nearest, mean, square, .. } = self;
        let [win, loss, mean, square] = [win, loss, mean, square].map(|sums| {
            sums.clear();
            sums.resize(count, 0.0);
            &mut sums[..count]
        });
        let [nearest, observed, observed_variance] =
            [nearest, observed, observed_variance].map(|it| &it[..count]);
        let mut total = 0.0;
        for (fit, gaps) in fits.iter().zip(samples.by_sample.chunks_exact(count)) {
            if fit.weight < LEAST_WEIGHT {
                continue;
            }
            total += fit.weight;
            let lead =
                fit.posterior(gaps[leader], 1.0, observed[leader], observed_variance[leader]);
            for at in 0..count {
                let (time, variance) =
                    fit.posterior(gaps[at], nearest[at], observed[at], observed_variance[at]);
                let (gap, deviation) = (time - lead.0, (variance + lead.1).sqrt());
                // About the mean of (x − |gap|)⁺ for a normal x, with a heavier tail.
                let z = gap.abs() / deviation;
                let fall = 1.0 + z * (0.31 + 0.1 * z);
                let tail = 0.4 * deviation / ((fall * fall) * (fall * fall));
                let behind = 0.5 * (gap.abs() + gap);
                win[at] += fit.weight * (tail + behind - gap);
                // The series is that of exp − 1.
                loss[at] += fit.weight * (tail + behind * (1.0 + behind * (0.5 + behind * 0.3)));
                mean[at] += fit.weight * time;
                square[at] += fit.weight * (variance + time * time);
            }
        }
        for (at, time) in regime.forecasts.iter_mut().enumerate() {
            let (mean, square) = (f64::from(mean[at] / total), f64::from(square[at] / total));
            *time = Normal { mean: origin + mean, variance: (square - mean * mean).max(1e-8) };
            (win[at], loss[at]) = (win[at] / total, loss[at] / total);
        }
    }
}
