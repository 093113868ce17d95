//! Runs on their way through the engines, and the queue in which they wait for a GPU.

use std::collections::VecDeque;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use super::{Lists, Outcome, Planned, Planner, Run, Totals, cpu};
use crate::error::Error;
use crate::simd::InstructionSet;
use crate::technique::Plan;

/// What the other threads tell the one that drives the stream.
pub(super) enum Event {
    /// Nothing refers to this unit any more. Each outcome says whether it came from a GPU, and there
    /// are none after a panic.
    Landed { unit: usize, outcomes: Option<Vec<(Outcome, bool)>> },
    /// A GPU hands back runs that it cannot do. After a fault it takes no more.
    Returned { tickets: Vec<Ticket>, why: Error, fault: bool },
}

/// The runs of one unit. It lands when dropped, so the stream hears of it even after a panic.
pub(super) struct Flight {
    unit: usize,
    events: Sender<Event>,
    runs: Vec<Planned>,
    /// For each run that was asked for, its place in `runs`.
    seats: Vec<usize>,
    outcomes: Vec<OnceLock<(Outcome, bool)>>,
}

impl Flight {
    pub fn new(unit: usize, events: Sender<Event>) -> Self {
        Self { unit, events, runs: Vec::new(), seats: Vec::new(), outcomes: Vec::new() }
    }

    /// Techniques that come to the same sizes on one scenario, as FSC and SS often do, run once.
    pub fn board(mut self, runs: Vec<Run>) -> impl Iterator<Item = Ticket> {
        let (mut planner, mut scenario_from) = (Planner::default(), 0);
        self.runs.reserve(runs.len());
        for planned in runs.into_iter().map(|run| planner.plan(run)) {
            if self.runs.last().is_none_or(|last| !last.run.scenario.is(&planned.run.scenario)) {
                scenario_from = self.runs.len();
            }
            let is_twin = |&seat: &usize| {
                let other = &self.runs[seat];
                other.ends_as(&planned) && other.run.technique != planned.run.technique
            };
            let twin = (scenario_from..self.runs.len()).take(64).find(is_twin);
            self.seats.push(twin.unwrap_or(self.runs.len()));
            self.runs.extend(twin.is_none().then_some(planned));
        }
        self.outcomes.resize_with(self.runs.len(), OnceLock::new);
        let flight = Arc::new(self);
        (0..flight.runs.len()).map(move |seat| Ticket { flight: flight.clone(), seat })
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.runs.clear();
        let outcomes = self.seats.iter().map(|&seat| self.outcomes[seat].get().cloned()).collect();
        // Nobody listens once the stream has failed.
        let _ = self.events.send(Event::Landed { unit: self.unit, outcomes });
    }
}

/// One run that is still to be done.
pub(super) struct Ticket {
    flight: Arc<Flight>,
    seat: usize,
}

impl Ticket {
    pub fn planned(&self) -> &Planned {
        &self.flight.runs[self.seat]
    }

    pub fn run(&self) -> &Run {
        &self.planned().run
    }

    pub fn plan(&self) -> &Plan {
        &self.planned().plan
    }

    pub fn finish(self, totals: Totals, lists: Lists, on_gpu: bool) {
        let outcome = Outcome::new(self.planned(), totals, lists);
        self.flight.outcomes[self.seat].get_or_init(|| (outcome, on_gpu));
    }

    /// Ends with a made-up outcome, for timing the host's work alone.
    pub fn skip(self) {
        let chunks = self.plan().expected_chunks;
        let end_s = self.run().scenario.t_ideal() * (1.0 + 1.0 / (self.seat + 1) as f64);
        let engaged_s = end_s * end_s.fract();
        let lists = self.run().lists();
        self.finish(Totals { end_s, chunks, engaged_s }, lists, false);
    }
}

/// Simulates one of the groups that [`cpu::groups`] makes.
pub(super) fn run_on_cpu(set: InstructionSet, group: Vec<Ticket>) {
    let runs: Vec<&Planned> = group.iter().map(Ticket::planned).collect();
    for (ticket, outcome) in group.iter().zip(cpu::outcomes(set, &runs)) {
        ticket.flight.outcomes[ticket.seat].get_or_init(|| (outcome, false));
    }
}

/// Simulates a unit's runs on the calling thread, with the savings that a stream would make.
pub(crate) fn unit_on_cpu(runs: Vec<Run>) -> Vec<Outcome> {
    let (set, (events, inbox)) = (InstructionSet::in_use(), channel());
    let tickets = Flight::new(0, events).board(runs).collect();
    for group in cpu::groups::split(tickets, set, usize::MAX, Ticket::planned) {
        run_on_cpu(set, group);
    }
    match inbox.recv() {
        Ok(Event::Landed { outcomes: Some(all), .. }) => all.into_iter().map(|it| it.0).collect(),
        _ => unreachable!("every run has ended, and so the unit has landed"),
    }
}

/// The runs that wait for any GPU.
#[derive(Default)]
pub(super) struct Backlog {
    state: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    tickets: VecDeque<Ticket>,
    /// The queue takes more while it is shorter than this, so 0 means that no GPU is at work.
    room: usize,
    closed: bool,
}

impl Backlog {
    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the runs that are left with no GPU to wait for.
    pub fn set_room(&self, room: usize) -> Vec<Ticket> {
        let mut waiting = self.lock();
        waiting.room = room;
        if room == 0 { waiting.tickets.drain(..).collect() } else { Vec::new() }
    }

    /// Moves the `suited` runs into the queue, if it has room.
    pub fn offer(&self, tickets: &mut Vec<Ticket>, suited: impl Fn(&Ticket) -> bool) {
        let mut waiting = self.lock();
        if waiting.tickets.len() < waiting.room {
            waiting.tickets.extend(tickets.extract_if(.., |ticket| suited(ticket)));
            self.changed.notify_all();
        }
    }

    /// Up to `most` runs, after waiting for one if `wait`. `None` once the stream has ended.
    pub fn take(&self, most: usize, wait: bool) -> Option<Vec<Ticket>> {
        let idle = |waiting: &mut Waiting| wait && waiting.tickets.is_empty() && !waiting.closed;
        let mut waiting =
            self.changed.wait_while(self.lock(), idle).unwrap_or_else(PoisonError::into_inner);
        let count = most.min(waiting.tickets.len());
        (!waiting.closed).then(|| waiting.tickets.drain(..count).collect())
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.changed.notify_all();
    }
}
