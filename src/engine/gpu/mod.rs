//! Thousands of runs in lockstep, as compute shaders. The whole event loop runs on the device.
//!
//! The threads that build scenarios also place them in the device's [`memory`] and upload them. A
//! [`Feeder`] then only writes a 16-byte order for each run, round after round, and collects the runs
//! that end. Any amount of work streams through a fixed amount of memory.

mod adapter;
mod allotment;
mod cache;
mod context;
pub(crate) mod device;
mod driver;
mod feeder;
mod intake;
mod kernel;
pub(crate) mod layout;
mod memory;
mod packer;
mod record;
mod schedule;
mod self_test;
mod shader;
#[cfg(test)]
mod tests;
mod tuner;
mod tuning;
mod wgpu_device;

#[cfg(feature = "train-gpu")]
pub(crate) use self::adapter::refuse_hidden_cards;
pub(super) use self::adapter::{start_chosen, start_hardware};
#[cfg(feature = "cli")]
pub(crate) use self::{
    adapter::{list, open_chosen},
    allotment::HARDWARE_ONLY,
    context::Gpu,
    feeder::{Feeder, Pacing},
    kernel::{Arithmetic, Kernel, TALLIED},
    tuner::Trial,
    tuning::{Choice, Tuning, host_share_bytes},
};
