//! The draws that the built-in spaces are made of.

use crate::scenario::random::{Generator, log_uniform, unit};

pub(super) struct Random(pub Generator);

impl Random {
    pub fn chance(&mut self, share: f64) -> bool {
        unit(&mut self.0) < share
    }

    pub fn below(&mut self, count: usize) -> usize {
        (unit(&mut self.0) * count as f64) as usize
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * unit(&mut self.0)
    }

    pub fn log(&mut self, low: f64, high: f64) -> f64 {
        log_uniform(&mut self.0, low, high)
    }
}
