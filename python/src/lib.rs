//! The native module of the Python package, on loopcast's public API.
//!
//! Settings come in as text under their keywords, and answers go out as JSON. The package in
//! `python/loopcast` gives both their Python form.

#![forbid(unsafe_code)]

mod agents;
mod answer;
mod datasets;
mod error;
mod job;
mod jobs;
mod keys;
mod rsm;
mod scenario;
mod selector;
mod techniques;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        agents::{Agent, adapt},
        answer::Answer,
        datasets::{Dataset, Examples, sweep},
        jobs::jobs,
        rsm::{Fit, design, rsm_study},
        scenario::{export_simgrid, select, simulate},
        selector::Selector,
        techniques::{Request, check_formula, define_function, technique_names},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `loopcast` command on these words, of which the first is its name, and returns its exit code.
    #[pyfunction]
    fn command(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| loopcast::command_with(words))
    }
}
