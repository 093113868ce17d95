//! The groups of scenarios that a model has learnt from, which must not be used to score it.

use std::collections::{BTreeMap, BTreeSet};

use super::examples::Examples;
use super::grouping::Source;
use crate::dataset::Lineage;
use crate::error::Result;
use crate::selector::model::Model;
use crate::selector::seen::{Seen, SeenLoops};

impl Seen {
    /// From pairs of a sweep and a group's number.
    pub(super) fn new(groups: impl Iterator<Item = (u64, u64)>) -> Self {
        let (groups, mut seen) = (BTreeSet::from_iter(groups), BTreeMap::<u64, Vec<_>>::new());
        for run in Vec::from_iter(groups).chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1) {
            seen.entry(run[0].0).or_default().push(run[0].1..=run[run.len() - 1].1);
        }
        Self(seen)
    }

    fn contains(&self, sweep: u64, group: u64) -> bool {
        let spans = self.0.get(&sweep).map_or(&[][..], Vec::as_slice);
        let next = spans.partition_point(|span| *span.end() < group);
        spans.get(next).is_some_and(|span| span.contains(&group))
    }
}

impl SeenLoops {
    pub(super) fn new<'a>(sources: impl Iterator<Item = &'a Source> + Clone) -> Self {
        let sources = sources.filter(|source| source.lineage != Some(Lineage::Space));
        let mut by_lineage = BTreeMap::<String, BTreeSet<String>>::new();
        for source in sources.clone() {
            let loops = source.loops.iter().map(|it| format!("{it:x}"));
            by_lineage.entry(format!("{:016x}", source.lineage_id())).or_default().extend(loops);
        }
        let joined = |(lineage, loops)| (lineage, Vec::from_iter(loops).join(" "));
        Self {
            groups: Seen::new(sources.map(|it| (it.lineage_id(), it.id))),
            fingerprints: by_lineage.into_iter().map(joined).collect(),
        }
    }

    /// A test for whether a group has one of these loops.
    fn test(&self) -> impl Fn(&Source) -> bool {
        let number = |text: &str| u64::from_str_radix(text, 16).ok();
        let entry = |(lineage, loops): (&String, &String)| {
            (number(lineage), loops.split(' ').filter_map(number).collect())
        };
        let by_lineage: Vec<(Option<u64>, BTreeSet<u64>)> =
            self.fingerprints.iter().map(entry).collect();
        move |source| {
            let mut others = by_lineage.iter().filter(|it| it.0 != Some(source.lineage_id()));
            self.groups.contains(source.lineage_id(), source.id)
                || others.any(|other| source.loops.iter().any(|it| other.1.contains(it)))
        }
    }
}

/// Features that depend on nothing but the loop's drawn costs.
const OF_THE_LOOP: [&str; 6] = [
    "log_cv",
    "log_cost_max",
    "cost_correlation",
    "log_first_eighth",
    "log_first_half",
    "log_last_eighth",
];

impl Model {
    /// Whether it has learnt from each group, and what the user should hear about that.
    pub(super) fn has_seen(&self, examples: &Examples) -> Result<(Vec<bool>, Option<String>)> {
        let by_loop = self.loops.as_ref().map(SeenLoops::test);
        let sources = || examples.groups.iter().flat_map(|group| &group.sources);
        let is_from_other_sweep = |source: &Source| {
            source.lineage != Some(Lineage::Space) && !self.trained_on.0.contains_key(&source.sweep)
        };
        let is_uncertain = self.loops.is_none() && sources().any(is_from_other_sweep);
        let edited =
            if is_uncertain { self.sweeps_with_its_extremes(examples)? } else { BTreeSet::new() };
        let by_number =
            |group| self.trained_on.0.keys().any(|&it| self.trained_on.contains(it, group));
        let has_seen = |source: &Source| {
            self.trained_on.contains(source.sweep, source.id)
                || by_loop.as_ref().is_some_and(|test| test(source))
                || edited.contains(&source.sweep)
                    && is_from_other_sweep(source)
                    && by_number(source.id)
        };
        let note = (is_uncertain && edited.is_empty()).then(|| {
            "this model does not record its training loops, and no sign of them shows in this other \
             sweep. If that is an edited copy with the same `seed`, the scores are too good; train the \
             model again, or sweep with another seed"
                .to_owned()
        });
        Ok((examples.groups.iter().map(|group| group.sources.iter().any(has_seen)).collect(), note))
    }

    /// A model of the first release has no fingerprints, but has each feature's exact range in training.
    /// A sweep has the same loops if two of those ends come up in it, bit for bit.
    fn sweeps_with_its_extremes(&self, examples: &Examples) -> Result<BTreeSet<u64>> {
        let ranges = self.features.iter().zip(&self.predictor.scalings).enumerate();
        let ranges = Vec::from_iter(ranges.filter(|(_, it)| OF_THE_LOOP.contains(&it.0.as_str())));
        let mut found = BTreeMap::<u64, BTreeSet<u32>>::new();
        examples.subset(|_, _| true).for_each(|number, row| {
            let hits = ranges
                .iter()
                .filter(|(at, (_, it))| [it.low, it.high].contains(&row.features[*at]));
            // Loops of equal costs have the same features in every sweep.
            let sources = examples.groups[examples.group_of(number)].sources.iter();
            for source in sources.filter(|source| !source.loops.is_empty()) {
                let bits = hits.clone().map(|it| row.features[it.0].to_bits());
                found.entry(source.sweep).or_default().extend(bits);
            }
        })?;
        Ok(found.into_iter().filter(|it| it.1.len() > 1).map(|it| it.0).collect())
    }
}
