//! One cluster under one workload, as the keys and the row of a design describe it.

use super::backfill::Easy;
use super::cluster::run;
use super::job::{Job, MOST_JOBS, MOST_PROCESSORS, Policy};
use super::keys::{Keys, key_of};
use super::log::{Skip, Skipped};
use super::queues::{Fcfs, Fpfs, Ljf};
use super::workload::{Distributions, PUBLISHED_WIDTHS, Source, draw_widths};
use crate::error::{Result, quoted, refuse};
use crate::files::runs::Cell;
use crate::scenario::distribution::Distribution;
use crate::scenario::random::Seed;
use crate::scenario::{numbers, units};

/// A row of a design, as the columns' names and the cells. It is empty if there is no design.
pub(crate) type Row<'a> = (&'a [String], &'a [Cell]);

/// The values of one case.
struct Given<'a>(&'a Keys, Row<'a>);

impl Given<'_> {
    fn read<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Self(keys, (names, row)) = *self;
        let mut cells = names.iter().zip(row).filter(|cell| key_of(cell.0) == Some(key));
        match (cells.next(), cells.next(), keys.0.get(key)) {
            (Some(one), Some(other), _) => {
                refuse!("the columns {} and {} set the same thing; keep one", one.0, other.0)
            }
            // A value such as exponential:mean={runtime} may use the column of its own name.
            (Some((name, _)), _, Some(text)) if !text.contains(&format!("{{{name}}}")) => {
                refuse!("both `{key}` and the column {name} are given; drop one")
            }
            (_, _, Some(text)) => {
                let fill = |text: String, (name, value): (&String, &Cell)| {
                    text.replace(&format!("{{{name}}}"), &value.to_string())
                };
                let text = names.iter().zip(row).fold(text.clone(), fill);
                let unfilled = || refuse!("{} names a column that no design has", quoted(&text));
                let value = if text.contains('{') { unfilled() } else { parse(&text) };
                value.map(Some).map_err(|error| error.of_setting(key))
            }
            (Some((name, cell)), ..) => {
                parse(&cell.to_string()).map(Some).map_err(|error| error.at(name))
            }
            (None, ..) => Ok(None),
        }
    }

    fn count(&self, key: &str, most: u32) -> Result<Option<u32>> {
        self.read(key, |text| match numbers::count(text)? {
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

    fn distributions(&self, source: &Source) -> Result<Distributions> {
        let law = |key, read| self.read(key, |text| Distribution::read(text, read));
        let run_s = match law("runtime", units::seconds)? {
            Some(law) if law.law.mean() == 0.0 => refuse!("jobs need a run time above 0"),
            None if matches!(source, Source::Generated) => refuse!(
                "generated jobs need run times; give them as in `runtime = exponential:mean=1h`, or take the \
                 jobs of `log = FILE` or `published`"
            ),
            law => law.unwrap_or(Distribution::constant(1.0)),
        };
        let arrival_s = law("arrival", units::seconds)?.unwrap_or(Distribution::constant(0.0));
        let overestimate =
            law("overestimate", numbers::number)?.unwrap_or(Distribution::constant(1.0));
        Ok(Distributions { arrival_s, run_s, overestimate })
    }
}

/// When each job starts, under one policy in one setting.
#[derive(Debug, Clone)]
pub struct Schedule {
    /// The jobs, in order of arrival.
    pub jobs: Vec<Job>,
    /// Each job's start, in seconds.
    pub starts_s: Vec<f64>,
    pub(super) skipped: Skipped,
}

#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub source: Source,
    pub processors: u32,
    /// How many times faster the jobs arrive.
    pub load: f64,
    /// The policy, if the row names one.
    pub policy: Option<Policy>,
    pub max_passes: Option<u64>,
    /// How many of the first jobs to take, and the most that their widths may add up to.
    count: Option<u32>,
    schedule_size: Option<u32>,
    pub distributions: Distributions,
    pub min_width: u32,
    pub max_width: Option<u32>,
    seed: Seed,
}

impl Case {
    pub fn new(source: &Source, keys: &Keys, row: Row, seed: Seed) -> Result<Self> {
        let (given, mut stated) = (Given(keys, row), None);
        let (times, widths) = (["runtime", "arrival", "overestimate"], ["min_width", "max_width"]);
        if let Source::Log(log) = source {
            given.forbid(&times, "a log has its own times; drop it")?;
            stated = log.processors;
        }
        if !matches!(source, Source::Generated) {
            given.forbid(&widths, "these jobs have their own widths; drop it")?;
        }
        let Some(processors) = given.count("processors", MOST_PROCESSORS)?.or(stated) else {
            let seen = source.recorded().map_or(String::new(), |it| {
                format!(" (the log's jobs used up to {} at once)", it.peak_processors)
            });
            refuse!("the size of the cluster is missing; give `processors`{seen}");
        };
        let load = given.read("load", |text| match numbers::number(text)? {
            load @ 1e-3..=1e6 => Ok(load),
            load => refuse!("{load} is out of range; give 0.001 to 1e6, where 1 changes nothing"),
        })?;
        Ok(Self {
            source: source.clone(),
            processors,
            load: load.unwrap_or(1.0),
            policy: given.read("policy", str::parse)?,
            max_passes: given.read("max_passes", numbers::count)?,
            count: given.count("jobs", MOST_JOBS)?,
            schedule_size: given.count("schedule_size", MOST_JOBS)?,
            distributions: given.distributions(source)?,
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
    pub(super) fn widest(&self) -> Result<u32> {
        if let (Source::Generated, Some(widest)) = (&self.source, self.max_width) {
            return Ok(widest);
        }
        let widths = self.offered(self.seed.nth(0))?.0.into_iter().map(|job| job.width);
        Ok(widths.filter(|&width| width <= self.processors).fold(1, u32::max))
    }

    /// How many jobs there are at most.
    pub fn size(&self) -> usize {
        let asked = self.count.into_iter().chain(self.schedule_size).min().map(|it| it as usize);
        match &self.source {
            Source::Log(log) => log.jobs.len().min(asked.unwrap_or(usize::MAX)),
            Source::Published => PUBLISHED_WIDTHS.len().min(asked.unwrap_or(usize::MAX)),
            Source::Generated => asked.unwrap_or(0),
        }
    }

    /// The jobs before those that are too wide are taken out.
    fn offered(&self, seed: Seed) -> Result<(Vec<Job>, Skipped)> {
        let (size, mut skipped) = (self.size(), Skipped::default());
        let draw = |widths: &[u32]| self.distributions.draw(widths, seed);
        let (mut jobs, all) = match &self.source {
            Source::Log(log) => {
                skipped = log.skipped.clone();
                (log.jobs[..size].to_vec(), Some(log.jobs.len()))
            }
            Source::Published => (draw(&PUBLISHED_WIDTHS[..size]), Some(PUBLISHED_WIDTHS.len())),
            Source::Generated => (draw(&self.widths(size, seed)?), None),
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
        Ok((jobs, skipped))
    }

    fn widths(&self, size: usize, seed: Seed) -> Result<Vec<u32>> {
        let (narrowest, processors) = (self.min_width, self.processors);
        let widest = self.max_width.unwrap_or(narrowest);
        if size == 0 {
            refuse!("there are no jobs; give `log = FILE`, or `jobs = N` to generate some");
        } else if widest.max(narrowest) > processors {
            refuse!(
                "jobs of {} processors are wider than the cluster of {processors}; lower `min_width` \
                 and `max_width`, or raise `processors`",
                widest.max(narrowest)
            );
        } else if narrowest > widest {
            refuse!("`min_width = {narrowest}` is above `max_width = {widest}`; swap them");
        }
        Ok(draw_widths(size, narrowest, widest, seed))
    }

    /// Draws or takes the jobs, leaves out those that are too wide, and schedules the others.
    pub fn schedule(&self, policy: Policy, replication: u32) -> Result<Schedule> {
        let (mut jobs, mut skipped) = self.offered(self.seed.nth(replication.into()))?;
        let (offered, narrowest) = (jobs.len(), jobs.iter().map(|job| job.width).min());
        jobs.retain(|job| job.width <= self.processors);
        skipped.add(Skip::TooWide, offered - jobs.len());
        let Some(first_s) = jobs.first().map(|job| job.submit_s) else {
            let (processors, read, least) =
                (self.processors, skipped.total(), narrowest.unwrap_or(1));
            refuse!(
                "every job is wider than the cluster of {processors} processors: of {read} records, {read} are \
                 skipped ({skipped}); give `processors = {least}` or more"
            );
        };
        // Dates count from the first job, while plain seconds keep their origin.
        let has_dates = matches!(&self.source, Source::Log(log) if log.has_offsets.is_some());
        let origin_s = if has_dates { 0.0 } else { first_s };
        if self.load != 1.0 || origin_s != first_s {
            for job in &mut jobs {
                job.submit_s = origin_s + (job.submit_s - first_s) / self.load;
            }
        }
        let starts_s = match policy {
            Policy::Fcfs => run(&jobs, self.processors, Fcfs::default()),
            Policy::Fpfs => run(&jobs, self.processors, Fpfs::new(&jobs, self.max_passes)),
            Policy::Ljf => run(&jobs, self.processors, Ljf::new(&jobs)),
            Policy::Easy => run(&jobs, self.processors, Easy::new(&jobs)),
        };
        Ok(Schedule { jobs, starts_s, skipped })
    }
}
