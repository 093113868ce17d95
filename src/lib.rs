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
//! [`Agent`] picks a technique for each time step of a running program, and [`Technique::define`]
//! adds a technique of your own.
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | none | The CPU engine and the agent |
//! | `gpu` | The shaders, through wgpu |
//! | `selector` | The `Selector`, which predicts without simulating |
//! | `cli` (default) | `gpu`, `selector` and the whole command, with burn and Parquet |
//! | `train-gpu` | `loopcast train --train-gpu` |

#![warn(missing_docs)]
#![forbid(unsafe_code)]
// Much of the core is there for the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod agent;
mod engine;
mod error;
mod scenario;
mod simd;
mod technique;
mod version;

pub use agent::Agent;
pub use engine::{Backend, Engine, Outcome, Run, Usage};
pub use error::{Error, ErrorKind, Result};
pub use scenario::{Availability, Platform, Scenario, Workload};
pub use simd::InstructionSet;
pub use technique::own::Request;
pub use technique::{Catalog, Scheduler, Technique};

#[cfg(feature = "cli")]
pub mod adapt;
#[cfg(feature = "cli")]
mod bench;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
pub mod dataset;
#[cfg(feature = "selector")]
mod disk;
#[cfg(feature = "cli")]
pub mod files;
#[cfg(feature = "cli")]
pub mod jobs;
#[cfg(feature = "cli")]
mod learn;
#[cfg(feature = "gpu")]
mod memory;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
pub mod rsm;
#[cfg(feature = "selector")]
pub mod selector;
#[cfg(feature = "cli")]
pub mod study;
#[cfg(feature = "cli")]
pub mod train;

#[cfg(feature = "cli")]
pub use cli::command;
#[cfg(feature = "selector")]
pub use selector::{Features, Prediction, Selector};
