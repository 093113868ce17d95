//! Runs with all that the host works out before either engine starts.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::holding::Holding;
use super::run::{Lists, Run};
use crate::error::Result;
use crate::scenario::Workload;
use crate::technique::listed::{Repeat, Sizes};
use crate::technique::sorted::Cut;
use crate::technique::weighted::Tally;
use crate::technique::{Constants, Family, Plan, bold};

pub(crate) struct Planned {
    pub run: Run,
    pub plan: Plan,
    /// For the listed family. Equal lists of one [`Planner`] are the same list.
    sizes: Option<Arc<Sizes>>,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub bold: Option<Box<bold::Table>>,
}

impl Planned {
    /// Empty unless the sizes are listed.
    pub fn repeats(&self) -> &[Repeat] {
        self.sizes.as_ref().map_or(&[], |sizes| &sizes.repeats)
    }

    /// The number of chunks if their sizes are listed, and a rough count otherwise.
    pub fn chunks(&self) -> u32 {
        self.sizes.as_ref().map_or(self.plan.expected_chunks, |sizes| sizes.chunks)
    }

    /// The chunks in the reply to a worker's first request.
    pub fn blocks_of(&self, worker: usize) -> u32 {
        match self.plan.family() {
            Family::Dealt => {
                self.chunks().saturating_sub(worker as u32).div_ceil(self.run.scenario.workers())
            }
            _ => 1,
        }
    }

    /// Empty lists, of the right length.
    pub fn lists(&self) -> Lists {
        let Run { scenario, technique, tallies, .. } = &self.run;
        let workers = if *tallies { scenario.workers() as usize } else { 0 };
        let holding = |it| Holding::new(f64::from(self.blocks_of(it)) * scenario.chunk_overhead_s);
        let learns = technique.learns() && !scenario.tracks_chunks();
        Lists {
            sizes: Vec::new(),
            tallies: vec![Tally::default(); if learns { workers } else { 0 }],
            holdings: (0..workers).map(holding).collect(),
        }
    }

    fn has_list_of(&self, other: &Self) -> bool {
        self.sizes.is_some() && std::ptr::eq(self.repeats(), other.repeats())
    }

    /// Whether the two cut the same costs into the same listed sizes.
    pub fn has_chunks_of(&self, other: &Self) -> bool {
        self.has_list_of(other)
            && Arc::ptr_eq(&self.run.scenario.workload, &other.run.scenario.workload)
    }

    /// Whether it ends as `other` does, given the same scenario.
    pub fn ends_as(&self, other: &Self) -> bool {
        (self.has_list_of(other) || self.plan == other.plan) && self.run.is_like(&other.run)
    }
}

/// A loop with its dearest chunks first.
struct Sorted {
    plan: Plan,
    given: Arc<Workload>,
    workload: Arc<Workload>,
    sizes: Arc<Sizes>,
}

/// Plans runs, and lists each set of sizes once.
#[derive(Default)]
pub(super) struct Planner {
    /// By the plan, N and P.
    by_plan: HashMap<(Plan, u32, u32), Arc<Sizes>>,
    lists: HashSet<Arc<Sizes>>,
    sorted: Vec<Sorted>,
}

impl Planner {
    /// It fails if a formula gives no number, or a list would be too long.
    pub fn plan(&mut self, mut run: Run) -> Result<Planned> {
        let (mut plan, technique) = (run.plan(), run.technique);
        let (mut sizes, mut bold) = (None, None);
        match plan.constants {
            Constants::Sorted(cut) => {
                let sorted = self.sorted(plan, cut, &run).map_err(|error| error.at(technique))?;
                (run.scenario.workload, sizes) =
                    (sorted.workload.clone(), Some(sorted.sizes.clone()));
                // The loop's short last chunk may now come anywhere, and must not be raised.
                plan.least = 1;
            }
            Constants::Bold(constants) => bold = Some(Box::new(constants.table())),
            _ if plan.family() == Family::Listed => {
                sizes = Some(self.listed(plan, &run).map_err(|error| error.at(technique))?);
            }
            _ => {}
        }
        Ok(Planned { run, plan, sizes, bold })
    }

    fn listed(&mut self, plan: Plan, run: &Run) -> Result<Arc<Sizes>> {
        let (tasks, workers) = (run.scenario.tasks(), run.scenario.workers());
        let vacant = match self.by_plan.entry((plan, tasks, workers)) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(vacant) => vacant,
        };
        let sizes = Arc::new(plan.sizes(tasks, workers)?);
        let sizes = self.lists.get(&sizes).cloned().unwrap_or_else(|| {
            self.lists.insert(sizes.clone());
            sizes
        });
        Ok(vacant.insert(sizes).clone())
    }

    fn sorted(&mut self, plan: Plan, cut: Cut, run: &Run) -> Result<&Sorted> {
        let given = run.scenario.workload.clone();
        let is_it = |it: &Sorted| it.plan == plan && Arc::ptr_eq(&it.given, &given);
        if let Some(at) = self.sorted.iter().rposition(is_it) {
            return Ok(&self.sorted[at]);
        }
        let chunks = cut.chunks(plan.least, &given)?;
        let (workload, sizes) = (Arc::new(given.reordered(&chunks)), Arc::new(Sizes::of(&chunks)));
        Ok(self.sorted.push_mut(Sorted { plan, given, workload, sizes }))
    }
}
