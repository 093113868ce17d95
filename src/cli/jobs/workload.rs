//! The flags that describe jobs and a cluster, which `jobs` and `rsm study` share.

use std::path::PathBuf;

use clap::Args;

use crate::cli::print;
use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::files::runs::Mark;
use crate::jobs::case::Fixed;
use crate::jobs::formats;
use crate::jobs::workload::Source;
use crate::scenario::units;

const MOST_SETTINGS: usize = 10_000;

#[derive(Args)]
#[command(next_help_heading = "Jobs and cluster")]
pub(in crate::cli) struct WorkloadFlags {
    /// A Standard Workload Format log, or the output of sacct; gzip too, and - for stdin
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Leave out the log's jobs that were submitted before this date, or in SWF this second
    #[arg(long, value_name = "TIME", requires = "log")]
    from: Option<String>,
    /// The 25 jobs of Chhabra and Singh's study, which run for 1 s unless --runtime says otherwise
    #[arg(long, conflicts_with = "log")]
    published: bool,
    /// How many jobs to generate, or how many of a log's first jobs to take
    #[arg(long, value_name = "N")]
    jobs: Option<String>,
    /// The cluster's size; jobs takes several, as in 64,128 or 64..256:32 [default: an SWF log's MaxProcs]
    #[arg(long, value_name = "M", value_delimiter = ',')]
    processors: Vec<String>,
    /// How many times faster the jobs arrive; jobs takes several, as in 1,1.25,1.5 [default: 1]
    #[arg(long, value_name = "FACTOR", value_delimiter = ',')]
    load: Vec<String>,
    /// How often FPFS may pass a waiting job [default: no limit]
    #[arg(long, value_name = "K")]
    max_passes: Option<String>,
    /// Generated run times, such as lognormal:mean=1h,cv=2
    #[arg(long, value_name = "DIST")]
    runtime: Option<String>,
    /// The time between arrivals, such as exponential:mean=5min [default: all come at once]
    #[arg(long, value_name = "DIST")]
    arrival: Option<String>,
    /// The estimate as a multiple of the run time, such as uniform:low=1,high=5 [default: 1]
    #[arg(long, value_name = "DIST")]
    overestimate: Option<String>,
    /// The narrowest generated job, a power of two [default: 1]
    #[arg(long, value_name = "W")]
    min_width: Option<String>,
    /// The widest generated job, a power of two [default: the widest that fits the smallest cluster]
    #[arg(long, value_name = "W")]
    max_width: Option<String>,
    /// The decimal mark of the files, where they leave it open
    #[arg(long, value_enum, ignore_case = true)]
    pub decimal: Option<Mark>,
}

impl WorkloadFlags {
    /// Whether the jobs are the published ones as they stand, should nothing else name any.
    pub fn is_plain(&self) -> bool {
        self.log.is_none()
            && self.processors.is_empty()
            && self.load.is_empty()
            && self.fixed().0.is_empty()
    }

    pub fn log_name(&self) -> Option<String> {
        self.log.as_deref().map(|path| input::name(path).into_owned())
    }

    pub fn names_no_jobs(&self) -> bool {
        self.log.is_none() && !self.published && self.jobs.is_none()
    }

    /// With neither a log nor `--published`, jobs are generated if `generate` says so.
    pub fn source(&self, generate: bool) -> Result<Source> {
        let Some(path) = &self.log else {
            return Ok(if generate && !self.published {
                Source::Generated
            } else {
                Source::Published
            });
        };
        let mut notes = Vec::new();
        let log = formats::read(path, self.decimal, self.from.as_deref(), &mut notes)?;
        notes.iter().for_each(|note| print::note(&format!("note: {}: {note}", input::name(path))));
        Ok(Source::Log(log.into()))
    }

    fn fixed(&self) -> Fixed {
        let flags = [
            ("jobs", &self.jobs),
            ("max_passes", &self.max_passes),
            ("runtime", &self.runtime),
            ("arrival", &self.arrival),
            ("overestimate", &self.overestimate),
            ("min_width", &self.min_width),
            ("max_width", &self.max_width),
        ];
        Fixed(flags.into_iter().filter_map(|(key, text)| Some((key, text.clone()?))).collect())
    }

    /// The sizes that `--processors` lists.
    pub fn sizes(&self) -> Result<Vec<String>> {
        let each = self.processors.iter().map(|text| sizes(text));
        Ok(each.collect::<Result<Vec<_>>>().map_err(|error| error.at("--processors"))?.concat())
    }

    /// Every combination of a size and a load.
    pub fn settings(&self, sizes: &[String]) -> Result<Vec<Fixed>> {
        let mut settings = vec![self.fixed()];
        for (key, values) in [("processors", sizes), ("load", &self.load)] {
            if settings.len() * values.len() > MOST_SETTINGS {
                refuse!("sizes times loads are past the limit of {MOST_SETTINGS}; list fewer");
            } else if !values.is_empty() {
                let with = |fixed: &Fixed, value: &String| {
                    Fixed([&fixed.0[..], &[(key, value.clone())]].concat())
                };
                settings = settings
                    .iter()
                    .flat_map(|fixed| values.iter().map(|it| with(fixed, it)))
                    .collect();
            }
        }
        Ok(settings)
    }

    /// For a design, whose rows do the varying.
    pub fn one_setting(&self) -> Result<Fixed> {
        match <[Fixed; 1]>::try_from(self.settings(&self.sizes()?)?) {
            Ok([fixed]) => Ok(fixed),
            Err(_) => refuse!(
                "a design takes one --processors and one --load; make them factors to vary them"
            ),
        }
    }
}

/// One size, or `LOW..HIGH:STEP`.
fn sizes(text: &str) -> Result<Vec<String>> {
    let Some((low, rest)) = text.split_once("..") else {
        if text.len() == 3 && text.starts_with('0') {
            refuse!("commas part sizes, and {} is none; write 1024, not 1,024", quoted(text));
        }
        return Ok(vec![text.to_owned()]);
    };
    let (high, step) = rest.split_once(':').unwrap_or((rest, "1"));
    match (units::count(low)?, units::count(high)?, units::count(step)?) {
        (low, high, step)
            if low <= high && step > 0 && (high - low) / step < MOST_SETTINGS as u64 =>
        {
            Ok((low..=high).step_by(step as usize).map(|size| size.to_string()).collect())
        }
        _ => refuse!(
            "{} is not a range of up to {MOST_SETTINGS} sizes; write it as in 64..256:32",
            quoted(text)
        ),
    }
}
