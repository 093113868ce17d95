//! A batch of runs in, outcomes out: on the CPU, on GPUs, or on both, with the same bits.

pub(crate) mod cpu;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
pub(crate) mod gpu;
mod holding;
#[cfg(feature = "study")]
mod join;
mod log;
mod offload;
mod outcome;
mod planned;
mod queued;
mod run;
mod simulator;
mod stream;
mod tasks;

pub use self::log::Usage;
use self::offload::Gpus;
pub use self::outcome::Outcome;
#[cfg(feature = "study")]
pub(crate) use self::queued::RUN_BYTES;
#[cfg(feature = "dataset")]
pub(crate) use self::queued::{Unit, unit_on_cpu};
pub use self::run::{Backend, Run};
pub use self::simulator::Engine;
pub(crate) use self::simulator::on_cpu;
#[cfg(feature = "dataset")]
pub(crate) use self::simulator::watch_on_cpu;
use crate::error::{Result, refuse};

impl Engine {
    /// An engine on all cores. [`Backend::Gpu`] fails if there is no adapter.
    pub fn new(backend: Backend) -> Result<Self> {
        Self::with_threads(backend, 0)
    }

    /// An engine on so many CPU threads; 0 means one per core.
    pub fn with_threads(backend: Backend, threads: usize) -> Result<Self> {
        Self::with_devices(backend, threads, &[])
    }

    /// The same on certain adapters, by their numbers in `loopcast devices`. No numbers mean all.
    pub fn with_devices(backend: Backend, threads: usize, devices: &[usize]) -> Result<Self> {
        let mut engine = Self::on_threads(threads)?;
        engine.backend = backend;
        engine.gpus = match (backend, devices) {
            (Backend::Auto, []) => Gpus::to_be_found(gpu::start_hardware),
            (Backend::Cpu, []) => return Ok(engine),
            (Backend::Cpu, _) => refuse!("`device` picks a GPU, but the backend is cpu; drop one"),
            _ => Gpus::known(gpu::start_chosen(devices)?),
        };
        Ok(engine)
    }
}
