//! Puts runs on a device, a scenario at a time. It works on the thread that offers them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::device::{Device, lock};
use super::kernel::Kernel;
use super::layout::{CELL_BYTES, Order, state_cells};
use super::memory::{Memory, Needs, NoRoom, Placement, Upload};
use super::packer::Active;
use super::schedule::{Entry, MOST_RUNS};
use super::tuning::Tuning;
use crate::engine::queued::{QueuedRun, Returned};
use crate::engine::run::Backend;
use crate::error::Error;

pub(super) struct Intake {
    pub device: Arc<dyn Device>,
    pub tuning: Tuning,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub(super) struct Taken {
    pub entries: Vec<Entry>,
    /// What was uploaded.
    pub bytes: u64,
    pub is_memory_full: bool,
    /// Describes a run that will never fit.
    pub too_large: Option<String>,
    pub fault: Option<Error>,
}

impl Intake {
    pub fn new(device: Arc<dyn Device>, tuning: Tuning) -> Self {
        Self { device, tuning, memory: Mutex::new(Memory::new(tuning)) }
    }

    /// Takes runs from the front until they would keep `lanes` busy, or the memory is full.
    pub fn take(
        &self,
        runs: &mut VecDeque<QueuedRun>,
        backend: Backend,
        mut lanes: f64,
        freed: Vec<Placement>,
    ) -> Taken {
        let mut memory = lock(&self.memory);
        freed.into_iter().for_each(|placement| memory.free(placement));
        drop(memory);
        let (mut taken, upload) = (Taken::default(), Upload::default());
        let (mut left_out, mut kernels_of) = (Vec::new(), Vec::new());
        while lanes > 0.0 && !runs.is_empty() && !taken.is_memory_full {
            let (group, kernels) = self.next_group(runs, backend, &mut left_out);
            if group.is_empty() {
                continue;
            }
            let needs = Needs::of(&group, &kernels);
            let placed = lock(&self.memory).place(&*self.device, &needs, &upload);
            match placed {
                Ok(placement) => {
                    let active = self.activate(&group, &kernels, &needs, &placement);
                    let own_lanes = active.iter().map(|run| run.lanes(&self.tuning)).sum();
                    let returned = Returned::new(group);
                    taken.entries.push(Entry {
                        returned,
                        placement,
                        runs: active,
                        lanes: own_lanes,
                    });
                    kernels_of.push(kernels);
                    lanes -= own_lanes;
                }
                Err(NoRoom::ForNow) => {
                    taken.is_memory_full = true;
                    group.into_iter().rev().for_each(|run| runs.push_front(run));
                }
                Err(NoRoom::Ever) => {
                    let run = &group[0].planned.run;
                    let (tasks, workers) = (run.scenario.tasks(), run.scenario.workers());
                    taken.too_large = Some(format!("a loop of {tasks} tasks on {workers} workers"));
                    left_out.extend(group);
                }
            }
        }
        runs.extend(left_out);
        match self.upload(&taken.entries, &kernels_of) {
            Ok(bytes) => taken.bytes = bytes,
            Err(why) => taken.fault = Some(why),
        }
        upload.done();
        taken
    }

    /// The next runs that share a scenario and suit the device, and their kernels.
    fn next_group(
        &self,
        runs: &mut VecDeque<QueuedRun>,
        backend: Backend,
        left_out: &mut Vec<QueuedRun>,
    ) -> (Vec<QueuedRun>, Vec<Kernel>) {
        let scenario = &runs[0].planned.run.scenario;
        let alike =
            runs.iter().take(MOST_RUNS).take_while(|it| it.planned.run.scenario.is(scenario));
        // The state of runs with very many workers must not have to fit all at once.
        let largest =
            if scenario.tracks_chunks() { Kernel::FailingAdaptive } else { Kernel::Adaptive };
        let run_bytes = CELL_BYTES * u64::from(state_cells(largest, scenario.workers()));
        let count = alike.count().min((self.tuning.binding_bytes / 2 / run_bytes).max(1) as usize);
        let (mut group, mut kernels) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for run in runs.drain(..count) {
            let suits = |&kernel: &Kernel| {
                backend == Backend::Gpu || !self.tuning.is_too_long(&run.planned, kernel)
            };
            match self.tuning.kernel(&run.planned).filter(suits) {
                Some(kernel) => {
                    group.push(run);
                    kernels.push(kernel);
                }
                None => left_out.push(run),
            }
        }
        (group, kernels)
    }

    fn activate(
        &self,
        runs: &[QueuedRun],
        kernels: &[Kernel],
        needs: &Needs,
        placement: &Placement,
    ) -> Vec<Active> {
        let active = |(at, (state_at, plan_at)): (usize, _)| {
            let order = Order { id: at as u32, state_at, plan_at, flags: 0 };
            Active::new(&runs[at].planned, kernels[at], (placement.arena, placement.banks), order)
        };
        placement.addresses(needs).enumerate().map(active).collect()
    }

    fn upload(&self, entries: &[Entry], kernels_of: &[Vec<Kernel>]) -> Result<u64, Error> {
        let with_records = entries.iter().zip(kernels_of).map(|(entry, kernels)| {
            let needs = Needs::of(&entry.returned.runs, kernels);
            (&entry.placement, entry.placement.records(&needs), needs)
        });
        let all: Vec<_> = with_records.collect();
        let pieces = all.iter().flat_map(|(placement, records, needs)| {
            placement.pieces(needs, records.as_flattened())
        });
        let pieces: Vec<_> = pieces.collect();
        self.device.upload(&pieces)?;
        Ok(pieces.iter().map(|piece| size_of_val(piece.words) as u64).sum())
    }
}
