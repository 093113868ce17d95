//! The measurements of Amit Chhabra and Gurvinder Singh, "Statistical and Artificial Neural Network
//! Based Modeling of Parallel Job Scheduling Algorithms": the average turnaround under LJF, in seconds.

use serde::Serialize;

use super::compare::Errors;
use super::data::Data;
use super::factor::FactorSpec;
use super::fit::Fit;
use super::model::Terms;
use super::options::FitOptions;
use crate::error::Result;
use crate::observer::Observer;

/// Schedule size, cluster size and turnaround: the runs of Table II, and the validation runs of Table IV.
#[rustfmt::skip]
const RUNS: [[f64; 3]; 16] = [
    [66., 16., 26.24], [66., 16., 26.85], [168., 16., 72.86], [168., 16., 72.05],
    [134., 17., 47.21], [100., 18., 31.42], [134., 20., 42.91], [100., 20., 28.89],
    [168., 21., 62.03], [66., 22., 23.34], [66., 24., 21.86], [134., 23., 38.27],
    [100., 24., 26.05], [100., 24., 26.17], [168., 24., 55.84], [168., 24., 55.23],
];
const VALIDATION: [[f64; 3]; 4] =
    [[66., 18., 26.08], [134., 22., 39.87], [134., 24., 36.77], [168., 20., 64.23]];
/// What the paper's two models predict for the validation runs.
const ITS_SURFACE: [f64; 4] = [25.37, 39.45, 36.36, 63.91];
const ITS_NETWORK: [f64; 4] = [25.46, 39.71, 36.85, 63.52];

pub(crate) fn specs() -> Vec<FactorSpec> {
    let specs = ["schedule_size=66,100,134,168", "cluster_size=16..24"];
    specs.iter().map(|spec| spec.parse().expect("the published factors are valid")).collect()
}

fn data(rows: &[[f64; 3]]) -> Result<Data> {
    let (points, values) = rows.iter().map(|row| (row[..2].to_vec(), row[2])).unzip();
    Data::new("att", &specs(), points, values)
}

/// The paper's measured runs, modelled again.
#[derive(Debug, Serialize)]
pub(crate) struct Published {
    /// Spearman's, between the 16 measured runs and their simulation under LJF.
    pub rank_correlation: f64,
    pub published_surface: Errors,
    pub published_network: Errors,
    pub refit: Fit,
}

impl Published {
    /// Fits the paper's runs as it did, with the network of `own`. `simulate` gives the turnarounds
    /// under LJF at some points.
    pub fn new(
        own: &FitOptions,
        simulate: impl Fn(&[Vec<f64>]) -> Result<Data>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (runs, validation) = (data(&RUNS)?, data(&VALIDATION)?);
        let (terms, transform) = (Terms::default(), FitOptions::default().transform);
        let (backward, cross_validate) = (Some(0.05), true);
        let mut options = FitOptions { terms, transform, backward, cross_validate, ..own.clone() };
        let measured = &options.validation.insert(validation).values;
        Ok(Self {
            rank_correlation: rank_correlation(&simulate(&runs.points)?.values, &runs.values),
            published_surface: Errors::of(&ITS_SURFACE, measured),
            published_network: Errors::of(&ITS_NETWORK, measured),
            refit: Fit::new(runs, &options, observer)?,
        })
    }
}

/// Ties share the mean of their ranks.
fn rank_correlation(one: &[f64], other: &[f64]) -> f64 {
    let centred_ranks = |values: &[f64]| -> Vec<f64> {
        let rank = |own: &f64| values.iter().map(|it| f64::from(own.total_cmp(it) as i8)).sum();
        values.iter().map(rank).collect()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (one, other) = (centred_ranks(one), centred_ranks(other));
    dot(&one, &other) / (dot(&one, &one) * dot(&other, &other)).sqrt()
}
