//! Describing a scenario, and reading the files that hold its costs and its platform.
//!
//! A [`Description`] holds settings under the keys of a scenario file, which are also the command's
//! flags. Loading it reads the files that it names and gives a [`ScenarioSource`], from which
//! [`Scenario`](crate::Scenario)s are drawn. [`Assumed`] lists the defaults that were used.
//!
//! ```
//! use loopcast::files::Description;
//!
//! // `.with("costs", "times.csv")` would read the costs from a file.
//! let timed = Description::new().with_costs([4.0, 1.0, 1.0, 2.0]).with("cost_unit", "s")?;
//! let scenario = timed.with("workers", 2)?.load()?.draw(1, 0)?;
//! assert_eq!(scenario.t_ideal(), 4.0);
//! # Ok::<(), loopcast::Error>(())
//! ```

mod arrays;
mod cost_column;
pub(crate) mod costs;
pub(crate) mod description;
pub(crate) mod dialect;
mod hazards;
mod headings;
pub(crate) mod inputs;
#[cfg(feature = "dataset")]
pub(crate) mod lock;
mod ninja;
pub(crate) mod number;
pub(crate) mod output;
pub(crate) mod overrides;
#[cfg(feature = "dataset")]
pub(crate) mod parquet;
pub(crate) mod power;
pub(crate) mod reading;
#[cfg(feature = "dataset")]
pub(crate) mod runs;
#[cfg(feature = "dataset")]
pub(crate) mod scenarios;
pub(crate) mod settings;
pub(crate) mod simgrid;
pub(crate) mod source;
#[cfg(feature = "dataset")]
pub(crate) mod steps;
pub(crate) mod table;
mod traces;
pub(crate) mod value;

pub use description::Description;
pub use source::{Assumed, ScenarioSource};
