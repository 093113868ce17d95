//! The predictions of whether runs finish.

use serde::Serialize;

use super::case::{Case, mean};

/// Over all test scenarios, those in which no technique finishes included.
#[derive(Debug, Serialize)]
pub(crate) struct Finishing {
    pub scenarios: usize,
    /// The scenarios in which no technique finishes. The other scores leave them out.
    pub scenarios_unfinished: usize,
    /// The shares that finish: of all runs, of the picks, and of the single best technique's runs.
    pub runs: f64,
    pub picks: f64,
    pub single_best: f64,
    /// The mean squared error of the predicted chances, and of always giving the share of all runs.
    pub brier: f64,
    pub constant_brier: f64,
    /// The runs by their predicted chance, in fifths. Empty ones are left out.
    pub calibration: Vec<Fifth>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Fifth {
    pub runs: usize,
    /// The mean predicted chance, and the share that finishes.
    pub predicted: f64,
    pub finished: f64,
}

impl Finishing {
    /// `None` if every run finishes.
    pub(super) fn of(cases: &[Case]) -> Option<Self> {
        let pairs = || {
            let both = cases.iter().flat_map(|case| case.estimates.iter().zip(&case.finished));
            both.map(|(it, &finished)| (f64::from(it.finishing), f64::from(finished)))
        };
        let runs = Some(mean(pairs().map(|it| it.1))).filter(|&share| share < 1.0)?;
        let share =
            |of: fn(&Case) -> usize| mean(cases.iter().map(|it| it.finished[of(it)].into()));
        let fifth = |at: u32| {
            let own = || pairs().filter(move |it| ((5.0 * it.0) as u32).min(4) == at);
            let (predicted, finished) = (mean(own().map(|it| it.0)), mean(own().map(|it| it.1)));
            Some(Fifth { runs: own().count(), predicted, finished }).filter(|it| it.runs > 0)
        };
        Some(Self {
            scenarios: cases.len(),
            scenarios_unfinished: cases.iter().filter(|it| !it.finished.contains(&true)).count(),
            runs,
            picks: share(|it| it.pick),
            single_best: share(|it| it.single_best),
            brier: mean(pairs().map(|(chance, finished)| (chance - finished).powi(2))),
            constant_brier: runs * (1.0 - runs),
            calibration: (0..5).filter_map(fifth).collect(),
        })
    }
}
