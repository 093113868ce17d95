//! The predictions of whether runs finish.

use serde::Serialize;

use super::case::{Case, mean};
use super::chances::Chances;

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
    #[serde(flatten)]
    pub chances: Chances,
}

impl Finishing {
    /// `None` if every run finishes.
    pub(super) fn of(cases: &[Case]) -> Option<Self> {
        let pairs = cases.iter().flat_map(|case| case.estimates.iter().zip(&case.finished));
        let pairs = pairs.map(|(it, &finished)| (it.finishing, finished));
        let runs = Some(mean(pairs.clone().map(|it| it.1.into()))).filter(|&share| share < 1.0)?;
        let share =
            |of: fn(&Case) -> usize| mean(cases.iter().map(|it| it.finished[of(it)].into()));
        Some(Self {
            scenarios: cases.len(),
            scenarios_unfinished: cases.iter().filter(|it| !it.finished.contains(&true)).count(),
            runs,
            picks: share(|it| it.pick),
            single_best: share(|it| it.single_best),
            chances: Chances::of(pairs),
        })
    }
}
