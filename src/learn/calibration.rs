//! What a predictor takes from examples besides its weights: its features' scaling, and its intervals.

use super::rows::{Matrix, Row, Subset};
use super::training::Training;
use crate::error::Result;
use crate::selector::predictor::{Body, LOG_ERROR, Predictor, Scaling, Widening};

/// The limit on a residual, in typical errors.
const MOST_RESIDUAL: f32 = 50.0;
/// The longest loops are one in so many examples. They get a widening if there are enough of them.
const LONGEST: usize = 100;
const ENOUGH_LONGEST: usize = 5000;
const MOST_LONGEST: usize = 1 << 15;

pub(crate) fn scalings(examples: &Subset) -> Result<Vec<Scaling>> {
    let mut sums = Vec::new();
    examples.for_each(|_, row| {
        sums.resize(row.features.len(), (f32::MAX, f32::MIN, 0.0, 0.0));
        for ((low, high, sum, squares), &x) in sums.iter_mut().zip(row.features) {
            (*low, *high) = (low.min(x), high.max(x));
            (*sum, *squares) = (*sum + f64::from(x), *squares + f64::from(x).powi(2));
        }
    })?;
    let count = examples.len() as f64;
    let scaling = |(low, high, sum, squares): (f32, f32, f64, f64)| {
        // The floor keeps the rounding errors of a nearly constant feature small.
        let sd = (squares / count - (sum / count).powi(2)).max(1e-4).sqrt();
        Scaling { low, high, mean: (sum / count) as f32, scale: (1.0 / sd) as f32 }
    };
    Ok(sums.into_iter().map(scaling).collect())
}

impl Predictor {
    /// Sets the widths of the intervals on `validation`.
    pub(super) fn calibrated(body: Body, Training { scalings, validation, .. }: Training) -> Self {
        let first = validation.row(0);
        let (scalings, finishing) = (scalings.to_vec(), first.has_finishing());
        let mut predictor =
            Self { scalings, body, finishing, residuals: Vec::new(), widening: None };
        let (techniques, targets) = (first.taus.len(), first.targets.len());
        if let Body::Trees(mut trees) = predictor.body {
            // Trees do not learn their error, so each technique gets its mean one.
            trees.base.resize(targets + techniques, 0.0);
            predictor.body = Body::Trees(trees.clone());
            let sizes: Vec<f32> = predictor.errors(validation).map(|it| it.0.abs()).collect();
            for (at, error) in trees.base[targets..].iter_mut().enumerate() {
                let own = sizes[at..].iter().step_by(techniques).filter(|it| it.is_finite());
                *error = libm::logf(own.clone().sum::<f32>() / own.count().max(1) as f32)
                    .max(LOG_ERROR.0);
            }
            predictor.body = Body::Trees(trees);
        }
        let mut all: Vec<f32> = predictor.errors(validation).map(|it| it.0 / it.1).collect();
        all.retain(|it| it.is_finite());
        all.sort_by(f32::total_cmp);
        let percentile =
            |at| f32::clamp(all[at * (all.len() - 1) / 100], -MOST_RESIDUAL, MOST_RESIDUAL);
        Self { residuals: (0..=100usize).map(percentile).collect(), ..predictor }
    }

    /// The networks have few very long loops to learn from, and are too sure of those. This finds the
    /// least widening along `feature` at which the intervals hold nine tenths of the longest loops' τ.
    pub(crate) fn widen(&mut self, examples: &Subset, feature: usize) -> Result<()> {
        let count = examples.len() / LONGEST;
        if count < ENOUGH_LONGEST {
            return Ok(());
        }
        let mut values = Vec::new();
        examples.for_each(|_, row| values.push(row.features[feature]))?;
        let from = *values.clone().select_nth_unstable_by(count, |a, b| b.total_cmp(a)).1;
        let longest = examples.only(|at| values[at] > from).sample(MOST_LONGEST)?;
        let beyond =
            longest.rows().flat_map(|row| vec![row.features[feature] - from; row.taus.len()]);
        let runs = self.errors(&longest).map(|it| it.0 / it.1).zip(beyond);
        let (runs, (down, up)) = (Vec::from_iter(runs.filter(|it| it.0.is_finite())), self.reach());
        let is_enough = |&slope: &f32| {
            let is_inside =
                |it: &&(f32, f32)| (down..=up).contains(&(it.0 * libm::expf(-slope * it.1)));
            10 * runs.iter().filter(is_inside).count() >= 9 * runs.len()
        };
        let slope = (0..100u8).map(|it| f32::from(it) / 100.0).find(is_enough).unwrap_or(1.0);
        self.widening = (slope > 0.0).then_some(Widening { feature, from, slope });
        Ok(())
    }

    /// For each example and technique, the error in `ln τ` and the typical error that was predicted.
    /// The first is infinite for an unfinished run.
    fn errors<'a>(&'a self, examples: &'a Matrix) -> impl Iterator<Item = (f32, f32)> {
        examples.rows().flat_map(|Row { features, taus, .. }| {
            let pairs = self.forward(features).zip(taus);
            pairs
                .map(|((above, typical, _), &tau)| (libm::logf(tau) - features[0] - above, typical))
        })
    }

    /// The root mean square error in `ln τ`, over the runs that finish.
    pub(crate) fn log_rmse(&self, examples: &Matrix) -> f64 {
        let squares =
            self.errors(examples).map(|it| f64::from(it.0).powi(2)).filter(|it| it.is_finite());
        let (sum, count) = squares.fold((0.0, 0.0), |(sum, count), it| (sum + it, count + 1.0));
        f64::sqrt(sum / count)
    }
}
