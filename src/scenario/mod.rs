//! Workloads, platforms and scheduling costs as validated plain data. Nothing here does I/O.

mod availability;
#[cfg(feature = "dataset")]
pub(crate) mod blend;
mod bound;
#[cfg(feature = "study")]
mod bursts;
#[cfg(feature = "study")]
pub(crate) mod costs;
pub(crate) mod curve;
#[cfg(feature = "study")]
pub(crate) mod distribution;
#[cfg(feature = "study")]
mod exp;
pub(crate) mod failures;
#[cfg(feature = "study")]
pub(crate) mod hazards;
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
pub use failures::Recovery;
pub use platform::Platform;
pub(crate) use platform::{Place, Steps};
pub use workload::Workload;

use self::failures::Failures;
use self::overrides::Overrides;
use self::random::Seed;
use crate::error::{Result, refuse};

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
    pub(crate) failures: Option<Arc<Failures>>,
    /// With none, chunks are reissued if there are failures.
    pub(crate) recovery: Option<Recovery>,
    /// Each worker's busy and idle power, in watts.
    pub(crate) power: Option<Arc<[(f64, f64)]>>,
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
            failures: None,
            recovery: None,
            power: None,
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

    /// The same scenario, in which each `(worker, seconds)` fails for good at that time. Workers count
    /// from 0. Lost chunks are then reissued, unless [`with_recovery`](Self::with_recovery) says otherwise.
    pub fn with_failures(self, failures: &[(u32, f64)]) -> Result<Self> {
        let mut times_s = vec![f64::INFINITY; self.workers() as usize];
        failures.iter().try_for_each(|it| failures::add(&mut times_s, it.0, it.1))?;
        let failures = (!failures.is_empty()).then(|| Arc::new(Failures::certain(times_s)));
        Ok(Self { failures, ..self })
    }

    /// The same scenario with this recovery. Reissuing also rescues chunks on slow workers.
    pub fn with_recovery(self, recovery: Recovery) -> Self {
        Self { recovery: Some(recovery), ..self }
    }

    /// The same scenario with each worker's `(busy, idle)` power in watts. Its runs then give their
    /// [energy](crate::Outcome::energy_j), which slows them.
    pub fn with_power(self, watts: &[(f64, f64)]) -> Result<Self> {
        if watts.len() != self.workers() as usize {
            refuse!(
                "{} powers are given for {} workers; give one each",
                watts.len(),
                self.workers()
            );
        }
        for power in watts.iter().flat_map(|it| [it.0, it.1]) {
            limits::POWER.check("a power", power)?;
        }
        Ok(Self { power: Some(watts.into()), ..self })
    }

    /// When a worker fails, in seconds. It is infinite for one that never does.
    pub fn failure_s(&self, worker: usize) -> f64 {
        self.failure_times_s().get(worker).copied().unwrap_or(f64::INFINITY)
    }

    /// By worker, or empty if none fails.
    pub(crate) fn failure_times_s(&self) -> &[f64] {
        self.failures.as_ref().map_or(&[], |it| &it.times_s)
    }

    pub(crate) fn reissues(&self) -> bool {
        self.recovery.map_or(self.failures.is_some(), |it| it == Recovery::Reissue)
    }

    /// Whether a run must keep track of who holds which chunk.
    pub(crate) fn tracks_chunks(&self) -> bool {
        self.failures.is_some() || self.reissues()
    }

    /// Whether the two are clones.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.workload, &other.workload)
            && Arc::ptr_eq(&self.platform, &other.platform)
            && (self.overhead_s, self.delay_s) == (other.overhead_s, other.delay_s)
            && (self.chunk_overhead_s, self.seed) == (other.chunk_overhead_s, other.seed)
            && self.overrides == other.overrides
            && self.recovery == other.recovery
            && self.failures.as_ref().map(Arc::as_ptr) == other.failures.as_ref().map(Arc::as_ptr)
            && self.power.as_ref().map(Arc::as_ptr) == other.power.as_ref().map(Arc::as_ptr)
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

    /// Seconds that no schedule can beat, even if no worker fails.
    pub fn t_bound(&self) -> f64 {
        self.bound().seconds()
    }
}
