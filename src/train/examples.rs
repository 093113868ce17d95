//! A dataset's scenarios as examples to learn from, and the groups that they fall into.

use super::grouping::{Group, Grouping};
use super::hold_out::HoldOut;
use super::profiles::{Profiles, VIEWS};
use crate::dataset::{Dataset, Example};
use crate::error::{Result, refuse};
use crate::learn::rows::{Rows, Subset};
use crate::observer::Observer;
use crate::selector::{FeatureSet, LoopProfile};
use crate::technique::Technique;

const MOST_TECHNIQUES: usize = 1000;

/// What scores are broken down by.
pub(super) const FACTORS: [&str; 4] =
    ["workers", "tasks per worker", "cv", "overhead in mean tasks"];

/// What [`Examples`] are read for.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Purpose {
    /// Training alone, in memory that grows with the groups and not with the scenarios.
    Training,
    /// Training, scoring and exporting.
    Scoring,
    /// The same, but [`cross_validate`](super::Trainer::cross_validate) scores what is held out.
    HoldOut(HoldOut),
}

/// The features of a dataset's scenarios and each technique's τ in them, kept in a temporary file.
pub struct Examples {
    /// How messages name the dataset.
    pub(super) name: String,
    pub(super) feature_set: FeatureSet,
    pub(super) techniques: Vec<Technique>,
    scenarios: u64,
    /// One for each scenario. It is empty if `other_draws` are all that is needed.
    rows: Rows,
    /// What a portable selector learns from in their place.
    other_draws: Option<Rows>,
    pub(super) groups: Vec<Group>,
    /// For each run of consecutive rows of one group: its first row, and the group's index.
    runs: Vec<(u64, usize)>,
    /// One for each row, unless it was read for training alone.
    tags: Option<Vec<Tag>>,
    /// Each set that is held out in turn: its name, and whether each row is in it.
    pub(super) held_out: Vec<(String, Vec<bool>)>,
    pub(super) repeats: u64,
    /// The runs that never finish.
    pub(super) unfinished: u64,
}

/// What scoring needs to know of a scenario.
#[derive(Clone, Copy)]
pub(crate) struct Tag {
    pub scenario: u64,
    /// The sweep, and what the scenario's replications in it have in common.
    pub setting: (u64, u64),
    pub factors: [f32; FACTORS.len()],
}

impl Examples {
    /// Reads a dataset. A selector can be scored only on examples with its own set of features.
    pub fn read(
        dataset: &Dataset,
        feature_set: FeatureSet,
        purpose: Purpose,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (name, techniques) = (dataset.name.clone(), dataset.techniques.clone());
        let count = techniques.len();
        if count > MOST_TECHNIQUES {
            refuse!(PastLimit: "{name} has {count} techniques, past the limit of {MOST_TECHNIQUES}");
        }
        let hold_out = if let Purpose::HoldOut(it) = &purpose { Some(it) } else { None };
        let mut rows = Rows::new(feature_set.names().len(), count, feature_set.has_failures())?;
        let mut unfinished = 0;
        let mut tags = (purpose != Purpose::Training).then(Vec::new);
        let (mut grouping, mut runs, mut levels) = (Grouping::new(dataset), Vec::new(), Vec::new());
        let profiles = || Profiles::new(dataset, feature_set, tags.is_some());
        let (mut profiles, mut scenarios) =
            (feature_set.is_portable().then(profiles).transpose()?, 0);
        let repeats = dataset.scan(hold_out.map(|it| &*it.column), observer, |mut example| {
            let Some(index) = grouping.add(&example) else { return Ok(()) };
            if runs.last().is_none_or(|&(_, last)| last != index) {
                runs.push((scenarios, index));
            }
            scenarios += 1;
            check_taus(&example)?;
            tags.iter_mut().for_each(|tags| tags.push(Tag::of(&example)));
            unfinished += example.tau.iter().filter(|tau| tau.is_infinite()).count() as u64;
            levels.extend(example.level.take());
            match &mut profiles {
                Some(profiles) => profiles.push(example),
                None => rows.push(&checked_features(feature_set, &example)?, &example.tau),
            }
        })? + grouping.repeats;
        let (own, other_draws) = profiles.map(Profiles::finish).transpose()?.unzip();
        let rows = own.flatten().unwrap_or(rows);
        let (groups, merged_into) = grouping.finish();
        runs.iter_mut().for_each(|run| run.1 = merged_into[run.1]);
        let held_out = hold_out.map_or(Ok(Vec::new()), |it| it.sets(&levels, &name))?;
        Ok(Self {
            name,
            feature_set,
            techniques,
            scenarios,
            rows,
            other_draws,
            groups,
            runs,
            tags,
            held_out,
            repeats,
            unfinished,
        })
    }

