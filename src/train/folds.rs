//! Splits a corpus by group into ten folds: one to test, the next to validate, eight to train.

use super::Corpus;
use crate::error::{Result, refuse};
use crate::scenario::random::{Seed, shuffle};

pub(super) const FOLDS: u8 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Test,
    Validation,
    Training,
}

/// The fold of each group.
pub(super) struct Folds(pub Vec<u8>);

impl Folds {
    /// Stratified: the groups are sorted by their mean best τ, and each ten are shuffled over the
    /// folds. Only the `chosen` groups are counted, so that those come out even.
    pub fn new(corpus: &Corpus, seed: Seed, chosen: impl Fn(usize) -> bool) -> Result<Self> {
        let groups = &corpus.groups;
        let mut order: Vec<usize> = (0..groups.len()).filter(|&at| chosen(at)).collect();
        if order.len() < FOLDS.into() {
            refuse!(
                "{}: {} groups of scenarios are too few to split into {FOLDS} folds; sweep more scenarios",
                corpus.name,
                order.len()
            );
        }
        let key = |at: usize| (groups[at].hardness / groups[at].scenarios as f64) as f32;
        let name = |at: usize| groups[at].name();
        order.sort_by(|&a, &b| key(a).total_cmp(&key(b)).then(name(a).cmp(&name(b))));
        let (mut folds, mut generator) = (vec![0; groups.len()], seed.of("folds").generator());
        for stratum in order.chunks(FOLDS.into()) {
            let mut dealt: Vec<u8> = (0..FOLDS).collect();
            shuffle(&mut generator, &mut dealt);
            stratum.iter().zip(dealt).for_each(|(&group, fold)| folds[group] = fold);
        }
        Ok(Self(folds))
    }

    pub fn role(&self, test_fold: u8, group: usize) -> Role {
        match (self.0[group] + FOLDS - test_fold) % FOLDS {
            0 => Role::Test,
            1 => Role::Validation,
            _ => Role::Training,
        }
    }
}
