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
/// one too, which gives a long run a workgroup.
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
}

impl Kernel {
    pub const ALL: [Self; 9] = [
        Self::Dealt,
        Self::Listed,
        Self::Weighted,
        Self::Measured,
        Self::Adaptive,
        Self::WideDealt,
        Self::WideListed,
        Self::Bold,
        Self::Lb4omp,
    ];

    pub fn is_wide(self) -> bool {
        matches!(self, Self::WideDealt | Self::WideListed)
    }

    /// The cells that its rule keeps for each worker.
    pub(super) fn worker_cells(self) -> u32 {
        match self {
            Self::Measured | Self::Bold => 2,
            Self::Adaptive | Self::Lb4omp => 3,
            _ => 0,
        }
    }
}
