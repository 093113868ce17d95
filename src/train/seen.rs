//! The groups of scenarios that a model has learnt from, which must not be used to score it.

use std::collections::{BTreeMap, BTreeSet};

use super::Corpus;
use super::corpus::Source;
use crate::dataset::Lineage;
use crate::error::Result;
use crate::selector::seen::{Seen, SeenLoops};
use crate::selector::{Model, features};

impl Seen {
    pub(super) fn new<'a>(sources: impl Iterator<Item = &'a Source>) -> Self {
        Self::of_numbers(sources.map(|source| (source.sweep, source.id)).collect())
    }

    fn of_numbers(names: BTreeSet<(u64, u64)>) -> Self {
        let mut seen = BTreeMap::<u64, Vec<_>>::new();
        for run in Vec::from_iter(names).chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1) {
            seen.entry(run[0].0).or_default().push(run[0].1..=run[run.len() - 1].1);
        }
        Self(seen)
    }

    fn contains(&self, sweep: u64, group: u64) -> bool {
        let spans = self.0.get(&sweep).map_or(&[][..], Vec::as_slice);
        spans
            .get(spans.partition_point(|span| *span.end() < group))
            .is_some_and(|span| span.contains(&group))
    }
}

impl SeenLoops {
    pub(super) fn new<'a>(sources: impl Iterator<Item = &'a Source> + Clone) -> Self {
        let sources = sources.filter(|source| source.lineage != Some(Lineage::Broad));
        let mut by_lineage = BTreeMap::<String, BTreeSet<String>>::new();
        for source in sources.clone() {
            let loops = source.loops.iter().map(|it| format!("{it:x}"));
            by_lineage.entry(format!("{:016x}", source.lineage_id())).or_default().extend(loops);
        }
        let joined = |(lineage, loops)| (lineage, Vec::from_iter(loops).join(" "));
        Self {
            groups: Seen::of_numbers(sources.map(|it| (it.lineage_id(), it.id)).collect()),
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
    /// Whether it has learnt from each of a corpus's groups, and what the user should hear about that.
    pub(super) fn has_seen(&self, corpus: &Corpus) -> Result<(Vec<bool>, Option<String>)> {
        let by_loop = self.loops.as_ref().map(SeenLoops::test);
        let sources = || corpus.groups.iter().flat_map(|group| &group.sources);
        let is_strange = |source: &Source| {
            source.lineage != Some(Lineage::Broad) && !self.trained_on.0.contains_key(&source.sweep)
        };
        let is_in_doubt = self.loops.is_none() && sources().any(is_strange);
        let edited =
            if is_in_doubt { self.sweeps_with_its_extremes(corpus)? } else { BTreeSet::new() };
        let by_number =
            |group| self.trained_on.0.keys().any(|&it| self.trained_on.contains(it, group));
        let has_seen = |source: &Source| {
            self.trained_on.contains(source.sweep, source.id)
                || by_loop.as_ref().is_some_and(|test| test(source))
                || edited.contains(&source.sweep) && is_strange(source) && by_number(source.id)
        };
        let note = (is_in_doubt && edited.is_empty()).then(|| {
            "this model does not record its training loops, and no sign of them shows in this other \
             sweep. If that is an edited copy with the same --seed, the scores are too good; train the \
             model again, or sweep with another seed"
                .to_owned()
        });
        Ok((corpus.groups.iter().map(|group| group.sources.iter().any(has_seen)).collect(), note))
    }

    /// A model of the first release has no fingerprints, but has each feature's exact range in training.
    /// A sweep has the same loops if two of those ends come up in it, bit for bit.
    fn sweeps_with_its_extremes(&self, corpus: &Corpus) -> Result<BTreeSet<u64>> {
        let of_the_loop =
            features::NAMES.iter().enumerate().filter(|it| OF_THE_LOOP.contains(&it.1.as_str()));
        let ends: Vec<(usize, [f32; 2])> =
            of_the_loop.map(|(at, _)| (at, self.predictor.range(at))).collect();
        let all = corpus.subset(|_, _| true);
        let (mut numbers, mut found) = (all.numbers(), BTreeMap::<u64, BTreeSet<u32>>::new());
        for window in all.windows(None) {
            for (row, number) in window?.rows().zip(numbers.by_ref()) {
                let hits = ends.iter().filter(|it| it.1.contains(&row.features[it.0]));
                // Loops of equal costs have the same features in every sweep.
                let sources = corpus.groups[corpus.group_of(number)].sources.iter();
                for source in sources.filter(|source| !source.loops.is_empty()) {
                    let bits = hits.clone().map(|it| row.features[it.0].to_bits());
                    found.entry(source.sweep).or_default().extend(bits);
                }
            }
        }
        Ok(found.into_iter().filter(|it| it.1.len() > 1).map(|it| it.0).collect())
    }
}
