//! Techniques by name, by formula, and as Python functions.

use loopcast::{Catalog, Technique};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::Result;

/// What a technique in Python is told when a worker asks for a chunk.
#[pyclass(frozen, get_all, module = "loopcast")]
pub struct Request {
    /// The tasks of the whole loop.
    tasks: u32,
    /// The number of workers.
    workers: u32,
    /// The tasks that have not been handed out; at least 1.
    tasks_left: u32,
    /// Who asks, from 0.
    worker: usize,
    /// The size of this worker's last chunk, or 0 with its first request.
    last_tasks: u32,
    /// How long it computed on that chunk.
    last_seconds: f64,
    /// A dictionary that starts empty in each run, for what the technique remembers.
    memory: Py<PyDict>,
}

/// `answer` is called with a `Request`, and returns a size of at most 2^32 - 1.
#[pyfunction]
pub fn define_function(name: &str, answer: Py<PyAny>) -> Result<()> {
    let answer: &'static Py<PyAny> = Box::leak(Box::new(answer));
    Technique::define(name, move |scenario| {
        let (tasks, workers) = (scenario.tasks(), scenario.workers());
        let memory = Python::attach(|py| PyDict::new(py).unbind());
        move |&loopcast::Request { worker, tasks_left, last_tasks, last_seconds, .. }| {
            let size = Python::attach(|py| {
                let memory = memory.clone_ref(py);
                let request = Request {
                    tasks,
                    workers,
                    tasks_left,
                    worker,
                    last_tasks,
                    last_seconds,
                    memory,
                };
                answer.call1(py, (request,))?.extract(py)
            });
            // Unwinding ends the run with no outcome, so nothing wrong can be saved.
            size.unwrap_or_else(|exception: PyErr| std::panic::resume_unwind(Box::new(exception)))
        }
    })?;
    Ok(())
}

#[pyfunction]
pub fn check_formula(name: &str, formula: &str) -> Result<()> {
    Ok(Technique::from_formula(name, formula).map(drop)?)
}

/// Each technique's name, its rule, and the loops that it suits.
#[pyfunction]
pub fn technique_names() -> Vec<(&'static str, &'static str, &'static str)> {
    Catalog::shared().techniques().map(|it| (it.name(), it.rule(), it.suits())).collect()
}

/// `known` may hold formulas, which can then be given by their names alone.
pub fn named(names: &[String], known: &[Technique]) -> loopcast::Result<Vec<Technique>> {
    let mut catalog = Catalog::shared();
    known.iter().filter(|it| it.formula().is_some()).try_for_each(|&it| catalog.add(it))?;
    catalog.all_named(names).map_err(|error| error.of_setting("techniques"))
}

pub fn names(techniques: &[Technique]) -> Vec<String> {
    techniques.iter().map(ToString::to_string).collect()
}
