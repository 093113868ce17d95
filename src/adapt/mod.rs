//! Time-stepping applications, on which [agents](crate::Agent) and fixed techniques compete.
//!
//! [`Applications`] describes one or more of them, from a preset, a file or single keys, and makes
//! an [`Experiment`] for each. Running one gives the [`Standings`], and a [`Summary`] compares agents
//! over several. A callback sees each [`Step`], which a [`StepTable`] writes as Parquet.
//!
//! ```
//! use loopcast::{Backend, Engine, adapt::Applications};
//!
//! // The preset's first application, in which another job slows some workers on and off.
//! let applications = Applications::read("shifting")?.with("steps", 200)?.with("seeds", 1)?;
//! let experiments = applications.with("agents", "default")?.only([1]).experiments()?;
//! let standings = experiments[0].run(&mut Engine::new(Backend::Cpu)?)?;
//! assert!(standings.agents[0].over_oracle > 0.0);
//! # Ok::<(), loopcast::Error>(())
//! ```

mod agent_spec;
mod application;
mod applications;
mod experiment;
mod replication;
mod run;
mod sections;
mod setup;
mod standings;
mod step;
mod table;
mod totals;

pub use self::applications::Applications;
pub use self::experiment::{Experiment, Oracle};
pub use self::standings::{Standing, Standings, Summary};
pub use self::step::Step;
pub use self::table::StepTable;
pub use self::totals::Flexibility;
