//! The predictions for one test scenario.

use std::collections::BTreeMap;

use crate::selector::predictor::{Estimate, PENALTY, penalised};
use crate::train::examples::{Examples, Tag};

/// One scenario's true and predicted τ, for the techniques that both the model and the dataset have.
pub(crate) struct Case {
    pub tag: Tag,
    pub group: (u64, u64),
    /// An unfinished run has the penalty. If no run finishes, all have the same τ, and so no regret.
    pub taus: Vec<f32>,
    pub finished: Vec<bool>,
    pub estimates: Vec<Estimate>,
    /// Each technique's chance of a τ below the tolerance, if there is one.
    pub chances_below: Vec<f32>,
    pub pick: usize,
    /// The technique with the least regret on the model's training data.
    pub single_best: usize,
}

impl Case {
    /// For a row of the examples, whose true τ are these. It has no chances.
    pub fn new(
        (examples, tags): (&Examples, &[Tag]),
        row: u64,
        taus: &[f32],
        estimates: Vec<Estimate>,
        single_best: usize,
    ) -> Self {
        let least_tau = estimates.iter().map(|it| it.tau).fold(f32::INFINITY, f32::min).into();
        let pick = least(
            estimates.iter().map(|it| penalised(it.tau.into(), it.finishing.into(), least_tau)),
        );
        let best =
            taus.iter().copied().filter(|tau| tau.is_finite()).reduce(f32::min).unwrap_or(1.0);
        Self {
            tag: tags[row as usize],
            group: examples.groups[examples.group_of(row)].id(),
            taus: taus
                .iter()
                .map(|&tau| if tau.is_finite() { tau } else { PENALTY * best })
                .collect(),
            finished: taus.iter().map(|tau| tau.is_finite()).collect(),
            estimates,
            chances_below: Vec::new(),
            pick,
            single_best,
        }
    }

    pub fn best(&self) -> f64 {
        self.taus.iter().copied().fold(f32::INFINITY, f32::min).into()
    }

    pub fn regret(&self, technique: usize) -> f64 {
        f64::from(self.taus[technique]) / self.best() - 1.0
    }

    /// The true τ and the estimate, if the technique's run finished.
    pub fn pair(&self, technique: usize) -> Option<(&f32, &Estimate)> {
        self.finished[technique].then(|| (&self.taus[technique], &self.estimates[technique]))
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&f32, &Estimate)> + Clone {
        (0..self.taus.len()).filter_map(|at| self.pair(at))
    }

    /// 0 if no run finished.
    pub fn mean_square_log_error(&self) -> f64 {
        mean(self.pairs().map(|(tau, it)| libm::log((it.tau / tau).into()).powi(2))).max(0.0)
    }
}

/// For each setting, the indices of the cases that are its replications.
pub(super) fn replications(cases: &[Case]) -> impl Iterator<Item = Vec<usize>> {
    let mut settings = BTreeMap::<_, Vec<usize>>::new();
    for (at, case) in cases.iter().enumerate() {
        settings.entry(case.tag.setting).or_default().push(at);
    }
    settings.into_values()
}

/// For each case, the index of the next replication of its setting, if all have another.
pub(super) fn other_draws(cases: &[Case]) -> Option<Vec<usize>> {
    let mut others = vec![0; cases.len()];
    for draws in replications(cases) {
        draws.get(1)?;
        draws.iter().zip(draws.iter().cycle().skip(1)).for_each(|(&at, &next)| others[at] = next);
    }
    Some(others)
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The index of the first of the least values.
pub(in crate::train) fn least(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |least| least.0)
}
