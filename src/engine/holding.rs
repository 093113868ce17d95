//! How long each worker holds chunks, and the energy that follows from that.

use crate::scenario::Scenario;

/// One worker's time with chunks. Only its last chunk can reach past T_par or its failure.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Holding {
    /// The chunk overhead of a reply, for which the worker holds a chunk before it computes.
    lead_s: f64,
    /// The time before the last unbroken stretch of chunks, and that stretch.
    earlier_s: f64,
    since_s: f64,
    until_s: f64,
}

impl Holding {
    pub fn new(lead_s: f64) -> Self {
        Self { lead_s, ..Self::default() }
    }

    /// A copy's start includes its chunk overhead. STATIC's blocks add up the same whether they come
    /// one by one or together.
    pub fn add(&mut self, is_copy: bool, start_s: f64, end_s: f64) {
        if start_s != self.until_s {
            self.earlier_s += self.until_s - self.since_s;
            self.since_s = if is_copy { start_s } else { start_s - self.lead_s };
        }
        self.until_s = end_s;
    }

    /// The end of its last chunk, if that is before `limit_s`.
    pub fn end_s(&self, limit_s: f64) -> f64 {
        self.until_s.min(limit_s)
    }
}

/// The joules of a run from `start_s` to `end_s`, if the scenario has powers.
pub(super) fn energy_j(
    scenario: &Scenario,
    holdings: &[Holding],
    (start_s, end_s): (f64, f64),
) -> Option<f64> {
    let of_worker = |(worker, (it, &(busy, idle))): (usize, (&Holding, _))| {
        let limit_s = end_s.min(scenario.failure_s(worker));
        let held_s = it.earlier_s + (it.end_s(limit_s) - it.since_s).max(0.0);
        busy * held_s + idle * (limit_s - start_s - held_s).max(0.0)
    };
    Some(holdings.iter().zip(scenario.power.as_deref()?).enumerate().map(of_worker).sum())
}
