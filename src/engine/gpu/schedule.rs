//! The scenarios that are on a device, from their first order to their last result.

use std::collections::VecDeque;

use bytemuck::{cast_slice, pod_read_unaligned};
use prefetch_index::prefetch_index;

use super::device::Dispatch;
use super::kernel::{TALLIED, WIDTH};
use super::layout::{Cell, HEADER_CELLS, Item, ResultsHeader};
use super::memory::Placement;
use super::packer::{Active, Packer};
use super::tuning::Tuning;
use crate::engine::outcome::Totals;
use crate::engine::queued::Returned;

/// A run's id is its scenario's number, and then so many bits for its place in that.
const PLACE_BITS: u32 = 6;
pub(super) const MOST_RUNS: usize = 1 << PLACE_BITS;

/// Up to [`MOST_RUNS`] runs of one scenario, whose tables have been uploaded.
pub(super) struct Entry {
    pub returned: Returned,
    pub placement: Placement,
    /// Each has its place for an id.
    pub runs: Vec<Active>,
    /// The lanes that they will keep busy in their first round.
    pub lanes: f64,
}

impl Entry {
    /// Another thread has made it, so none of it is in this core's cache.
    pub fn prefetch(&self) {
        (0..self.runs.len()).step_by(2).for_each(|at| prefetch_index(&self.runs, at));
    }
}

/// What a device has done since its feeder started.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counters {
    pub runs: u64,
    pub chunks: u64,
    pub wide_steps: u64,
    pub wide_chunks: u64,
    pub lanes: LaneUse,
    /// The same, up to the last round that took in new runs, and so without the final drain.
    pub lanes_while_fed: LaneUse,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub uploaded_bytes: u64,
    pub tallies: [u64; TALLIED.len()],
    /// The time during which a round was on the device.
    pub device_s: f64,
    /// The processor time of the feeder's thread.
    pub feeder_s: f64,
}

/// Sums over rounds.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct LaneUse {
    pub rounds: u64,
    pub dispatched: u64,
    /// Each lane counts with the share of its steps that it took.
    pub busy: f64,
}

/// A round that has been submitted.
pub(super) struct Submitted {
    pub number: u32,
    pub dispatches: Vec<Dispatch>,
    pub has_new_runs: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The number of the oldest scenario.
    first: u32,
    entries: VecDeque<Option<Box<Entry>>>,
    /// For each entry, a bit for each of its runs that has not ended.
    unfinished: VecDeque<u64>,
    /// The entries' totals, which are kept out of them so that storing a result waits for no load.
    totals: VecDeque<Vec<Option<Totals>>>,
    /// Oldest first. Runs that have ended stay until the next round is packed.
    active: Vec<Active>,
    /// The scenarios that have ended.
    pub finished: Vec<Returned>,
    /// The memory of those, and of those that were taken back.
    freed: Vec<Placement>,
}

/// The place of a run's scenario among the entries, and the run's bit.
fn locate(first: u32, id: u32) -> (usize, u64) {
    let entry = id.wrapping_sub(first << PLACE_BITS) >> PLACE_BITS;
    (entry as usize, 1 << (id as usize % MOST_RUNS))
}

impl Schedule {
    /// Places the runs that go on. It returns the memory that no order refers to from now on.
    pub fn continue_runs(&mut self, packer: &mut Packer) -> Vec<Placement> {
        self.active.retain_mut(|run| {
            let (entry, bit) = locate(self.first, run.order.id);
            let goes_on = self.unfinished.get(entry).is_some_and(|mask| mask & bit != 0);
            if goes_on {
                packer.place(run);
            }
            goes_on
        });
        std::mem::take(&mut self.freed)
    }

    pub fn admit(&mut self, mut entry: Box<Entry>, packer: &mut Packer) {
        let number = self.first.wrapping_add(self.entries.len() as u32);
        for mut run in entry.runs.iter().copied() {
            run.order.id |= number << PLACE_BITS;
            packer.place(&mut run);
            self.active.push(run);
        }
        self.unfinished.push_back(u64::MAX >> (MOST_RUNS - entry.runs.len()));
        self.totals.push_back(std::mem::take(&mut entry.returned.totals));
        self.entries.push_back(Some(entry));
    }

