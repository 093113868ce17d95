//! What a predictor takes from examples besides its weights: its features' scaling, and its intervals.

use super::{Matrix, Subset};
use crate::error::Result;
use crate::selector::predictor::{Body, LOG_ERROR, Predictor, Scaling};

const MOST_MISS: f32 = 50.0;

impl Scaling {
    pub fn of_each(examples: &Subset) -> Result<Vec<Self>> {
        let mut sums = Vec::new();
        for window in examples.windows(None) {
            for row in window?.rows() {
                sums.resize(row.features.len(), (f32::MAX, f32::MIN, 0.0, 0.0));
                for ((low, high, sum, squares), &x) in sums.iter_mut().zip(row.features) {
                    (*low, *high) = (low.min(x), high.max(x));
                    (*sum, *squares) = (*sum + f64::from(x), *squares + f64::from(x).powi(2));
                }
            }
        }
        let count = examples.len() as f64;
        let scaling = |(low, high, sum, squares): (f32, f32, f64, f64)| {
            // A feature that hardly moves must not have its rounding errors blown up.
            let sd = (squares / count - (sum / count).powi(2)).max(1e-4).sqrt();
            Self { low, high, mean: (sum / count) as f32, scale: (1.0 / sd) as f32 }
        };
        Ok(sums.into_iter().map(scaling).collect())
    }
}

impl Predictor {
    /// Sets the widths of the intervals on `validation`.
    pub(crate) fn calibrated(scalings: Vec<Scaling>, body: Body, validation: &Matrix) -> Self {
        let mut predictor = Self { scalings, body, misses: Vec::new() };
        let techniques = validation.row(0).taus.len();
        if let Body::Trees(trees) = &mut predictor.body {
            // Trees do not learn their error, so each technique gets its mean one.
            trees.base.resize(2 * techniques + 1, 0.0);
            let misses = predictor.misses_on(validation);
            let Body::Trees(trees) = &mut predictor.body else {
                unreachable!("it was just matched")
            };
            for (at, error) in trees.base[1 + techniques..].iter_mut().enumerate() {
                let sum: f32 = misses[at..].iter().step_by(techniques).map(|miss| miss.abs()).sum();
                *error = libm::logf(sum / validation.len() as f32).max(LOG_ERROR.0);
            }
        }
        let mut misses = predictor.misses_on(validation);
        misses.sort_by(f32::total_cmp);
        let percentile =
            |at: usize| misses[at * (misses.len() - 1) / 100].clamp(-MOST_MISS, MOST_MISS);
        Self { misses: (0..=100).map(percentile).collect(), ..predictor }
    }

    fn misses_on(&self, examples: &Matrix) -> Vec<f32> {
        let of_row = |row: super::rows::Row| {
            let miss = |((above, error), &tau)| (libm::logf(tau) - row.features[0] - above) / error;
            self.forward(row.features).zip(row.taus).map(miss).collect::<Vec<f32>>()
        };
        examples.rows().flat_map(of_row).collect()
    }

    /// The root mean square error in `ln τ`.
    pub fn log_rmse(&self, examples: &Matrix) -> f64 {
        let (mut squares, mut count) = (0.0, 0.0);
        for row in examples.rows() {
            for ((above, _), &tau) in self.forward(row.features).zip(row.taus) {
                squares += f64::from(libm::logf(tau) - row.features[0] - above).powi(2);
                count += 1.0;
            }
        }
        f64::sqrt(squares / count)
    }
}
