//! Runs with all that the host works out before either engine starts.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::run::Run;
use crate::technique::listed::{Repeat, Sizes};
use crate::technique::{Family, Plan};

pub(crate) struct Planned {
    pub run: Run,
    pub plan: Plan,
    /// For the listed family. Equal lists of one [`Planner`] are the same list.
    sizes: Option<Arc<Sizes>>,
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

/// Plans runs, and lists each set of sizes once.
#[derive(Default)]
pub(super) struct Planner {
    /// By the plan, N and P.
    by_plan: HashMap<(Plan, u32, u32), Arc<Sizes>>,
    lists: HashSet<Arc<Sizes>>,
}

impl Planner {
    pub fn plan(&mut self, run: Run) -> Planned {
        let (plan, tasks, workers) = (run.plan(), run.scenario.tasks(), run.scenario.workers());
        let sizes = (plan.family() == Family::Listed).then(|| {
            let list = || {
                let sizes = Arc::new(plan.sizes(tasks, workers));
                self.lists.get(&sizes).cloned().unwrap_or_else(|| {
                    self.lists.insert(sizes.clone());
                    sizes
                })
            };
            self.by_plan.entry((plan, tasks, workers)).or_insert_with(list).clone()
        });
        Planned { run, plan, sizes }
    }
}
