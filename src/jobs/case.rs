//! One cluster under one workload, as flags and the row of a design describe it.

use std::collections::BTreeSet;

use super::workload::{Laws, PUBLISHED_WIDTHS, Skip, Skipped, Source, draw_widths};
use super::{Job, MOST_JOBS, MOST_PROCESSORS, Policy};
use crate::error::{Result, quoted, refuse};
use crate::scenario::distribution::Distribution;
use crate::scenario::random::Seed;
use crate::scenario::units;

/// The columns of a design that set something. `cluster_size` is the published name of `processors`.
pub(crate) const KEYS: [&str; 12] = [
    "processors",
    "cluster_size",
    "load",
    "policy",
    "max_passes",
    "jobs",
    "schedule_size",
    "runtime",
    "arrival",
    "overestimate",
    "min_width",
    "max_width",
];

/// The key that a column such as `Cluster size` or `max-passes` stands for.
pub(crate) fn key_of(column: &str) -> Option<&'static str> {
    let name = column.trim().to_lowercase().replace([' ', '-'], "_");
    let key = KEYS.into_iter().find(|key| *key == name)?;
    Some(if key == "cluster_size" { "processors" } else { key })
}

/// The keys that hold for every row. `{name}` in a text stands for the row's value in that column.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fixed(pub Vec<(&'static str, String)>);

impl Fixed {
    pub fn uses(&self, column: &str) -> bool {
        key_of(column).is_some() || self.0.iter().any(|it| it.1.contains(&format!("{{{column}}}")))
    }

    /// The columns that the texts name.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let opened = self.0.iter().flat_map(|it| it.1.split('{').skip(1));
        BTreeSet::from_iter(opened.filter_map(|rest| Some(rest.split_once('}')?.0))).into_iter()
    }
}

/// A row of a design, as each column's name and text.
pub(crate) type Row<'a> = [(&'a str, String)];

struct Given<'a> {
    fixed: &'a Fixed,
    row: &'a Row<'a>,
}

