//! The predictions read as verdicts on robustness.

use serde::Serialize;

use super::case::{Case, mean};

/// The τ at which one class of robustness ends and the next starts.
const BOUNDARIES: [f32; 4] = [1.25, 1.5, 2.0, 3.0];
const CLASSES: usize = BOUNDARIES.len() + 1;

/// A positive is a scenario in which some technique has a τ below the tolerance.
#[derive(Debug, Serialize)]
pub(crate) struct Confusion {
    pub tolerance: f64,
    pub true_positives: usize,
    pub false_negatives: usize,
    pub false_positives: usize,
    pub true_negatives: usize,
    /// None if there are no positives, or no negatives.
    pub sensitivity: Option<f64>,
    pub specificity: Option<f64>,
}

impl Confusion {
    pub(super) fn of(cases: &[Case], tolerance: f64) -> Self {
        let verdicts = |case: &Case| {
            (case.best() < tolerance, f64::from(case.estimates[case.pick].tau) < tolerance)
        };
        let [true_positives, false_negatives, false_positives, true_negatives] =
            [(true, true), (true, false), (false, true), (false, false)]
                .map(|wanted| cases.iter().filter(|case| verdicts(case) == wanted).count());
        let share = |right: usize, wrong: usize| {
            (right + wrong > 0).then(|| right as f64 / (right + wrong) as f64)
        };
        Self {
            tolerance,
            true_positives,
            false_negatives,
            false_positives,
            true_negatives,
            sensitivity: share(true_positives, false_negatives),
            specificity: share(true_negatives, false_positives),
        }
    }
}

/// Over each run that finishes.
#[derive(Debug, Serialize)]
pub(crate) struct Classes {
    pub boundaries: [f32; 4],
    /// By the true class, then the predicted one.
    pub counts: [[usize; CLASSES]; CLASSES],
    pub accuracy: f64,
    /// The mean, over the classes that occur, of the share that is put in another.
    pub balanced_error: f64,
    /// The same for always guessing the commonest class.
    pub commonest_accuracy: f64,
    pub commonest_balanced_error: f64,
}

impl Classes {
    pub(super) fn of(cases: &[Case]) -> Self {
        let class = |tau: f32| BOUNDARIES.partition_point(|&boundary| boundary <= tau);
        let mut counts = [[0; CLASSES]; CLASSES];
        for (&tau, estimate) in cases.iter().flat_map(Case::pairs) {
            counts[class(tau)][class(estimate.tau)] += 1;
        }
        let sizes = counts.map(|row| row.iter().sum::<usize>() as f64);
        let (total, present) =
            (sizes.iter().sum::<f64>(), (0..CLASSES).filter(|&at| sizes[at] > 0.0));
        Self {
            boundaries: BOUNDARIES,
            counts,
            accuracy: (0..CLASSES).map(|at| counts[at][at] as f64).sum::<f64>() / total,
            balanced_error: mean(present.clone().map(|at| 1.0 - counts[at][at] as f64 / sizes[at])),
            commonest_accuracy: sizes.into_iter().fold(0.0, f64::max) / total,
            commonest_balanced_error: 1.0 - 1.0 / present.count() as f64,
        }
    }
}
