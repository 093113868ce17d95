//! Techniques as values of `OMP_SCHEDULE`, for loops marked `schedule(runtime)`.

use super::Technique;
use crate::scenario::Scenario;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Runtime {
    /// GCC's
    Libgomp,
    /// LLVM's
    Libomp,
    /// A research runtime with many more techniques
    Lb4omp,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::Libgomp => "libgomp",
            Self::Libomp => "libomp",
            Self::Lb4omp => "LB4OMP",
        }
    }

    /// The schedule's kind, and whether it takes a chunk size.
    pub fn kind(self, technique: Technique) -> Option<(String, bool)> {
        let name = technique.entry().name;
        let (kind, sized) = match (name, self) {
            ("STATIC", _) => ("static", true),
            // libomp's plain `dynamic` may steal work instead, and LB4OMP rejects the prefix.
            ("SS", Self::Libomp) => ("monotonic:dynamic", true),
            ("SS", _) => ("dynamic", true),
            ("GSS", Self::Libgomp) | ("GSS-LLVM", Self::Libomp | Self::Lb4omp) => ("guided", true),
            ("TSS", Self::Libomp | Self::Lb4omp) => ("trapezoidal", false),
            (_, Self::Libgomp | Self::Libomp) => return None,
            ("mAF", _) => ("af_a", false),
            _ if LB4OMP_NAMES.contains(&name) => {
                return Some((name.to_lowercase().replace('-', "_"), false));
            }
            _ => return None,
        };
        Some((kind.to_owned(), sized))
    }

    pub fn runs(self, technique: Technique) -> bool {
        self.kind(technique).is_some_and(|(_, sized)| sized || !technique.has_least)
    }

    /// The value for a loop of this size. It has no space, after which some runtimes drop the size.
    pub fn schedule(self, technique: Technique, tasks: u32, workers: u32) -> Option<String> {
        let (kind, _) = self.kind(technique).filter(|_| self.runs(technique))?;
        let least =
            technique.least_tasks(tasks, workers).or(kind.ends_with("dynamic").then_some(1));
        Some(least.map_or(kind.clone(), |least| format!("{kind},{least}")))
    }
}

/// What libgomp and libomp run for a kind of schedule that they differ on.
pub(super) fn by_runtime(kind: &str) -> Option<[&'static str; 2]> {
    match kind.to_lowercase().as_str() {
        "guided" => Some(["GSS", "GSS-LLVM"]),
        "auto" => Some(["STATIC", "GSS-LLVM"]),
        _ => None,
    }
}

/// LB4OMP's `KMP_WEIGHTS`, if the technique reads it: the workers' rates, scaled to a mean of 1.
pub(crate) fn lb4omp_weights(technique: Technique, scenario: &Scenario) -> Option<String> {
    let rates = scenario.platform.first_rates();
    let mean = rates.iter().sum::<f64>() / rates.len() as f64;
    let weight = |rate: &f64| ((1e4 * rate / mean).round() / 1e4).to_string();
    (technique.reads_rates() && mean > 0.0)
        .then(|| rates.iter().map(weight).collect::<Vec<_>>().join(","))
}

/// The techniques that LB4OMP spells as we do.
const LB4OMP_NAMES: [&str; 16] = [
    "FSC", "mFSC", "FAC", "FAC2", "TAP", "TFSS", "FISS", "VISS", "PLS", "WF", "AWF", "AWF-B",
    "AWF-C", "AWF-D", "AWF-E", "AF",
];

/// What LB4OMP needs besides the schedule, or how its rule differs from ours.
pub(crate) fn lb4omp_caveat(technique: Technique) -> Option<&'static str> {
    match technique.entry().name {
        "FSC" | "FAC" | "TAP" => {
            Some("needs KMP_PROFILE_DATA, from a run with OMP_SCHEDULE=profiling")
        }
        "WF" | "AWF" => Some("needs KMP_WEIGHTS, with one weight per thread"),
        "FISS" | "VISS" | "AWF-B" | "AWF-C" | "AWF-D" | "AWF-E" | "AF" | "mAF" => {
            Some("its constants differ, so its chunks are like ours but not the same")
        }
        _ => None,
    }
}