impl Given<'_> {
    fn read<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let flag = format!("--{}", key.replace('_', "-"));
        let mut cells = self.row.iter().filter(|cell| key_of(cell.0) == Some(key));
        match (cells.next(), cells.next(), self.fixed.0.iter().find(|it| it.0 == key)) {
            (Some(one), Some(other), _) => {
                refuse!("the columns {} and {} set the same thing; keep one", one.0, other.0)
            }
            // `--runtime exponential:mean={runtime}` puts the column to a use of its own.
            (Some((name, _)), _, Some((_, text))) if !text.contains(&format!("{{{name}}}")) => {
                refuse!("both {flag} and the column {name} are given; drop one")
            }
            (_, _, Some((_, text))) => {
                let fill = |text: String, (name, value): &(&str, String)| {
                    text.replace(&format!("{{{name}}}"), value)
                };
                let text = self.row.iter().fold(text.clone(), fill);
                if text.contains('{') {
                    refuse!("{flag}: {} names a column that no design has", quoted(&text));
                }
                parse(&text).map(Some).map_err(|error| error.at(flag))
            }
            (Some((name, text)), ..) => parse(text).map(Some).map_err(|error| error.at(name)),
            (None, ..) => Ok(None),
        }
    }

    fn count(&self, key: &str, most: u32) -> Result<Option<u32>> {
        self.read(key, |text| match units::count(text)? {
            count if (1..=most.into()).contains(&count) => Ok(count as u32),
            count => refuse!("{count} is out of range; give 1 to {most}"),
        })
    }

    fn width(&self, key: &str) -> Result<Option<u32>> {
        match self.count(key, MOST_PROCESSORS)? {
            Some(width) if !width.is_power_of_two() => {
                refuse!("the width {width} is not a power of two; give 1, 2, 4, 8 and so on")
            }
            width => Ok(width),
        }
    }

    fn forbid(&self, keys: &[&str], why: &str) -> Result<()> {
        keys.iter().try_for_each(|key| self.read::<()>(key, |_| refuse!("{why}")).map(drop))
    }

    fn laws(&self, source: &Source) -> Result<Laws> {
        let law = |key, read| self.read(key, |text| Distribution::read(text, read));
        let run_s = match law("runtime", units::seconds)? {
            Some(law) if law.law.mean() == 0.0 => refuse!("jobs need a run time above 0"),
            None if matches!(source, Source::Generated) => refuse!(
                "generated jobs need run times; give them as in --runtime exponential:mean=1h, or take the \
                 jobs of --log FILE or --published"
            ),
            law => law.unwrap_or(Distribution::constant(1.0)),
        };
        let arrival_s = law("arrival", units::seconds)?.unwrap_or(Distribution::constant(0.0));
        let overestimate = law("overestimate", units::number)?;
        Ok(Laws {
            arrival_s,
            run_s,
            overestimate: overestimate.unwrap_or(Distribution::constant(1.0)),
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub processors: u32,
    /// How many times faster the jobs arrive.
    pub load: f64,
    /// The policy, if the row names one.
    pub policy: Option<Policy>,
    pub max_passes: Option<u64>,
    /// How many of the first jobs to take, and the most that their widths may add up to.
    count: Option<u32>,
    schedule_size: Option<u32>,
    pub laws: Laws,
    pub min_width: u32,
    pub max_width: Option<u32>,
    seed: Seed,
}

/// The jobs that a case simulates, in order of arrival.
pub(crate) struct Admitted {
    pub jobs: Vec<Job>,
    pub skipped: Skipped,
}

impl Case {
    pub fn new(source: &Source, fixed: &Fixed, row: &Row, seed: Seed) -> Result<Self> {
        let given = Given { fixed, row };
        let mut stated = None;
        if let Source::Log(log) = source {
            given.forbid(
                &["runtime", "arrival", "overestimate"],
                "a log has its own times; drop it",
            )?;
            stated = log.processors;
        }
        if !matches!(source, Source::Generated) {
            given
                .forbid(&["min_width", "max_width"], "these jobs have their own widths; drop it")?;
        }
        let Some(processors) = given.count("processors", MOST_PROCESSORS)?.or(stated) else {
            let seen = source.recorded().map_or(String::new(), |it| {
                format!(" (the log's jobs used up to {} at once)", it.peak_processors)
            });
            refuse!("the size of the cluster is missing; give --processors{seen}");
        };
        let load = given.read("load", |text| match units::number(text)? {
            load @ 1e-3..=1e6 => Ok(load),
            load => refuse!("{load} is out of range; give 0.001 to 1e6, where 1 changes nothing"),
        })?;
        Ok(Self {
            processors,
            load: load.unwrap_or(1.0),
            policy: given.read("policy", str::parse)?,
            max_passes: given.read("max_passes", units::count)?,
            count: given.count("jobs", MOST_JOBS)?,
            schedule_size: given.count("schedule_size", MOST_JOBS)?,
            laws: given.laws(source)?,
            min_width: given.width("min_width")?.unwrap_or(1),
            max_width: given.width("max_width")?,
            seed,
        })
    }

    /// Unless the widest job is set, makes it the widest that fits so many processors.
    pub fn fit_widths_to(&mut self, processors: u32) {
        self.max_width.get_or_insert(1 << processors.ilog2());
    }

    /// The width of the widest job that there can be.
    pub(super) fn widest(&self, source: &Source) -> Result<u32> {
        match self.max_width.filter(|_| matches!(source, Source::Generated)) {
            Some(widest) => Ok(widest),
            None => Ok(self.admit(source, 0)?.jobs.iter().map(|job| job.width).fold(1, u32::max)),
        }
    }

    /// How many jobs there are at most.
    pub fn size(&self, source: &Source) -> usize {
        let asked = self.count.into_iter().chain(self.schedule_size).min().map(|it| it as usize);
        match source {
            Source::Log(log) => log.jobs.len().min(asked.unwrap_or(usize::MAX)),
            Source::Published => PUBLISHED_WIDTHS.len().min(asked.unwrap_or(usize::MAX)),
            Source::Generated => asked.unwrap_or(0),
        }
    }

    fn offered(&self, source: &Source, seed: Seed) -> Result<Admitted> {
        let (size, mut skipped) = (self.size(source), Skipped::default());
        let (mut jobs, all) = match source {
            Source::Log(log) => {
                skipped = log.skipped.clone();
                (log.jobs[..size].to_vec(), Some(log.jobs.len()))
            }
            Source::Published => {
                (self.laws.draw(&PUBLISHED_WIDTHS[..size], seed), Some(PUBLISHED_WIDTHS.len()))
            }
            Source::Generated => (self.laws.draw(&self.widths(size, seed)?, seed), None),
        };
        if let Some((count, all)) = self.count.zip(all).filter(|it| it.0 as usize > it.1) {
            refuse!(
                "the first {count} jobs are asked for, and there are only {all}; ask for fewer"
            );
        }
        if let Some(most) = self.schedule_size {
            let mut sum = 0;
            jobs.retain(|job| {
                sum += u64::from(job.width);
                sum <= most.into()
            });
            if jobs.is_empty() {
                refuse!(
                    "the first job is wider than the schedule size of {most}; give a larger one"
                );
            }
        }
        skipped.add(Skip::BeyondFirstJobs, all.map_or(0, |all| all - jobs.len()));
        Ok(Admitted { jobs, skipped })
    }

    fn widths(&self, size: usize, seed: Seed) -> Result<Vec<u32>> {
        let (narrowest, processors) = (self.min_width, self.processors);
        let widest = self.max_width.unwrap_or(narrowest);
        if size == 0 {
            refuse!("there are no jobs; give --log FILE, or --jobs N to generate some");
        } else if widest.max(narrowest) > processors {
            refuse!(
                "jobs of {} processors are wider than the cluster of {processors}; lower --min-width \
                 and --max-width, or raise --processors",
                widest.max(narrowest)
            );
        } else if narrowest > widest {
            refuse!("--min-width {narrowest} is above --max-width {widest}; swap them");
        }
        Ok(draw_widths(size, narrowest, widest, seed))
    }

    pub fn admit(&self, source: &Source, replication: u32) -> Result<Admitted> {
        let Admitted { mut jobs, mut skipped } =
            self.offered(source, self.seed.nth(replication.into()))?;
        let (offered, narrowest) = (jobs.len(), jobs.iter().map(|job| job.width).min());
        jobs.retain(|job| job.width <= self.processors);
        skipped.add(Skip::TooWide, offered - jobs.len());
        let Some(first_s) = jobs.first().map(|job| job.submit_s) else {
            refuse!(
                "every job is wider than the cluster of {} processors: of {read} records, {read} are \
                 skipped ({}); give --processors {} or more",
                self.processors,
                skipped.reasons(),
                narrowest.unwrap_or(1),
                read = skipped.total(),
            );
        };
        let origin_s = if matches!(source, Source::Log(log) if log.has_offsets.is_some()) {
            0.0
        } else {
            first_s
        };
        if self.load != 1.0 || origin_s != first_s {
            for job in &mut jobs {
                job.submit_s = origin_s + (job.submit_s - first_s) / self.load;
            }
        }
        Ok(Admitted { jobs, skipped })
    }
}
