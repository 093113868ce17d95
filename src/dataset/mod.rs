//! Simulating many scenarios into a dataset of Parquet files, and reading that back.
//!
//! - A [`Sweep`] says which scenarios to simulate under which techniques.
//! - A [`Runner`] simulates a sweep, or a [`Shard`] of it, into a folder. Running it again resumes.
//! - A [`Dataset`] reads the rows, one for each scenario and technique.
//! - A [`Folder`] says what a sweep has written so far, checks it, and merges it with others.
//! - An [`Observer`](crate::Observer) follows the progress of these, and can stop them.
//!
//! ```
//! use loopcast::dataset::{Dataset, Runner, Sweep};
//! use loopcast::{Backend, Engine};
//!
//! # let scratch = tempfile::tempdir().unwrap();
//! # let out = scratch.path().join("data");
//! let text = "tasks = 1000\ncost = '1ms'\nworkers = [4, 16]\ntechniques = ['STATIC', 'SS']";
//! let sweep = Sweep::parse(text, 1, None)?;
//! Runner::new(&sweep, &out).run(&mut Engine::new(Backend::Auto)?)?;
//! assert_eq!(Dataset::open(&out)?.numbers("chunks")?, [4.0, 1000.0, 16.0, 1000.0]);
//! # Ok::<(), loopcast::Error>(())
//! ```

mod add;
mod bundler;
mod check;
mod columns;
mod drawn;
mod encode;
mod estimate;
#[cfg(feature = "train")]
mod examples;
mod extras;
mod factor;
mod folder;
mod grid;
mod halton;
pub(crate) mod manifest;
mod merge;
mod numbers;
mod part;
mod pattern;
mod probes;
mod random;
mod read;
#[cfg(feature = "train")]
mod redraw;
mod repeated;
mod run;
mod shard;
mod space;
mod sweep;
mod write;

pub use self::check::Rerun;
#[cfg(feature = "cli")]
pub(crate) use self::drawn::Bundle;
#[cfg(feature = "train")]
pub(crate) use self::drawn::Lineage;
pub use self::estimate::Estimate;
#[cfg(feature = "train")]
pub(crate) use self::examples::{Example, Level};
pub use self::folder::{Fault, Folder};
pub use self::read::Dataset;
#[cfg(feature = "train")]
pub(crate) use self::redraw::Redraw;
pub use self::run::{Runner, Summary};
pub use self::shard::Shard;
pub use self::sweep::Sweep;
