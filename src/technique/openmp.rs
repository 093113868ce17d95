//! Techniques as values of `OMP_SCHEDULE`, for loops marked `schedule(runtime)`.

use super::built_in::Kind::{self, *};
use super::name::{Least, Technique};
use crate::scenario::Scenario;
use crate::scenario::overrides::find;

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

/// The arguments of `omp_set_schedule`. The chunk has so many tasks, or makes so many chunks for each
/// worker. If both are 0, it is the kind's default.
#[derive(Debug, Clone, Copy, Default)]
#[cfg_attr(not(feature = "train"), expect(dead_code))]
pub(crate) struct SetSchedule {
    pub kind: i32,
    pub tasks: u32,
    pub chunks_each: u32,
}

impl Runtime {
    pub(crate) const ALL: [Self; 3] = [Self::Libgomp, Self::Libomp, Self::Lb4omp];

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
            (_, Self::Libgomp | Self::Libomp) if technique.is_lb4omp() => return None,
            (Static, _) => ("static", true),
            // libomp's plain `dynamic` may steal work instead, and LB4OMP rejects the prefix.
            (Ss, Self::Libomp) => ("monotonic:dynamic", true),
            (Ss, _) => ("dynamic", true),
            (Gss, Self::Libgomp) | (GssLlvm, Self::Libomp | Self::Lb4omp) => ("guided", true),
            (Tss, Self::Libomp | Self::Lb4omp) => ("trapezoidal", false),
            (Steal, Self::Libomp) => ("nonmonotonic:dynamic", true),
            (ModifiedAf, Self::Lb4omp) => ("af_a", false),
            (ModifiedFac, Self::Lb4omp) => ("faca", true),
            (kind, Self::Lb4omp) if SPELT_ALIKE_IN_LB4OMP.contains(&kind) => {
                let name = technique.counterpart(false)?.name().to_lowercase().replace('-', "_");
                return Some((name, ![Viss, Af].contains(&kind)));
            }
            _ => return None,
        };
        Some((kind.to_owned(), sized))
    }

    /// Whether it has this technique.
    pub fn runs(self, technique: Technique) -> bool {
        self.kind(technique).is_some_and(|(_, sized)| sized || !technique.has_least())
    }

    /// The `OMP_SCHEDULE` for a loop of this size. It has no blank, after which some drop the size.
    pub fn schedule(self, technique: Technique, tasks: u32, workers: u32) -> Option<String> {
        let (kind, _) = self.kind(technique).filter(|_| self.runs(technique))?;
        let least =
            technique.least_tasks(tasks, workers).or(kind.ends_with("dynamic").then_some(1));
        Some(least.map_or(kind.clone(), |least| format!("{kind},{least}")))
    }

    /// How a program sets the technique while it runs, if that is one of the standard's three kinds.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(crate) fn set_schedule(self, technique: Technique) -> Option<SetSchedule> {
        const MONOTONIC: i32 = i32::MIN;
        let kind = match self.kind(technique)?.0.as_str() {
            "static" => 1,
            "dynamic" => 2,
            "monotonic:dynamic" => 2 | MONOTONIC,
            "guided" => 3,
            _ => return None,
        };
        let (tasks, chunks_each) = match technique.least {
            Least::Default => (u32::from(technique.kind() == Ss), 0),
            Least::Tasks(tasks) => (tasks, 0),
            Least::Share(share) => (0, share),
            Least::Expert => return None,
        };
        Some(SetSchedule { kind, tasks, chunks_each })
    }

    /// The master's time for each request under this runtime.
    pub(crate) fn overhead_s(self, scenario: &Scenario) -> f64 {
        let own = scenario.overrides.as_ref().and_then(|it| find(&it.overheads_s, self.name()));
        own.unwrap_or(scenario.overhead_s)
    }

    /// libomp and LB4OMP make a call for each block of `static,k`. So there a block costs its worker
    /// the runtime's overhead, unless a chunk overhead is given.
    pub(crate) fn chunk_overhead_s(
        self,
        scenario: &Scenario,
        technique: Technique,
        overhead_s: f64,
    ) -> f64 {
        let given = scenario.overrides.as_deref();
        let calls = self != Self::Libgomp && technique.kind() == Static && technique.has_least();
        let is_assumed = calls && !given.is_some_and(|it| it.states_chunk_overhead);
        let own = given.and_then(|it| find(&it.chunk_overheads_s, self.name()));
        own.unwrap_or(if is_assumed { overhead_s } else { scenario.chunk_overhead_s })
    }
}

#[rustfmt::skip]
const SPELT_ALIKE_IN_LB4OMP: [Kind; 17] = [
    Fsc, ModifiedFsc, Fac, Fac2, Tap, Tfss, Fiss, Viss, Pls, Wf, Awf, AwfB, AwfC, AwfD, AwfE, Af, Bold,
];
