//! Rules that a program defines for itself. They have no shader, and so run on the CPU.

use std::hash::{Hash, Hasher};

use super::rule::{Report, Rule};
use crate::scenario::Scenario;

/// What the master knows when a worker asks for a chunk.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// Who asks, from 0.
    pub worker: usize,
    /// The tasks that have not been handed out; at least 1.
    pub tasks_left: u32,
    /// The size of this worker's last chunk, or 0 with its first request.
    pub last_tasks: u32,
    /// How long it computed on that chunk: at least 1 ns, or 0 with its first request.
    pub last_seconds: f64,
}

pub(super) type Answer = Box<dyn FnMut(&Request) -> u32>;
pub(super) type Start = Box<dyn Fn(&Scenario) -> Answer + Send + Sync>;

/// A program's function that starts its rule for one run. It is equal only to itself.
#[derive(Clone, Copy)]
pub(crate) struct Definition(pub(super) &'static Start);

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Definition {}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

pub(crate) struct Own<A> {
    answer: A,
    /// Each worker's last chunk: its tasks and its seconds.
    last: Vec<(u32, f64)>,
}

impl Definition {
    pub fn start(self, scenario: &Scenario) -> Own<Answer> {
        Own::new(self.0(scenario), scenario.workers())
    }
}

impl<A> Own<A> {
    pub(super) fn new(answer: A, workers: u32) -> Self {
        Self { answer, last: vec![(0, 0.0); workers as usize] }
    }
}

impl<A: FnMut(&Request) -> u32> Rule<1, f64> for Own<A> {
    type Record = ();

    fn size(&mut self, [worker]: [usize; 1], left: f64) -> (f64, ()) {
        let (last_tasks, last_seconds) = self.last[worker];
        let request = Request { worker, tasks_left: left as u32, last_tasks, last_seconds };
        ((self.answer)(&request).into(), ())
    }

    fn note(&mut self, [worker]: [usize; 1], (): (), report: &Report<f64>) {
        self.last[worker] = (report.tasks as u32, report.seconds(false));
    }
}
