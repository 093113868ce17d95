//! How the work is cut for one device.

use serde::{Deserialize, Serialize};

use super::kernel::{Arithmetic, Kernel, WIDTH};
use super::layout::ALLOWED_STEPS;
use crate::engine::planned::{Planned, Planner};
use crate::engine::run::Run;
use crate::technique::Family;

/// A lane is far slower than a core, so `auto` keeps a run of more rounds than this on the CPU.
const MOST_ROUNDS: u32 = 1 << 10;
/// The most workers of a wide run. It sets them all up in its first dispatch.
const MOST_WIDE_WORKERS: u32 = 1 << 16;

/// The settings that can only be picked by timing them on the device.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub arithmetic: Arithmetic,
    /// The most lanes in one round, over all kernels.
    pub lanes: u32,
    pub workgroup_size: u32,
    /// The steps that a lane takes in one round, in the order of [`Kernel::ALL`]. They make each
    /// kernel take about as long as the others, so that none waits. Windows resets a device after
    /// 2 s, and lavapipe ends a lane's loops after 65,535 turns in all.
    pub steps_by_kernel: [u32; 16],
}

impl Choice {
    pub fn untuned(software: bool) -> Self {
        Self {
            arithmetic: Arithmetic::Soft32,
            lanes: if software { 1 << 10 } else { 1 << 16 },
            workgroup_size: 64,
            steps_by_kernel: Kernel::ALL.map(|it| match it.plain() {
                Kernel::Bold => 128,
                _ if it.is_wide() => 256,
                _ => 512,
            }),
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        [32, 64, 128, 256].contains(&self.workgroup_size)
            && (256..=1 << 20).contains(&self.lanes)
            && self.steps_by_kernel.iter().all(|steps| (1..=ALLOWED_STEPS >> 8).contains(steps))
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Tuning {
    #[serde(flatten)]
    pub choice: Choice,
    /// The size of the largest buffer, a power of two.
    pub binding_bytes: u64,
    /// How many buffers an arena's tables may span.
    pub banks: u32,
    /// The most of the host's memory that the runs on the device take, unless one scenario needs more.
    pub host_bytes: u64,
    /// Whether the device has no memory of its own, so that the runs' state counts towards that too.
    pub state_is_on_host: bool,
    /// From so many chunks on, a run may get many lanes.
    pub wide_from: u32,
    /// Whether the kernels count their calls of [`TALLIED`](super::kernel::TALLIED).
    pub tallies: bool,
}

impl Tuning {
    pub const WIDE_FROM: u32 = 1 << 16;

    pub fn steps(&self, kernel: Kernel) -> u32 {
        self.choice.steps_by_kernel[kernel as usize]
    }

    pub(super) fn workgroup_size(&self, kernel: Kernel) -> u32 {
        if kernel.is_wide() { WIDTH } else { self.choice.workgroup_size }
    }

    /// Whether `auto` would never give the run to the device.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn leaves_to_cpu(&self, run: Run) -> bool {
        let Ok(planned) = Planner::default().plan(run) else { return true };
        self.kernel(&planned).is_none_or(|kernel| self.is_too_long(&planned, kernel))
    }

    pub(super) fn is_too_long(&self, planned: &Planned, kernel: Kernel) -> bool {
        expected_steps(planned, kernel) / self.steps(kernel) > MOST_ROUNDS
    }

    /// `None` for a technique with no shader.
    pub(super) fn kernel(&self, planned: &Planned) -> Option<Kernel> {
        // A batch has at most one chunk for each worker, so few workers leave most lanes idle.
        let fails = planned.run.scenario.tracks_chunks();
        let is_wide = !(planned.run.lists_sizes || planned.run.tallies || fails)
            && match planned.run.scenario.workers() {
                4..64 => planned.chunks() / 8 >= self.wide_from,
                64..=MOST_WIDE_WORKERS => planned.chunks() >= self.wide_from,
                _ => false,
            };
        let plain = match planned.plan.family() {
            Family::Dealt if is_wide => Kernel::WideDealt,
            Family::Listed if is_wide => Kernel::WideListed,
            Family::Dealt => Kernel::Dealt,
            Family::Listed => Kernel::Listed,
            Family::Weighted => Kernel::Weighted,
            Family::Measured => Kernel::Measured,
            Family::Adaptive => Kernel::Adaptive,
            Family::Bold => Kernel::Bold,
            Family::Lb4omp => Kernel::Lb4omp,
            Family::Stealing | Family::Own => return None,
        };
        Kernel::ALL.into_iter().find(|it| it.plain() == plain && it.has_failures() == fails)
    }
}

/// A wide run needs at least so many steps.
pub(super) fn expected_steps(planned: &Planned, kernel: Kernel) -> u32 {
    let batch = if kernel.is_wide() { planned.run.scenario.workers().min(WIDTH) } else { 1 };
    // Each worker asks for a copy about twice.
    let copies = 2 * planned.run.scenario.workers() * u32::from(planned.run.scenario.reissues());
    planned.chunks().div_ceil(batch).max(1) + copies
}

/// A quarter of the memory that this process may use, which a job on a shared node is limited in.
/// The host keeps the tables of all runs on a GPU, so that it can redo them if the GPU is lost.
pub(crate) fn host_share_bytes() -> u64 {
    crate::memory::limit_bytes().unwrap_or(0).max(1 << 30) / 4
}
