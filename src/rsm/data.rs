//! Runs as numbers: each one's settings, and its response.

use std::collections::HashMap;
use std::path::PathBuf;

use super::design::space::Space;
use super::factor::{Factor, FactorSpec, LARGEST};
use crate::error::{Result, refuse};
use crate::files::runs::Place;

/// The runs of an experiment: a point and a response for each.
#[derive(Debug, Clone)]
pub struct Data {
    pub(crate) response: String,
    pub(crate) factors: Vec<Factor>,
    pub(crate) points: Vec<Vec<f64>>,
    pub(crate) values: Vec<f64>,
    /// Where the runs are from, for messages.
    pub(super) file: Option<PathBuf>,
    pub(super) places: Vec<Place>,
}

/// For each point, the number of its setting among the distinct ones, in order of first appearance.
pub(crate) fn settings(points: &[Vec<f64>]) -> Vec<usize> {
    let mut known = HashMap::new();
    let number = |point: &Vec<f64>| {
        let bits: Vec<u64> = point.iter().map(|value| (value + 0.0).to_bits()).collect();
        let next = known.len();
        *known.entry(bits).or_insert(next)
    };
    points.iter().map(number).collect()
}

/// The least and the greatest.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

impl Data {
    /// Runs that are in memory, with a value of the response at each point. Each factor must state its
    /// range or levels.
    pub fn new(
        response: &str,
        factors: &[FactorSpec],
        points: Vec<Vec<f64>>,
        values: Vec<f64>,
    ) -> Result<Self> {
        let factors = Space::new(factors)?.factors;
        let (runs, count) = (points.len(), values.len());
        if runs == 0 || runs != count {
            refuse!(
                "there are {runs} points and {count} values; give one run or more, each with both"
            );
        } else if let Some(value) = values.iter().find(|it| !(-LARGEST..=LARGEST).contains(it)) {
            refuse!("{response} is {value}, not a number within ±{LARGEST:e}");
        }
        points.iter().try_for_each(|point| Factor::check_point(&factors, point))?;
        Ok(Self::of(response, &factors, points, values))
    }

    /// Runs that are known to be valid.
    pub(super) fn of(
        response: &str,
        factors: &[Factor],
        points: Vec<Vec<f64>>,
        values: Vec<f64>,
    ) -> Self {
        let (response, places) =
            (response.to_owned(), (1..=points.len()).map(Place::Row).collect());
        Self { response, factors: factors.to_vec(), points, values, file: None, places }
    }

    /// How many runs there are.
    pub fn runs(&self) -> usize {
        self.values.len()
    }

    /// The point that a text such as `workers=8,policy=LJF` names. Blocks default to their mean.
    pub fn point(&self, text: &str) -> Result<Vec<f64>> {
        Factor::point(&self.factors, text)
    }

    pub(super) fn only(&self, wanted: impl Fn(usize) -> bool) -> Self {
        let runs = || (0..self.runs()).filter(|&run| wanted(run));
        Self {
            response: self.response.clone(),
            factors: self.factors.clone(),
            points: runs().map(|run| self.points[run].clone()).collect(),
            values: runs().map(|run| self.values[run]).collect(),
            file: self.file.clone(),
            places: runs().map(|run| self.places[run]).collect(),
        }
    }

    /// Refuses a response that is not positive. `what` names the method that needs it to be.
    pub(super) fn check_positive(&self, what: &str) -> Result<()> {
        match self.values.iter().position(|&value| value <= 0.0) {
            None => Ok(()),
            Some(run) => refuse!(
                "{what} needs a positive response, and {} has {} = {}; add a constant to it, or fit \
                 it untransformed",
                self.places[run],
                self.response,
                self.values[run]
            ),
        }
    }
}
