//! How should this parallel loop be scheduled, and how much disturbance will that choice survive?
//!
//! loopcast simulates a master that hands out chunks of a loop to workers. It runs batches of such
//! simulations on the CPU or as compute shaders, and both give the same bits.
//!
//! ```
//! use loopcast::{Backend, Engine, Platform, Run, Scenario, Workload};
//!
//! // Eight tasks of 1 Gflop, on a fast worker and one that is three times slower.
//! let workload = Workload::constant(8, 1e9)?;
//! let platform = Platform::dedicated(vec![3e9, 1e9])?;
//! let scenario = Scenario::new(workload, platform, 0.0, 0.0)?;
//!
//! let runs = [Run::new(&scenario, "STATIC".parse()?), Run::new(&scenario, "SS".parse()?)];
//! let outcomes = Engine::new(Backend::Auto)?.run(&runs)?;
//! assert_eq!(outcomes[0].t_par, 4.0);
//! assert_eq!(outcomes[1].t_par, scenario.t_bound());
//! # Ok::<(), loopcast::Error>(())
//! ```
//!
//! | To | Start with | Cargo feature |
//! |---|---|---|
//! | Simulate on the CPU | [`Engine`] | none |
//! | Add a technique of your own | [`Technique::define`] | none |
//! | Schedule a real loop, and learn which technique suits it | [`Scheduler`], [`Agent`] | none |
//! | Simulate on GPUs too, through wgpu | [`Backend`] | `gpu` |
//! | Predict without simulating | [`selector`] | `selector` |
//! | Go from a cost file to advice | [`files`], [`study`] | `study` |
//! | Sweep into Parquet, and compare agents | [`dataset`], [`adapt`] | `dataset` |
//! | Schedule jobs on a cluster | [`jobs`] | `dataset` |
//! | Train a selector with burn, and fit response surfaces | [`train`], [`rsm`] | `train` |
//! | Show results as HTML | [`pages`] | `cli` |
//! | Run the whole command | [`command`] | `cli`, the default |
//!
//! Each of `selector`, `study`, `dataset`, `train` and `cli` includes the one before it, and `cli`
//! includes `gpu`. The feature `train-gpu` adds `loopcast train --train-gpu` to `cli`.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod agent;
mod engine;
mod error;
mod scenario;
mod simd;
mod technique;
mod version;

pub use agent::{Agent, ChunkTime};
pub use engine::{Backend, Engine, Outcome, Run, Usage};
pub use error::{Error, ErrorKind, Result};
pub use scenario::{Availability, Platform, Recovery, Scenario, Workload};
pub use simd::InstructionSet;
pub use technique::own::Request;
pub use technique::{Catalog, Scheduler, Technique};

#[cfg(feature = "dataset")]
pub mod adapt;
#[cfg(feature = "cli")]
mod bench;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "dataset")]
pub mod dataset;
#[cfg(feature = "selector")]
mod disk;
#[cfg(feature = "study")]
pub mod files;
#[cfg(feature = "dataset")]
pub mod jobs;
#[cfg(feature = "train")]
mod learn;
#[cfg(any(feature = "gpu", feature = "study"))]
mod memory;
#[cfg(feature = "study")]
mod observer;
#[cfg(feature = "cli")]
mod openmp;
#[cfg(feature = "cli")]
pub mod pages;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "train")]
pub mod rsm;
#[cfg(feature = "selector")]
pub mod selector;
#[cfg(feature = "study")]
pub mod study;
#[cfg(feature = "train")]
pub mod train;

#[cfg(feature = "cli")]
pub use cli::{command, command_with};
#[cfg(feature = "study")]
pub use observer::Observer;
#[cfg(feature = "selector")]
pub use selector::{Features, LoopProfile, Prediction, Selector};
