//! Counts of what an engine has done, and the notes that it gives its user.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::outcome::Outcome;
use crate::error::Error;

/// Where an engine's runs have been simulated so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Runs whose outcome came from the shaders.
    pub runs_gpu: u64,
    /// Runs whose outcome came from the CPU.
    pub runs_cpu: u64,
    /// Runs that the CPU repeated as a check.
    pub runs_checked: u64,
}

impl Usage {
    /// `cpu`, `gpu` or `gpu+cpu`.
    pub fn backend(&self) -> &'static str {
        match (self.runs_gpu, self.runs_cpu) {
            (0, _) => "cpu",
            (_, 0) => "gpu",
            _ => "gpu+cpu",
        }
    }
}

type OnNote = Box<dyn Fn(&str) + Send + Sync>;

/// What an engine has done so far, and has told its user.
#[derive(Default)]
pub(crate) struct Log {
    pub(super) usage: Usage,
    pub chunks_cpu: u64,
    pub(super) warnings: Vec<Error>,
    pub(super) on_note: Option<OnNote>,
    /// Whether the user has heard which backend is at work.
    pub(super) told: bool,
    /// The names of the GPUs that have been put to work, which others may read during a stream.
    pub gpus_used: Arc<Mutex<BTreeSet<String>>>,
}

impl Log {
    fn note(&self, text: &str) {
        self.on_note.iter().for_each(|on_note| on_note(text));
    }

    pub(super) fn count(&mut self, outcome: &Outcome, on_gpu: bool) {
        if on_gpu {
            self.usage.runs_gpu += 1;
        } else {
            self.usage.runs_cpu += 1;
            self.chunks_cpu += u64::from(outcome.chunks);
        }
    }

    pub(super) fn tell_once(&mut self, backend: &str) {
        if !std::mem::replace(&mut self.told, true) {
            self.note(backend);
        }
    }

    pub(super) fn warn(&mut self, why: Error) {
        if !self.warnings.contains(&why) {
            self.note(&format!("warning: {why}; the CPU takes over those runs"));
            self.warnings.push(why);
        }
    }
}
