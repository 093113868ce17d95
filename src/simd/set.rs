//! The choice of instruction set.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use fearless_simd::Level;
use serde::Serialize;

use crate::error::{Error, Result, quoted, refuse};

/// The environment variable that forces an instruction set.
pub(crate) const SETTING: &str = "LOOPCAST_SIMD";

/// The vector instructions that the CPU computes with. Every set gives the same results.
///
/// By default it is the widest that the processor has, or the one that the environment variable
/// `LOOPCAST_SIMD` names. [`Engine::with_instruction_set`](crate::Engine::with_instruction_set)
/// sets it for one engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InstructionSet {
    /// `avx512`: x86 processors from Intel's Ice Lake and AMD's Zen 4 on.
    Avx512,
    /// `avx2`: x86 processors from Intel's Haswell and AMD's Zen on.
    Avx2,
    /// `neon`: every 64-bit Arm processor.
    Neon,
    /// `scalar`: one number at a time, on any processor.
    Scalar,
}

impl InstructionSet {
    const NAMES: [(Self, &str); 4] = [
        (Self::Avx512, "avx512"),
        (Self::Avx2, "avx2"),
        (Self::Neon, "neon"),
        (Self::Scalar, "scalar"),
    ];

    /// The sets that this processor has, the widest first.
    pub fn available() -> Vec<Self> {
        Self::NAMES.into_iter().map(|it| it.0).filter(|it| it.level().is_some()).collect()
    }

    /// The set that `LOOPCAST_SIMD` names, or else the widest.
    pub(crate) fn chosen() -> Result<Self> {
        static CHOSEN: LazyLock<Result<InstructionSet, String>> =
            LazyLock::new(|| match std::env::var_os(SETTING).filter(|name| !name.is_empty()) {
                None => Ok(InstructionSet::available()[0]),
                Some(name) => (name.to_string_lossy().parse())
                    .and_then(InstructionSet::checked)
                    .map_err(|why| format!("{SETTING}: {why}")),
            });
        CHOSEN.clone().map_err(Error::input)
    }

    /// The set for work that cannot fail. Engines and the command report a bad setting.
    pub(crate) fn in_use() -> Self {
        Self::chosen().unwrap_or(Self::Scalar)
    }

    pub(crate) fn checked(self) -> Result<Self> {
        if self.level().is_none() {
            refuse!("this processor has no {self}; use one of {}", Self::available_names());
        }
        Ok(self)
    }

    pub(crate) fn available_names() -> String {
        Self::available().iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }

    /// The processor's features, if they include this set.
    pub(crate) fn level(self) -> Option<Level> {
        let level = Level::new();
        let has_it = match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => level.as_avx512().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => level.as_avx2().is_some(),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => level.as_neon().is_some(),
            other => other == Self::Scalar,
        };
        has_it.then_some(level)
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for InstructionSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().replace('-', "");
        match Self::NAMES.into_iter().find(|it| it.1.eq_ignore_ascii_case(&name)) {
            Some((set, _)) => Ok(set),
            None => refuse!(
                "{} is not an instruction set; use one of {}",
                quoted(text),
                Self::available_names()
            ),
        }
    }
}
