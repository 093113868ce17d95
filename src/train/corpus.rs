//! A dataset's scenarios as examples to learn from, and the groups that they fall into.

use super::grouping::Grouping;
use crate::dataset::{Dataset, Example, Level, Lineage};
use crate::error::{Result, refuse};
use crate::learn::{Progress, Rows, Subset};
use crate::selector::features;
use crate::technique::Technique;

const MOST_TECHNIQUES: usize = 1000;

/// What scores are broken down by.
pub(crate) const FACTORS: [&str; 4] =
    ["workers", "tasks per worker", "cv", "overhead in mean tasks"];

pub(crate) struct Corpus {
    pub name: String,
    pub techniques: Vec<Technique>,
    pub(super) rows: Rows,
    pub(super) groups: Vec<Group>,
    /// Consecutive rows of one group: the first of them, and the group's index.
    stretches: Vec<(u64, usize)>,
    /// One for each row, if it is to be scored.
    pub(super) tags: Vec<Tag>,
    /// Scenarios that came more than once, and are counted once.
    pub repeats: u64,
}

/// Scenarios that are never split between training and testing.
#[derive(Default)]
pub(super) struct Group {
    /// More than one where several sweeps have the same loop.
    pub sources: Vec<Source>,
    pub scenarios: u64,
    /// The sum over its scenarios of the log of the best τ.
    pub hardness: f64,
}

impl Group {
    /// The sweep that it first came in, and its number there.
    pub fn name(&self) -> (u64, u64) {
        (self.sources[0].sweep, self.sources[0].id)
    }
}

/// A group of one sweep.
pub(super) struct Source {
    pub sweep: u64,
    pub id: u64,
    pub lineage: Option<Lineage>,
    /// The fingerprints of its loops in their first replication.
    pub loops: Vec<u64>,
}

pub(super) struct Tag {
    pub sweep: u64,
    pub scenario: u64,
    pub setting: u64,
    pub factors: [f32; FACTORS.len()],
    pub level: Option<Level>,
}

impl Corpus {
    /// In memory that grows with the groups and not with the scenarios.
    pub fn to_train(dataset: &Dataset, progress: Progress) -> Result<Self> {
        Self::read(dataset, false, None, progress)
    }

    /// `factor` is a column whose values are kept too.
    pub fn to_score(dataset: &Dataset, factor: Option<&str>, progress: Progress) -> Result<Self> {
        Self::read(dataset, true, factor, progress)
    }

    fn read(
        dataset: &Dataset,
        tagged: bool,
        factor: Option<&str>,
        progress: Progress,
    ) -> Result<Self> {
        let (name, techniques) = (dataset.name.clone(), dataset.techniques.clone());
        if techniques.len() > MOST_TECHNIQUES {
            refuse!(
                "{name} has {} techniques, past the limit of {MOST_TECHNIQUES}",
                techniques.len()
            );
        }
        let mut rows = Rows::new(features::NAMES.len(), techniques.len())?;
        let (mut grouping, mut stretches, mut tags) =
            (Grouping::new(dataset), Vec::new(), Vec::new());
        let repeats = dataset.scan(factor, progress, |example| {
            let Some(index) = grouping.add(&example) else { return Ok(()) };
            if stretches.last().is_none_or(|&(_, last)| last != index) {
                stretches.push((rows.len, index));
            }
            rows.push(&features_of(&example)?, &example.tau)?;
            tags.extend(tagged.then(|| Tag::of(example)));
            Ok(())
        })?;
        let repeats = repeats + grouping.repeats;
        let (groups, merged_into) = grouping.finish();
        stretches.iter_mut().for_each(|stretch| stretch.1 = merged_into[stretch.1]);
        Ok(Self { name, techniques, rows, groups, stretches, tags, repeats })
    }

    pub fn len(&self) -> u64 {
        self.rows.len
    }

    /// The index of a row's group.
    pub(super) fn group_of(&self, row: u64) -> usize {
        self.stretches[self.stretches.partition_point(|it| it.0 <= row) - 1].1
    }

    /// `chosen` is given a row's number and its group's index.
    pub(super) fn subset(&self, chosen: impl Fn(u64, usize) -> bool) -> Subset<'_> {
        self.rows.subset((0..self.rows.len).filter(|&row| chosen(row, self.group_of(row))))
    }
}

impl Tag {
    fn of(Example { sweep, ids, stats: s, level, .. }: Example) -> Self {
        let (workers, task_s) = (f64::from(s.workers), s.cost_mean_flop / s.speed_max);
        let factors = [
            workers,
            f64::from(s.tasks) / workers,
            s.cost_sd_flop / s.cost_mean_flop,
            s.overhead_s / task_s,
        ];
        Self {
            sweep,
            scenario: ids.scenario,
            setting: ids.setting,
            factors: factors.map(|it| it as f32),
            level,
        }
    }
}

/// The features of a dataset's scenario, whose statistics another tool may have changed.
fn features_of(example: &Example) -> Result<Vec<f32>> {
    let (values, scenario) = (features::of(&example.stats), example.ids.scenario);
    if let Some(tau) = example.tau.iter().find(|&&tau| !(tau as f32).is_normal()) {
        refuse!(
            "scenario {scenario} has tau = {tau:e}, which is out of range; mend or remove its rows"
        );
    }
    match features::NAMES.iter().zip(&values).find(|(_, value)| !value.is_finite()) {
        None => Ok(values),
        Some((name, value)) => refuse!(
            "the columns of scenario {scenario} make {name} = {value}; mend or remove its rows"
        ),
    }
}