    /// The number of different scenarios.
    pub fn scenarios(&self) -> u64 {
        self.scenarios
    }

    /// The number of scenarios that came again in another file or sweep. Each is counted once.
    pub fn repeats(&self) -> u64 {
        self.repeats
    }

    pub(super) fn tags(&self) -> Result<&[Tag]> {
        let Some(tags) = &self.tags else {
            refuse!("{} was read for training alone; read it with Purpose::Scoring", self.name)
        };
        Ok(tags)
    }

    /// The index of a row's group.
    pub(super) fn group_of(&self, row: u64) -> usize {
        self.runs[self.runs.partition_point(|it| it.0 <= row) - 1].1
    }

    /// `chosen` is given a row's number and its group's index.
    pub(super) fn subset(&self, chosen: impl Fn(u64, usize) -> bool) -> Subset<'_> {
        self.rows.subset(self.numbers(chosen))
    }

    /// The rows that a model learns from, for the same scenarios.
    pub(super) fn to_learn(&self, chosen: impl Fn(u64, usize) -> bool) -> Subset<'_> {
        match &self.other_draws {
            Some(rows) => {
                rows.subset(self.numbers(chosen).flat_map(|it| VIEWS * it..VIEWS * (it + 1)))
            }
            None => self.subset(chosen),
        }
    }

    pub(super) fn numbers(&self, chosen: impl Fn(u64, usize) -> bool) -> impl Iterator<Item = u64> {
        (0..self.scenarios).filter(move |&row| chosen(row, self.group_of(row)))
    }
}

impl Tag {
    fn of(Example { sweep, ids, stats: s, .. }: &Example) -> Self {
        let (workers, task_s) = (f64::from(s.workers), s.cost_mean_flop / s.speed_max);
        let (tasks_each, cv) = (f64::from(s.tasks) / workers, s.cost_sd_flop / s.cost_mean_flop);
        let factors = [workers, tasks_each, cv, s.overhead_s / task_s].map(|it| it as f32);
        Self { scenario: ids.scenario, setting: (*sweep, ids.setting), factors }
    }
}

const MEND: &str = "mend or remove its rows";

fn check_taus(Example { tau, ids, .. }: &Example) -> Result<()> {
    match tau.iter().find(|&&tau| tau.is_finite() && !(tau as f32).is_normal()) {
        Some(tau) => {
            refuse!("scenario {} has tau = {tau:e}, which is out of range; {MEND}", ids.scenario)
        }
        None => Ok(()),
    }
}

/// The features of a dataset's scenario, whose statistics another tool may have changed.
fn checked_features(set: FeatureSet, example: &Example) -> Result<Vec<f32>> {
    let (values, scenario) =
        (set.values(&example.stats, &LoopProfile::default()), example.ids.scenario);
    if let Some((name, value)) = set.names().iter().zip(&values).find(|it| !it.1.is_finite()) {
        refuse!("the columns of scenario {scenario} make {name} = {value}; {MEND}");
    }
    Ok(values)
}
