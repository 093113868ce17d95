//! Workloads, platforms and scheduling costs as validated plain data. Nothing here does I/O.

mod availability;
#[cfg(feature = "dataset")]
pub(crate) mod blend;
mod bound;
#[cfg(feature = "study")]
pub(crate) mod costs;
pub(crate) mod curve;
#[cfg(feature = "study")]
pub(crate) mod distribution;
#[cfg(feature = "study")]
mod exp;
pub(crate) mod limits;
#[cfg(feature = "study")]
pub(crate) mod machine;
pub(crate) mod numbers;
pub(crate) mod overrides;
pub(crate) mod parameters;
mod platform;
pub(crate) mod random;
#[cfg(feature = "study")]
pub(crate) mod recipe;
pub(crate) mod shape;
#[cfg(feature = "selector")]
pub(crate) mod stats;
#[cfg(feature = "study")]
pub(crate) mod units;
mod workload;

use std::sync::Arc;

pub use availability::Availability;
pub use platform::Platform;
pub(crate) use platform::{Place, Steps};
pub use workload::Workload;

use self::overrides::Overrides;
use self::random::Seed;
use crate::error::Result;

/// A loop, the workers that run it, and what scheduling costs. Clones share their tables.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub(crate) workload: Arc<Workload>,
    pub(crate) platform: Arc<Platform>,
    pub(crate) overhead_s: f64,
    pub(crate) delay_s: f64,
    pub(crate) chunk_overhead_s: f64,
    pub(crate) overrides: Option<Arc<Overrides>>,
    /// For rules that draw their sizes.
    pub(crate) seed: Seed,
}

impl Scenario {
    /// `overhead_s` is the master's time per request, and `delay_s` the time of each message.
    pub fn new(
        workload: impl Into<Arc<Workload>>,
        platform: impl Into<Arc<Platform>>,
        overhead_s: f64,
        delay_s: f64,
    ) -> Result<Self> {
        Ok(Self {
            workload: workload.into(),
            platform: platform.into(),
            overhead_s: limits::TIME.check("the overhead", overhead_s)?,
            delay_s: limits::TIME.check("the delay of a message", delay_s)?,
            chunk_overhead_s: 0.0,
            overrides: None,
            seed: Seed(1),
        })
    }

    /// The same scenario, in which a worker starts so many seconds later for each chunk that it gets.
    pub fn with_chunk_overhead(self, chunk_overhead_s: f64) -> Result<Self> {
        let chunk_overhead_s = limits::TIME.check("the chunk overhead", chunk_overhead_s)?;
        Ok(Self { chunk_overhead_s, ..self })
    }

    /// The same scenario, in which RND draws its sizes from this seed. The default is 1.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed: Seed(seed), ..self }
    }

    /// Whether the two are clones.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.workload, &other.workload)
            && Arc::ptr_eq(&self.platform, &other.platform)
            && (self.overhead_s, self.delay_s) == (other.overhead_s, other.delay_s)
            && (self.chunk_overhead_s, self.seed) == (other.chunk_overhead_s, other.seed)
            && self.overrides == other.overrides
    }

    /// The time from a reply's leaving the master until its worker starts on the one chunk in it.
    pub(crate) fn reply_s(&self) -> f64 {
        self.delay_s + self.chunk_overhead_s
    }

    /// The costs of the tasks.
    pub fn workload(&self) -> &Workload {
        &self.workload
    }

    /// The speeds of the workers.
    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    /// The master's time for each request, in seconds.
    pub fn overhead_s(&self) -> f64 {
        self.overhead_s
    }

    /// The time of each message, in seconds.
    pub fn delay_s(&self) -> f64 {
        self.delay_s
    }

    /// A worker's own time for each chunk, in seconds.
    pub fn chunk_overhead_s(&self) -> f64 {
        self.chunk_overhead_s
    }

    /// The number of tasks, N.
    pub fn tasks(&self) -> u32 {
        self.workload.tasks()
    }

    /// The number of workers, P.
    pub fn workers(&self) -> u32 {
        self.platform.workers()
    }

    /// Seconds that the loop would take, evenly spread over P workers of the highest peak speed.
    pub fn t_ideal(&self) -> f64 {
        self.workload.total_flop() / self.platform.top_speed() / f64::from(self.workers())
    }

    /// Seconds that no schedule can beat.
    pub fn t_bound(&self) -> f64 {
        self.bound().seconds()
    }
}
