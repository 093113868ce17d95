//! Training a [`Selector`](crate::Selector) on a dataset, scoring it, and handing it to other tools.
//!
//! - [`Examples`] are a dataset's scenarios, as features and each technique's τ.
//!   They also serve any other learner, and [score](Examples::score) its predictions.
//! - A [`Trainer`] fits a selector to them, or cross-validates its settings.
//! - [`Scores`] say how good a selector's picks are on scenarios that it has not seen.
//! - A [`ModelFolder`] lets a long training resume, and a [`Pipeline`] does all the steps at once.
//!
//! ```no_run
//! use loopcast::dataset::Dataset;
//! use loopcast::selector::FeatureSet;
//! use loopcast::train::{Examples, Purpose, Trainer};
//!
//! let dataset = Dataset::open("data")?;
//! let examples = Examples::read(&dataset, FeatureSet::default(), Purpose::Scoring, &())?;
//! let trainer = Trainer::default();
//! let selector = trainer.train(&examples, &())?.selector;
//! println!("regret: {}", trainer.evaluate(&selector, &examples)?.regret());
//! selector.export_onnx("selector.onnx", &[], false)?;
//! # Ok::<(), loopcast::Error>(())
//! ```

mod aslib;
mod evaluate;
mod examples;
mod folds;
mod grouping;
mod hold_out;
mod other_learners;
mod pipeline;
mod profiles;
mod save;
pub(crate) mod scores;
mod search;
mod seen;
mod trainer;

pub use self::examples::{Examples, Purpose};
pub use self::hold_out::HoldOut;
pub use self::pipeline::Pipeline;
pub use self::save::ModelFolder;
pub use self::scores::Scores;
pub use self::search::Budget;
pub use self::trainer::{Trained, Trainer};
pub use crate::learn::learner::Class;
