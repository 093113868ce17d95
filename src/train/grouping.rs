//! Finds the groups of a dataset's scenarios. Within a sweep they are the sweep's own. Across sweeps,
//! those with the same loop become one, whatever else differs in the sweeps' text.

use std::collections::HashMap;

use crate::dataset::{Dataset, Example, Lineage};
use crate::scenario::random::Seed;
use crate::scenario::stats::Stats;
use crate::selector::predictor::PENALTY;

/// Scenarios that are never split between training and testing.
#[derive(Default)]
pub(super) struct Group {
    /// More than one where several sweeps have the same loop.
    pub sources: Vec<Source>,
    pub scenarios: u64,
    /// The sum over its scenarios of the log of the best τ.
    pub log_best_taus: f64,
}

impl Group {
    /// The sweep that it first came in, and its number there.
    pub fn id(&self) -> (u64, u64) {
        (self.sources[0].sweep, self.sources[0].id)
    }
}

/// A group of one sweep.
pub(super) struct Source {
    pub sweep: u64,
    pub id: u64,
    /// Sweeps of one lineage have the same loop, or nearly, in their groups of one number.
    pub lineage: Option<Lineage>,
    /// The fingerprints of its loops in their first replication.
    pub loops: Vec<u64>,
}

fn hash(values: impl IntoIterator<Item = f64>) -> u64 {
    values.into_iter().fold(Seed(0), |hash, value| hash.nth(value.to_bits())).0
}

/// Equal for equal costs. `None` if all tasks cost the same, as nothing was drawn then. Models store
/// these, so the rule never changes.
fn loop_fingerprint(stats: &Stats) -> Option<u64> {
    let costs =
        [stats.cost_mean_flop, stats.cost_sd_flop, stats.cost_max_flop, stats.cost_jump_flop];
    (stats.cost_sd_flop > 0.0).then(|| hash(costs.into_iter().chain([stats.tasks.into()])))
}

fn scenario_fingerprint(example: &Example) -> u64 {
    let mut stats = example.stats;
    let sizes = [stats.tasks, stats.workers].map(f64::from);
    let statistics = Stats::COLUMNS.iter().map(|column| *column.1(&mut stats));
    let risks = Stats::FAILURE_COLUMNS.iter().map(|column| *column.1(&mut { example.stats }));
    hash(statistics.chain(risks).chain(sizes).chain(example.tau.iter().copied()))
}

pub(super) struct Grouping<'a> {
    dataset: &'a Dataset,
    /// Until the end, each has one source.
    groups: Vec<Group>,
    indices: HashMap<(u64, u64), usize>,
    /// By its fingerprint, the group that a scenario first came in.
    scenarios: HashMap<u64, usize>,
    /// Pairs of groups that are to be merged.
    links: Vec<(usize, usize)>,
    /// The scenarios that another sweep has had.
    pub repeats: u64,
}

impl<'a> Grouping<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        let (groups, indices, scenarios, links) = Default::default();
        Self { dataset, groups, indices, scenarios, links, repeats: 0 }
    }

    /// The index of the scenario's group, unless another sweep has had the very same scenario.
    pub fn add(&mut self, example: &Example) -> Option<usize> {
        let (sweep, id) = (example.sweep, example.ids.group);
        let lineage = self.dataset.lineages.get(&sweep).copied();
        let index = *self.indices.entry((sweep, id)).or_insert_with(|| {
            let sources = vec![Source { sweep, id, lineage, loops: Vec::new() }];
            self.groups.push(Group { sources, ..Group::default() });
            self.groups.len() - 1
        });
        if lineage != Some(Lineage::Space) {
            let loops = &mut self.groups[index].sources[0].loops;
            let own = loop_fingerprint(&example.stats).filter(|_| example.ids.replication == 0);
            loops.extend(own.filter(|it| loops.last() != Some(it)));
            if self.dataset.may_mix_sweeps {
                let first = *self.scenarios.entry(scenario_fingerprint(example)).or_insert(index);
                if self.groups[first].sources[0].sweep != sweep {
                    self.links.push((first, index));
                    self.repeats += 1;
                    return None;
                }
            }
        }
        let group = &mut self.groups[index];
        group.scenarios += 1;
        // This only spreads the groups over the folds, where one with no finished run counts as hard.
        let best = example.tau.iter().copied().fold(f64::INFINITY, f64::min);
        group.log_best_taus += libm::log(if best.is_finite() { best } else { PENALTY.into() });
        Some(index)
    }

    /// Links the groups of one number within a lineage, and those with one loop across lineages.
    fn link(&mut self) {
        let (mut by_number, mut by_loop) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, source) in self.groups.iter().map(|group| &group.sources[0]).enumerate() {
            let lineage = source.lineage_id();
            self.links.push((*by_number.entry((lineage, source.id)).or_insert(index), index));
            source
                .loops
                .iter()
                .for_each(|it| by_loop.entry(it).or_default().push((lineage, index)));
        }
        for sharers in by_loop.into_values().filter(|all| all.iter().any(|it| it.0 != all[0].0)) {
            self.links.extend(sharers.iter().map(|it| (sharers[0].1, it.1)));
        }
    }

    /// The merged groups, and for each index that [`add`](Self::add) gave, its place among those.
    pub fn finish(mut self) -> (Vec<Group>, Vec<usize>) {
        if self.dataset.may_mix_sweeps {
            self.link();
        }
        // A union-find: each group points to an earlier one that it belongs with, or to itself.
        let mut earlier = Vec::from_iter(0..self.groups.len());
        for (one, other) in self.links {
            let [one, other] = [one, other].map(|mut at| {
                while earlier[at] != at {
                    earlier[at] = earlier[earlier[at]];
                    at = earlier[at];
                }
                at
            });
            earlier[one.max(other)] = one.min(other);
        }
        let (mut merged, mut places) = (Vec::<Group>::new(), Vec::new());
        for (group, earlier) in self.groups.into_iter().zip(earlier) {
            let place = places.get(earlier).copied().unwrap_or(merged.len());
            places.push(place);
            match merged.get_mut(place) {
                None => merged.push(group),
                Some(first) => {
                    first.sources.extend(group.sources);
                    first.scenarios += group.scenarios;
                    first.log_best_taus += group.log_best_taus;
                }
            }
        }
        (merged, places)
    }
}

impl Source {
    /// The sweep's own id, if no other sweep is known to share its lineage.
    pub fn lineage_id(&self) -> u64 {
        if let Some(Lineage::Grid(id)) = self.lineage { id } else { self.sweep }
    }
}
