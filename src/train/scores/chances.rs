//! How well predicted chances match what happens.

use serde::Serialize;

use super::case::{Case, mean};

#[derive(Debug, Serialize)]
pub(crate) struct Chances {
    /// The mean squared error of the predicted chances, and of always giving the share of all runs.
    pub brier: f64,
    pub constant_brier: f64,
    /// The mean over the runs of the gap between their fifth's two figures.
    pub calibration_error: f64,
    /// The runs by their predicted chance, in fifths. Empty ones are left out.
    pub calibration: Vec<Fifth>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Fifth {
    pub runs: usize,
    /// The mean predicted chance, and the share of the runs in which it came true.
    pub predicted: f64,
    pub observed: f64,
}

impl Chances {
    /// From each run's predicted chance, and whether it came true.
    pub(super) fn of(runs: impl Iterator<Item = (f32, bool)> + Clone) -> Self {
        let pairs = runs.map(|(chance, outcome)| (f64::from(chance), f64::from(outcome)));
        let fifth = |at: u32| {
            let own = || pairs.clone().filter(move |it| ((5.0 * it.0) as u32).min(4) == at);
            let (predicted, observed) = (mean(own().map(|it| it.0)), mean(own().map(|it| it.1)));
            Some(Fifth { runs: own().count(), predicted, observed }).filter(|it| it.runs > 0)
        };
        let (calibration, share) =
            (Vec::from_iter((0..5).filter_map(fifth)), mean(pairs.clone().map(|it| it.1)));
        let gaps = calibration.iter().map(|it| it.runs as f64 * (it.predicted - it.observed).abs());
        Self {
            brier: mean(pairs.clone().map(|(chance, outcome)| (chance - outcome).powi(2))),
            constant_brier: share * (1.0 - share),
            calibration_error: gaps.sum::<f64>() / pairs.count() as f64,
            calibration,
        }
    }
}

/// The chances that a run finishes with a τ below the tolerance.
#[derive(Debug, Serialize)]
pub(crate) struct BelowTolerance {
    pub tolerance: f64,
    #[serde(flatten)]
    pub chances: Chances,
    /// Of the chances that are predicted from another replication, if all scenarios have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_draw: Option<Chances>,
}

impl BelowTolerance {
    /// `others` has the index of another replication of each case.
    pub(super) fn of(cases: &[Case], others: Option<&[usize]>, tolerance: f64) -> Self {
        let from = |seen: &dyn Fn(usize) -> usize| {
            Chances::of(cases.iter().enumerate().flat_map(|(at, case)| {
                let runs = case.taus.iter().zip(&case.finished);
                let outcomes =
                    runs.map(move |(&tau, &finished)| finished && f64::from(tau) < tolerance);
                cases[seen(at)].chances_below.iter().copied().zip(outcomes)
            }))
        };
        let other_draw = others.map(|others| from(&|at| others[at]));
        Self { tolerance, chances: from(&|at| at), other_draw }
    }
}
