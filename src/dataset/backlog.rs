//! Finished scenarios on their way from the thread that simulates to the one that commits.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::drawn::Record;
use super::encode::Rows;
use super::sweep::Sweep;
use crate::engine::Outcome;
use crate::error::{Error, Result};

/// A part has about this many rows, unless a checkpoint or the end of a span cuts it short.
const PART_ROWS: usize = 1 << 17;
const UNPOISONED: &str = "no thread panics while it holds the lock";

pub(super) fn part_scenarios(sweep: &Sweep) -> usize {
    (PART_ROWS / sweep.techniques.len()).next_power_of_two().min(1 << 14)
}

pub(super) struct Backlog {
    part_scenarios: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    full: VecDeque<Rows>,
    /// The part that is being filled.
    open: Rows,
    is_closed: bool,
}

/// Closes a backlog when dropped, so that neither thread waits for one that has gone.
pub(super) struct Closer<'a>(pub &'a Backlog);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.state().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl Backlog {
    pub fn new(sweep: &Sweep) -> Self {
        let (state, changed) = Default::default();
        Self { part_scenarios: part_scenarios(sweep), state, changed }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(UNPOISONED)
    }

    /// Waits while the disk is behind.
    pub fn add(&self, record: Record, outcomes: &[Outcome]) -> Result<()> {
        let waited = self.changed.wait_while(self.state(), |it| it.full.len() > 1 && !it.is_closed);
        let State { full, open, is_closed } = &mut *waited.expect(UNPOISONED);
        if *is_closed {
            return Err(Error::failure("the parts are no longer being written"));
        }
        let follows = open.span().is_none_or(|span| span.end == record.ids.scenario);
        if !follows || open.records.len() == self.part_scenarios {
            full.push_back(std::mem::take(open));
            self.changed.notify_all();
        }
        open.push(record, outcomes);
        Ok(())
    }

    /// Waits up to `timeout` for a full part. Returns the full parts, and whether no more will come.
    /// The open part is returned too if it is the last, or if `is_due`.
    pub fn take(&self, timeout: Duration, is_due: bool) -> (Vec<Rows>, bool) {
        let waits = |it: &mut State| it.full.is_empty() && !it.is_closed && !is_due;
        let waited = self.changed.wait_timeout_while(self.state(), timeout, waits);
        let State { full, open, is_closed } = &mut *waited.expect(UNPOISONED).0;
        let has_rows = !open.records.is_empty();
        let open = (has_rows && (is_due || *is_closed)).then(|| std::mem::take(open));
        self.changed.notify_all();
        (full.drain(..).chain(open).collect(), *is_closed)
    }
}
