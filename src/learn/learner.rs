//! The classes of model, their hyperparameters, and fitting any of them.

use std::fmt;

use serde::Serialize;

use super::ensemble::Ensemble;
use super::grow::{Binned, Example, Growth};
use super::progress::Progress;
use super::rows::Matrix;
use super::training::Training;
use crate::error::Result;
use crate::selector::model::Learner;
use crate::selector::predictor::{Body, Predictor};

/// Trees are grown in memory, on at most so many scenarios.
const MOST_FOR_TREES: usize = 1 << 17;

/// A class's hyperparameters, each from 0 to 1 on a logarithmic scale. Some classes use fewer.
pub(crate) type Coordinates = [f64; 4];
pub(crate) const DEFAULTS: Coordinates = [0.5; 4];

/// A class of model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Class {
    /// An ensemble of neural networks.
    Networks,
    /// One regression tree.
    Tree,
    /// A random forest.
    BaggedTrees,
    /// Gradient boosting.
    BoostedTrees,
    /// One tree that makes the same test in all nodes of a level.
    DecisionTable,
}

impl Class {
    pub(crate) const ALL: [Self; 5] =
        [Self::Networks, Self::Tree, Self::BaggedTrees, Self::BoostedTrees, Self::DecisionTable];

    /// The learner at a point of the search space. A value lies within a factor of its default.
    pub(crate) fn at(self, point: Coordinates) -> Learner {
        let real = |axis: usize, default: f64, factor: f64| {
            let value = default * libm::pow(factor, 2.0 * point[axis] - 1.0);
            format!("{value:.2e}").parse().unwrap_or(value)
        };
        let whole = |axis, default, factor| f64::round(real(axis, default, factor)) as u32;
        match self {
            Self::Networks => Learner::Networks {
                width: 32 * whole(0, 4.0, 2.0) as u16,
                depth: whole(1, 3.0, 1.6) as u16,
                rate: real(2, 5e-3, 4.0),
                weight_decay: real(3, 0.1, 10.0),
            },
            Self::Tree => {
                Learner::Tree { depth: whole(0, 10.0, 1.6), least_leaf: whole(1, 8.0, 8.0) }
            }
            Self::BaggedTrees => Learner::BaggedTrees {
                trees: whole(0, 24.0, 2.0),
                depth: whole(1, 9.0, 1.35),
                least_leaf: whole(2, 4.0, 4.0),
                feature_share: real(3, 0.3, 3.0),
            },
            Self::BoostedTrees => Learner::BoostedTrees {
                rate: real(0, 0.15, 3.0),
                depth: whole(1, 5.0, 1.6),
                least_leaf: whole(2, 8.0, 8.0),
                feature_share: real(3, 0.3, 3.0),
            },
            Self::DecisionTable => Learner::DecisionTable {
                depth: whole(0, 8.0, 1.75),
                least_leaf: whole(1, 4.0, 4.0),
            },
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Networks => "networks",
            Self::Tree => "a regression tree",
            Self::BaggedTrees => "bagged trees",
            Self::BoostedTrees => "boosted trees",
            Self::DecisionTable => "a decision table",
        })
    }
}

impl Learner {
    pub fn class(&self) -> Class {
        match self {
            Self::Networks { .. } => Class::Networks,
            Self::Tree { .. } => Class::Tree,
            Self::BaggedTrees { .. } => Class::BaggedTrees,
            Self::BoostedTrees { .. } => Class::BoostedTrees,
            Self::DecisionTable { .. } => Class::DecisionTable,
        }
    }

    pub fn fit(self, training: Training, progress: Progress) -> Result<Predictor> {
        let Training { examples, validation, scalings, seed, .. } = training;
        let (depth, least_leaf, feature_share) = match self {
            Self::Networks { width, depth, rate, weight_decay } => {
                let mut widths = vec![scalings.len() as u16];
                widths.extend(vec![width; depth.into()]);
                widths
                    .push((validation.row(0).targets.len() + validation.row(0).taus.len()) as u16);
                let networks = Ensemble { training, widths, rate, weight_decay }.fit(progress)?;
                return Ok(Predictor::calibrated(Body::Networks(networks), training));
            }
            Self::Tree { depth, least_leaf } | Self::DecisionTable { depth, least_leaf } => {
                (depth, least_leaf, 1.0)
            }
            Self::BaggedTrees { depth, least_leaf, feature_share, .. }
            | Self::BoostedTrees { depth, least_leaf, feature_share, .. } => {
                (depth, least_leaf, feature_share)
            }
        };
        let table = self.class() == Class::DecisionTable;
        let (sample, seed) = (examples.sample(MOST_FOR_TREES)?, seed.of("trees"));
        let (examples, validation) = (pairs(&sample), pairs(validation));
        let binned = Binned::new(examples, Growth { depth, least_leaf, feature_share, table });
        let trees = match self {
            Self::BoostedTrees { rate, .. } => binned.boosted(rate, &validation, seed, progress),
            Self::BaggedTrees { trees, .. } => binned.bagged(trees, seed, progress),
            _ => binned.bagged(1, seed, progress),
        }?;
        Ok(Predictor::calibrated(Body::Trees(trees), training))
    }
}

fn pairs(matrix: &Matrix) -> Vec<Example<'_>> {
    matrix.rows().map(|row| (row.features, row.targets)).collect()
}
