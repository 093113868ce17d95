//! Techniques as values of `OMP_SCHEDULE`, for loops marked `schedule(runtime)`.

use super::built_in::Kind::{self, *};
use super::name::Technique;
use crate::scenario::Scenario;

/// An OpenMP runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Runtime {
    /// GCC's
    Libgomp,
    /// LLVM's
    Libomp,
    /// A research runtime with many more techniques
    Lb4omp,
}

impl Runtime {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Libgomp => "libgomp",
            Self::Libomp => "libomp",
            Self::Lb4omp => "LB4OMP",
        }
    }

    /// The schedule's kind, and whether it takes a chunk size.
    pub(crate) fn kind(self, technique: Technique) -> Option<(String, bool)> {
        let (kind, sized) = match (technique.kind(), self) {
            (Static, _) => ("static", true),
            // libomp's plain `dynamic` may steal work instead, and LB4OMP rejects the prefix.
            (Ss, Self::Libomp) => ("monotonic:dynamic", true),
            (Ss, _) => ("dynamic", true),
            (Gss, Self::Libgomp) | (GssLlvm, Self::Libomp | Self::Lb4omp) => ("guided", true),
            (Tss, Self::Libomp | Self::Lb4omp) => ("trapezoidal", false),
            (ModifiedAf, Self::Lb4omp) => ("af_a", false),
            (kind, Self::Lb4omp) if SPELT_ALIKE_IN_LB4OMP.contains(&kind) => {
                return Some((technique.name().to_lowercase().replace('-', "_"), false));
            }
            _ => return None,
        };
        Some((kind.to_owned(), sized))
    }

    /// Whether it has this technique.
    pub fn runs(self, technique: Technique) -> bool {
        self.kind(technique).is_some_and(|(_, sized)| sized || !technique.has_parameter())
    }

    /// The `OMP_SCHEDULE` for a loop of this size. It has no blank, after which some drop the size.
    pub fn schedule(self, technique: Technique, tasks: u32, workers: u32) -> Option<String> {
        let (kind, _) = self.kind(technique).filter(|_| self.runs(technique))?;
        let least =
            technique.least_tasks(tasks, workers).or(kind.ends_with("dynamic").then_some(1));
        Some(least.map_or(kind.clone(), |least| format!("{kind},{least}")))
    }
}

/// LB4OMP's `KMP_WEIGHTS`, if the technique reads it: the workers' rates, scaled to a mean of 1.
pub(crate) fn lb4omp_weights(technique: Technique, scenario: &Scenario) -> Option<String> {
    let rates = scenario.platform.first_rates();
    let mean = rates.iter().sum::<f64>() / rates.len() as f64;
    let weight = |rate: &f64| ((1e4 * rate / mean).round() / 1e4).to_string();
    (technique.kind() == Wf && mean > 0.0)
        .then(|| rates.iter().map(weight).collect::<Vec<_>>().join(","))
}

const SPELT_ALIKE_IN_LB4OMP: [Kind; 16] =
    [Fsc, ModifiedFsc, Fac, Fac2, Tap, Tfss, Fiss, Viss, Pls, Wf, Awf, AwfB, AwfC, AwfD, AwfE, Af];

/// What LB4OMP needs besides the schedule, or how its rule differs from ours.
pub(crate) fn lb4omp_caveat(technique: Technique) -> Option<&'static str> {
    match technique.kind() {
        Fsc | Fac | Tap => Some("needs KMP_PROFILE_DATA, from a run with OMP_SCHEDULE=profiling"),
        Wf | Awf => Some("needs KMP_WEIGHTS, with one weight per thread"),
        Fiss | Viss | AwfB | AwfC | AwfD | AwfE | Af | ModifiedAf => {
            Some("its constants differ, so its chunks are like ours but not the same")
        }
        _ => None,
    }
}
