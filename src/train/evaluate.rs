//! Tests selectors on scenarios that they have not seen: a given one, or several trained to that end.

use super::examples::Examples;
use super::folds::{FOLDS, Folds, Role};
use super::scores::{Scores, Tests};
use super::trainer::Trainer;
use crate::error::{Result, refuse};
use crate::learn::progress::Job;
use crate::observer::Observer;
use crate::scenario::numbers;
use crate::scenario::random::Seed;
use crate::selector::Selector;

impl Trainer {
    /// Scores a selector on the groups of scenarios that it has not seen. Only the seed and the tolerance matter here.
    pub fn evaluate(&self, selector: &Selector, examples: &Examples) -> Result<Scores> {
        self.score(selector, examples, true)
    }

    /// Measuring the importance of the features takes a few seconds.
    pub(super) fn score(
        &self,
        Selector(model): &Selector,
        examples: &Examples,
        with_importance: bool,
    ) -> Result<Scores> {
        numbers::check_tolerance(self.tolerance)?;
        let (name, set) = (&examples.name, model.feature_set);
        if set != examples.feature_set {
            refuse!("the model takes the features {set}; read {name} in that set");
        }
        let mut tests = Tests::new(examples, Seed(self.seed), self.tolerance, with_importance)?;
        let (seen, note) = model.has_seen(examples)?;
        let unseen = examples.subset(|_, group| !seen[group]);
        if unseen.len() == 0 {
            refuse!(
                "{name}: the model was trained on all of these scenarios, or on their loops; sweep others with another `seed`"
            );
        }
        tests.add(model, &unseen, 1)?;
        let left_out = examples.scenarios() - unseen.len() as u64;
        Ok(Scores { left_out, note, ..Scores::new(tests)? })
    }

    /// Scores each of ten folds with a selector that was trained on the others. If the examples were
    /// read with a [`HoldOut`](super::HoldOut), it scores only those scenarios, and trains on none of them.
    pub fn cross_validate(&self, examples: &Examples, observer: &dyn Observer) -> Result<Scores> {
        let (seed, sets) = (Seed(self.seed), examples.held_out.len().max(1));
        let mut tests = Tests::new(examples, seed, self.tolerance, true)?;
        let job = Job::begin(observer);
        for at in 0..sets {
            let (set, progress) = (examples.held_out.get(at), job.progress().nth(at, sets));
            let may_train = |row: u64| set.is_none_or(|set| !set.1[row as usize]);
            let may_test = |row: u64| set.is_none_or(|set| set.1[row as usize]);
            let [mut trains, mut is_tested] = [(); 2].map(|()| vec![false; examples.groups.len()]);
            for row in 0..examples.scenarios() {
                trains[examples.group_of(row)] |= may_train(row);
                is_tested[examples.group_of(row)] |= may_test(row);
            }
            // One model is enough if no group has scenarios on both sides.
            let is_split = trains.iter().zip(&is_tested).any(|(&a, &b)| a && b);
            let (folds, models) = match set.filter(|_| !is_split) {
                None => (Folds::new(examples, seed, |_| true)?, FOLDS),
                Some((name, _)) => {
                    let folds = Folds::new(examples, seed, |group| trains[group]);
                    (folds.map_err(|error| error.at(format_args!("without {name}")))?, 1)
                }
            };
            let first = tests.cases.len();
            for fold in 0..models {
                let role = |row, group| match folds.role(fold, group) {
                    _ if !may_train(row) => Role::Test,
                    Role::Test if models == 1 => Role::Training,
                    role => role,
                };
                let in_fold = |group| models == 1 || folds.role(fold, group) == Role::Test;
                let test = examples.subset(|row, group| may_test(row) && in_fold(group));
                let trained = self.fit(examples, role, None, progress.nth(fold, models))?;
                tests.add(&trained.selector.0, &test, sets * models)?;
            }
            tests.held_out.extend(set.map(|set| (set.0.clone(), first..tests.cases.len())));
        }
        Scores::new(tests)
    }
}
