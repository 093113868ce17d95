//! The integration tests, in one program so that they link once. Those of the CPU engine also build
//! with no features, which is how `scripts/check-neon` runs them.

mod engine;
mod generate;
mod portable;
mod properties;
mod recovery;
mod reference;
mod tabular;
mod vectors;

#[cfg(feature = "cli")]
mod adapt;
#[cfg(feature = "cli")]
mod advice;
#[cfg(feature = "cli")]
mod agents;
#[cfg(feature = "cli")]
mod bad_input;
#[cfg(feature = "cli")]
mod cases;
#[cfg(feature = "cli")]
mod closed_forms;
#[cfg(feature = "cli")]
mod commands;
#[cfg(feature = "cli")]
mod failures;
#[cfg(feature = "cli")]
mod faults;
#[cfg(feature = "cli")]
mod formulas;
#[cfg(feature = "cli")]
mod further_rules;
#[cfg(feature = "cli")]
mod job_policies;
#[cfg(feature = "cli")]
mod jobs;
#[cfg(feature = "cli")]
mod merging;
#[cfg(feature = "cli")]
mod mutated_files;
#[cfg(feature = "cli")]
mod observer;
mod own;
#[cfg(feature = "cli")]
mod parity;
#[cfg(feature = "cli")]
mod readers;
#[cfg(feature = "cli")]
mod released;
#[cfg(feature = "cli")]
mod rsm;
#[cfg(feature = "cli")]
mod scheduler;
#[cfg(feature = "cli")]
mod selector;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod shared_nodes;
#[cfg(feature = "cli")]
mod sizing;
#[cfg(feature = "cli")]
mod stored;
#[cfg(feature = "cli")]
mod study;
#[cfg(feature = "cli")]
mod support;
#[cfg(feature = "cli")]
mod survival;
#[cfg(feature = "cli")]
mod sweeps;
#[cfg(feature = "cli")]
mod training;
