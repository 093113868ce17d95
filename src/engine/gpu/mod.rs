//! Thousands of runs in lockstep, as compute shaders. The whole event loop runs on the device.
//!
//! Each family of techniques has a [`Pool`] of runs with a pipeline and buffers of its own. Workloads
//! and platforms lie in shared [`Tables`]. Runs enter as memory frees up and leave as they end, so
//! any amount of work streams through a fixed amount of device memory.

mod adapter;
mod buffer;
mod kernel;
mod pool;
mod space;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::Sender;

pub(super) use self::adapter::open_hardware;
pub(crate) use self::adapter::{Gpu, Tuning, list, open_chosen};
pub(crate) use self::kernel::TALLIED;
use self::pool::{Dispatch, Pool};
use self::tables::Tables;
use super::flight::{Backlog, Event, Ticket};
use crate::error::{Error, Result};
use crate::technique::Family;

/// While the device works on one round of dispatches, the host prepares the next.
const ROUNDS_IN_FLIGHT: usize = 2;

/// Feeds one device from the backlog until the stream ends or the device fails.
pub(super) fn feed(gpu: &Gpu, backlog: &Backlog, events: &Sender<Event>) {
    let mut feeder = Feeder {
        gpu,
        tables: Tables::new(gpu),
        pools: BTreeMap::new(),
        waiting: VecDeque::new(),
        rounds: VecDeque::new(),
    };
    // wgpu reports some faults of a lost device by panicking.
    let work = std::panic::AssertUnwindSafe(|| feeder.work(backlog, events));
    let result =
        std::panic::catch_unwind(work).unwrap_or_else(|_| Err(gpu.fail("the driver failed")));
    if let Err(why) = result {
        let mut tickets = Vec::from(feeder.waiting);
        tickets.extend(feeder.pools.into_values().flat_map(Pool::into_tickets));
        let _ = events.send(Event::Returned { tickets, why, fault: true });
    }
}

struct Feeder<'a> {
    gpu: &'a Gpu,
    tables: Tables<'a>,
    pools: BTreeMap<Family, Pool<'a>>,
    /// Taken from the backlog, and not yet on the device.
    waiting: VecDeque<Ticket>,
    rounds: VecDeque<(wgpu::SubmissionIndex, Vec<(Family, Dispatch)>)>,
}

impl Feeder<'_> {
    fn work(&mut self, backlog: &Backlog, events: &Sender<Event>) -> Result<()> {
        loop {
            let idle = self.is_empty() && self.waiting.is_empty() && self.rounds.is_empty();
            let most = (2 * self.gpu.tuning.lanes as usize).saturating_sub(self.waiting.len());
            let Some(tickets) = backlog.take(most, idle) else { return Ok(()) };
            self.waiting.extend(tickets);
            let tickets = self.admit();
            if let Some(ticket) = tickets.first() {
                let why = self.too_large(ticket);
                let _ = events.send(Event::Returned { tickets, why, fault: false });
            }
            self.gpu.check()?;
            if !self.is_empty() {
                self.submit();
            }
            if self.rounds.len() >= ROUNDS_IN_FLIGHT || self.is_empty() {
                self.harvest()?;
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.pools.values().all(Pool::is_empty)
    }

    /// Moves waiting runs to the device, in order, while they fit. Returns those that never will.
    fn admit(&mut self) -> Vec<Ticket> {
        let mut too_large = Vec::new();
        while let Some(ticket) = self.waiting.pop_front() {
            let family = ticket.plan().family;
            let pool = self.pools.entry(family).or_insert_with(|| Pool::new(self.gpu, family));
            if !pool.can_ever_hold(&ticket) || !self.tables.can_ever_hold(ticket.planned()) {
                too_large.push(ticket);
            } else if let Err(ticket) = pool.admit(ticket, &mut self.tables) {
                if self.is_empty() {
                    too_large.push(ticket);
                } else {
                    self.waiting.push_front(ticket);
                    break;
                }
            }
        }
        too_large
    }

    fn too_large(&self, ticket: &Ticket) -> Error {
        let run = ticket.run();
        Error::input(format!(
            "{} on {} tasks and {} workers needs more memory than {} can bind (--backend cpu has no \
             such limit)",
            run.technique,
            run.scenario.tasks(),
            run.scenario.workers(),
            self.gpu.name
        ))
    }

    fn submit(&mut self) {
        let banks = self.tables.banks();
        let busy = self.pools.iter_mut().filter(|(_, pool)| !pool.is_empty());
        let round: Vec<_> = busy.map(|(&family, pool)| (family, pool.prepare(&banks))).collect();
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        round.iter().for_each(|(_, dispatch)| dispatch.clear(&mut encoder));
        // The pools write to different buffers, so within a pass their dispatches can overlap.
        for stage in [Dispatch::admit, Dispatch::advance] {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            round.iter().for_each(|(_, dispatch)| stage(dispatch, &mut pass));
        }
        round.iter().for_each(|(_, dispatch)| dispatch.read_back(&mut encoder));
        self.rounds.push_back((self.gpu.queue.submit([encoder.finish()]), round));
    }

    /// Waits for the oldest round, and finishes the runs that ended in it.
    fn harvest(&mut self) -> Result<()> {
        let Some((submission, round)) = self.rounds.pop_front() else { return Ok(()) };
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        self.gpu.device.poll(wait).map_err(|cause| self.gpu.fail(cause))?;
        self.gpu.check()?;
        for (family, dispatch) in round {
            let pool = self.pools.get_mut(&family).expect("the pool made this dispatch");
            pool.harvest(dispatch, &mut self.tables)?;
        }
        Ok(())
    }
}
