//! The classes of model, their hyperparameters, and fitting any of them.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::grow::{Binned, Example, Growth};
use super::train::Schooling;
use super::{Matrix, Progress, Subset};
use crate::error::Result;
use crate::scenario::random::Seed;
use crate::selector::Learner;
use crate::selector::predictor::{Body, Predictor, Scaling};

/// Trees are grown in memory, on at most so many scenarios.
const MOST_FOR_TREES: usize = 1 << 17;
/// The most hyperparameters that a class has.
pub(crate) const KNOBS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Class {
    Networks,
    Tree,
    BaggedTrees,
    BoostedTrees,
    DecisionTable,
}

/// What holds for any learner.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Training<'a> {
    pub members: u16,
    /// By default, enough for the size of the data.
    pub epochs: Option<u32>,
    pub on_gpu: bool,
    pub seed: Seed,
    /// A folder in which networks keep their progress.
    pub checkpoints: Option<&'a Path>,
}

impl Class {
    pub const ALL: [Self; 5] =
        [Self::Networks, Self::Tree, Self::BaggedTrees, Self::BoostedTrees, Self::DecisionTable];

    /// Each knob turns from 0 to 1, on a logarithmic scale. At ½ each has its default.
    pub fn at(self, knobs: [f64; KNOBS]) -> Learner {
        let real = |knob: usize, middle: f64, reach: f64| {
            let value = middle * libm::pow(reach, 2.0 * knobs[knob] - 1.0);
            format!("{value:.2e}").parse().unwrap_or(value)
        };
        let whole = |knob, middle, reach| f64::round(real(knob, middle, reach)) as u32;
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

    /// `validation` says when to stop, and sets the intervals' widths.
    pub fn fit(
        self,
        training: &Training,
        examples: &Subset,
        validation: &Matrix,
        progress: Progress,
    ) -> Result<Predictor> {
        let scalings = Scaling::of_each(examples)?;
        let (seed, all) = (training.seed.of("trees"), 1.0);
        let grown = |grow: &dyn Fn(&Binned) -> crate::selector::trees::Trees| {
            let sample = examples.sample(MOST_FOR_TREES)?;
            Ok(Body::Trees(grow(&Binned::new(&pairs(&sample)))))
        };
        let growth = |depth, least_leaf, feature_share| Growth {
            depth,
            least_leaf,
            feature_share,
            table: false,
        };
        let body = match self {
            Self::Networks { width, depth, rate, weight_decay } => {
                let row = validation.row(0);
                let mut widths = vec![width; usize::from(depth) + 2];
                (widths[0], widths[usize::from(depth) + 1]) =
                    (row.features.len() as u16, 2 * row.taus.len() as u16 + 1);
                let schooling = Schooling {
                    training,
                    examples,
                    validation,
                    scalings: &scalings,
                    widths,
                    rate,
                    weight_decay,
                };
                schooling.fit(progress).map(Body::Networks)
            }
            Self::Tree { depth, least_leaf } => {
                grown(&|it| it.bagged(1, growth(depth, least_leaf, all), seed, progress))
            }
            Self::DecisionTable { depth, least_leaf } => grown(&|it| {
                it.bagged(
                    1,
                    Growth { table: true, ..growth(depth, least_leaf, all) },
                    seed,
                    progress,
                )
            }),
            Self::BaggedTrees { trees, depth, least_leaf, feature_share } => grown(&|it| {
                it.bagged(trees, growth(depth, least_leaf, feature_share), seed, progress)
            }),
            Self::BoostedTrees { rate, depth, least_leaf, feature_share } => grown(&|it| {
                let (trees, growth) =
                    ((20.0 / rate) as u32, growth(depth, least_leaf, feature_share));
                it.boosted(trees, rate as f32, growth, &pairs(validation), seed, progress)
            }),
        }?;
        Ok(Predictor::calibrated(scalings, body, validation))
    }
}

fn pairs(matrix: &Matrix) -> Vec<Example<'_>> {
    matrix.rows().map(|row| (row.features, row.targets)).collect()
}
