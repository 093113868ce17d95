//! The compute kernels, and the kinds of arithmetic that they can be built with.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// The lanes of a wide run.
pub(crate) const WIDTH: u32 = 32;

/// What a kernel can count for `bench`: its arithmetic on reals, reads of tables, and reads and writes of state.
pub(crate) const TALLIED: [&str; 8] =
    ["add", "excess", "mul", "div", "square_root", "table", "load", "store"];

/// How the shaders compute with binary64. All give the same bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Arithmetic {
    /// In 32-bit integers, which every adapter has.
    Soft32,
    Soft64,
    /// In the adapter's own f64.
    Native,
}

impl Arithmetic {
    pub const ALL: [Self; 3] = [Self::Soft32, Self::Soft64, Self::Native];

    pub(super) fn features(self) -> wgpu::Features {
        match self {
            Self::Soft32 => wgpu::Features::empty(),
            Self::Soft64 => wgpu::Features::SHADER_INT64,
            Self::Native => wgpu::Features::SHADER_INT64 | wgpu::Features::SHADER_F64,
        }
    }
}

impl Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A compute pipeline. Each family of techniques has one that gives a run a lane, and two have a wide
/// one too, which gives a long run a workgroup. Runs with failures or reissuing have kernels of their
/// own, so that the others pay nothing for those.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kernel {
    Dealt,
    Listed,
    Weighted,
    Measured,
    Adaptive,
    WideDealt,
    WideListed,
    Bold,
    Lb4omp,
    FailingDealt,
    FailingListed,
    FailingWeighted,
    FailingMeasured,
    FailingAdaptive,
    FailingBold,
    FailingLb4omp,
}

impl Kernel {
    pub const ALL: [Self; 16] = [
        Self::Dealt,
        Self::Listed,
        Self::Weighted,
        Self::Measured,
        Self::Adaptive,
        Self::WideDealt,
        Self::WideListed,
        Self::Bold,
        Self::Lb4omp,
        Self::FailingDealt,
        Self::FailingListed,
        Self::FailingWeighted,
        Self::FailingMeasured,
        Self::FailingAdaptive,
        Self::FailingBold,
        Self::FailingLb4omp,
    ];

    /// The kernel of the same family for runs in which nothing fails.
    pub fn plain(self) -> Self {
        match self {
            Self::FailingDealt => Self::Dealt,
            Self::FailingListed => Self::Listed,
            Self::FailingWeighted => Self::Weighted,
            Self::FailingMeasured => Self::Measured,
            Self::FailingAdaptive => Self::Adaptive,
            Self::FailingBold => Self::Bold,
            Self::FailingLb4omp => Self::Lb4omp,
            plain => plain,
        }
    }

    pub fn has_failures(self) -> bool {
        self.plain() != self
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::WideDealt | Self::WideListed)
    }

    /// The cells that it keeps for each worker: the rule's, and two for the master's list of chunks.
    pub(super) fn worker_cells(self) -> u32 {
        let for_rule = match self.plain() {
            Self::Measured | Self::Bold => 2,
            Self::Adaptive | Self::Lb4omp => 3,
            _ => 0,
        };
        for_rule + 2 * u32::from(self.has_failures())
    }
}
