//! Gives the examples to another learner, and scores its predictions as cross-validation would.

use super::examples::Examples;
use super::folds::{FOLDS, Folds};
use super::scores::case::{Case, least};
use super::scores::{Scores, Tests};
use crate::error::{Error, Result};
use crate::scenario::random::Seed;
use crate::selector::predictor::Estimate;

impl Examples {
    /// The features and the τ, a scenario after another. They are in the order of the feature set's names
    /// and of the dataset's techniques. An unfinished run's τ is infinite.
    pub fn to_arrays(&self) -> Result<(Vec<f32>, Vec<f32>)> {
        self.tags()?;
        let (mut features, mut taus) = (Vec::new(), Vec::new());
        self.subset(|_, _| true).for_each(|_, row| {
            features.extend(row.features);
            taus.extend(row.taus);
        })?;
        Ok((features, taus))
    }

    /// Each scenario's number in its dataset.
    pub fn scenario_numbers(&self) -> Result<Vec<u64>> {
        Ok(self.tags()?.iter().map(|it| it.scenario).collect())
    }

    /// Each scenario's fold from 0 to 9, as [cross-validation](super::Trainer::cross_validate) with this seed has it.
    pub fn folds(&self, seed: u64) -> Result<Vec<usize>> {
        let Folds(of_group) = Folds::new(self, Seed(seed), |_| true)?;
        Ok((0..self.scenarios()).map(|row| of_group[self.group_of(row)]).collect())
    }

    /// Scores predicted τ, laid out as in [`to_arrays`](Self::to_arrays). Each must come from a model
    /// that has not seen its scenario's [fold](Self::folds).
    pub fn score(&self, predicted: &[f32], seed: u64) -> Result<Scores> {
        let (count, folds, tags) = (self.techniques.len(), self.folds(seed)?, self.tags()?);
        let fault = |why: String| Err(Error::input(why).of_setting("predictions"));
        if predicted.len() != count * tags.len() {
            return fault(format!(
                "there are {}; give {count} for each of {} scenarios",
                predicted.len(),
                tags.len()
            ));
        } else if let Some(at) = predicted.iter().position(|tau| !(tau.is_finite() && *tau > 0.0)) {
            return fault(format!(
                "row {} has {}; give τ itself, finite and above 0",
                at / count,
                predicted[at]
            ));
        }
        let mut tests = Tests::new(self, Seed(seed), None, false)?;
        tests.techniques.clone_from(&self.techniques);
        for fold in 0..FOLDS {
            let mut sums = vec![0.0; count];
            self.subset(|row, _| folds[row as usize] != fold).for_each(|_, row| {
                sums.iter_mut()
                    .zip(row.ratios_to_best())
                    .for_each(|(sum, it)| *sum += f64::from(it) - 1.0);
            })?;
            let single_best = least(sums.into_iter());
            self.subset(|row, _| folds[row as usize] == fold).for_each(|number, row| {
                let estimates = predicted[number as usize * count..][..count]
                    .iter()
                    .map(|&it| Estimate::point(it));
                tests.cases.push(Case::new(
                    (self, tags),
                    number,
                    row.taus,
                    estimates.collect(),
                    single_best,
                ));
            })?;
        }
        Scores::new(tests)
    }
}
