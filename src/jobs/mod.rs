//! Jobs on a cluster of identical processors: how long do they wait, and how large must it be?
//!
//! A [`Simulation`] takes jobs from a [`Source`], such as a [`Log`], and schedules them under each
//! [`Policy`]. Its [`Results`] hold the waits and other [`Measures`], and the smallest cluster that
//! meets a [`Target`]. An [`Observer`](crate::Observer) hears of notes and progress.
//!
//! ```
//! use loopcast::jobs::{Simulation, Source};
//!
//! // Twelve one-hour jobs of 4 processors arrive at once, and none should wait over two hours.
//! let mut simulation = Simulation::new(Source::Generated);
//! simulation.set("jobs", 12)?.set("runtime", "1h")?.set("min_width", 4)?.set("max_width", 4)?;
//! simulation.target = Some("max_wait=2h".parse()?);
//! assert_eq!(simulation.run(&())?.needs[0].processors, Some(16));
//! # Ok::<(), loopcast::Error>(())
//! ```

mod backfill;
pub(crate) mod case;
mod cluster;
pub(crate) mod formats;
pub(crate) mod job;
pub(crate) mod keys;
pub(crate) mod log;
mod measures;
mod min_tree;
pub(crate) mod plan;
mod queues;
mod recorded;
mod results;
mod simulation;
mod sizing;
mod workload;

pub use self::case::Schedule;
pub use self::formats::LogOptions;
pub use self::job::{Job, Policy};
pub use self::log::{Log, Skipped};
pub use self::measures::Measures;
pub use self::plan::PolicyResult;
pub use self::recorded::Recorded;
pub use self::results::Results;
pub use self::simulation::Simulation;
pub use self::sizing::{Need, Target};
pub use self::workload::Source;
pub use crate::files::number::Mark;