    /// The oldest scenario. Results of its runs that are still on their way will be ignored.
    pub fn take_oldest(&mut self) -> Option<Returned> {
        self.remove(0)
    }

    fn remove(&mut self, at: usize) -> Option<Returned> {
        let Entry { mut returned, placement, .. } = *self.entries.get_mut(at)?.take()?;
        returned.totals = std::mem::take(&mut self.totals[at]);
        self.unfinished[at] = 0;
        self.freed.push(placement);
        while self.entries.pop_front_if(|entry| entry.is_none()).is_some() {
            self.unfinished.pop_front();
            self.totals.pop_front();
            self.first = self.first.wrapping_add(1);
        }
        Some(returned)
    }

    /// Takes in the results of a round, or says what is wrong with them.
    pub fn read(
        &mut self,
        round: &Submitted,
        cells: &[Cell],
        tuning: &Tuning,
        counters: &mut Counters,
    ) -> Result<(), &'static str> {
        let mut whole = Vec::new();
        for dispatch in &round.dispatches {
            let cells = cells.get(dispatch.results.clone()).ok_or("the driver dropped a round")?;
            let (header, items) = cells.split_at(HEADER_CELLS);
            let header: ResultsHeader = pod_read_unaligned(cast_slice(header));
            let items = items.get(..header.count as usize);
            match items.filter(|_| header.lanes_ended == dispatch.invocations) {
                _ if header.round != round.number => {
                    return Err("the driver dropped a round or cut it short");
                }
                None => return Err("the driver cut a round short"),
                Some(items) => whole.push((dispatch, header, items)),
            }
        }
        for (dispatch, header, items) in whole {
            counters.add(dispatch, &header, tuning);
            let mut items = items.iter().copied();
            while let Some((id, item)) = Item::read(&mut items) {
                counters.runs += u64::from(matches!(item, Item::Finished(_)));
                self.note(id, item).ok_or("a round reported what no run had asked for")?;
            }
        }
        counters.lanes.rounds += 1;
        if round.has_new_runs {
            counters.lanes_while_fed = counters.lanes;
        }
        Ok(())
    }

    fn note(&mut self, id: u32, item: Item) -> Option<()> {
        let ((at, bit), place) = (locate(self.first, id), id as usize % MOST_RUNS);
        let Some(mask) = self.unfinished.get_mut(at).filter(|mask| **mask & bit != 0) else {
            return Some(());
        };
        let lists = &mut self.entries[at].as_mut()?.returned.lists;
        match item {
            Item::Size(size) => lists.get_mut(place)?.sizes.push(size),
            Item::Tally { worker, size, start_s, end_s } => {
                lists.get_mut(place)?.tally(worker as usize, size, start_s, end_s)?;
            }
            Item::Finished(totals) => {
                self.totals[at][place] = Some(totals);
                *mask &= !bit;
                if *mask == 0 {
                    let returned = self.remove(at);
                    self.finished.extend(returned);
                }
            }
        }
        Some(())
    }
}

impl Counters {
    fn add(&mut self, dispatch: &Dispatch, header: &ResultsHeader, tuning: &Tuning) {
        let mut lane_steps = f64::from(header.steps);
        if dispatch.kernel.is_wide() {
            self.wide_steps += u64::from(header.steps);
            self.wide_chunks += u64::from(header.chunks);
            lane_steps *= f64::from(WIDTH);
        }
        self.chunks += u64::from(header.chunks);
        self.lanes.dispatched += u64::from(dispatch.invocations);
        self.lanes.busy += lane_steps / f64::from(tuning.steps(dispatch.kernel));
        for (sum, tally) in self.tallies.iter_mut().zip(header.tallies) {
            *sum += u64::from(tally);
        }
    }
}
