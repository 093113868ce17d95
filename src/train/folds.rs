//! Splits the examples by group into ten folds: one to test, the next to validate, eight to train.

use super::examples::Examples;
use crate::error::{Result, refuse};
use crate::scenario::random::{Seed, shuffle};

pub(super) const FOLDS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Test,
    Validation,
    Training,
}

/// The fold of each group.
pub(super) struct Folds(pub Vec<usize>);

impl Folds {
    /// Stratified: the groups are sorted by their mean best τ, and each ten are shuffled over the
    /// folds. Only the `chosen` groups are counted, so that those come out even.
    pub fn new(examples: &Examples, seed: Seed, chosen: impl Fn(usize) -> bool) -> Result<Self> {
        let Examples { name, groups, .. } = examples;
        let mut order: Vec<usize> = (0..groups.len()).filter(|&at| chosen(at)).collect();
        if let count @ ..FOLDS = order.len() {
            refuse!(
                "{name}: {count} groups of scenarios are too few to split into {FOLDS} folds; sweep more scenarios"
            );
        }
        let key = |at: usize| (groups[at].log_best_taus / groups[at].scenarios as f64) as f32;
        let id = |at: usize| groups[at].id();
        order.sort_by(|&a, &b| key(a).total_cmp(&key(b)).then(id(a).cmp(&id(b))));
        let (mut folds, mut generator) = (vec![0; groups.len()], seed.of("folds").generator());
        for stratum in order.chunks(FOLDS) {
            let mut dealt: Vec<usize> = (0..FOLDS).collect();
            shuffle(&mut generator, &mut dealt);
            stratum.iter().zip(dealt).for_each(|(&group, fold)| folds[group] = fold);
        }
        Ok(Self(folds))
    }

    pub fn role(&self, test_fold: usize, group: usize) -> Role {
        match (self.0[group] + FOLDS - test_fold) % FOLDS {
            0 => Role::Test,
            1 => Role::Validation,
            _ => Role::Training,
        }
    }
}
