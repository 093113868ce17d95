//! Job logs: the Standard Workload Format, and the output of Slurm's `sacct`.

mod sacct;
mod sacct_rows;
mod swf;

use std::path::Path;

use super::log::Log;
use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::files::number::Mark;
use crate::files::reading::parse_file;
use crate::files::value::{Time, Value};
use crate::observer::Observer;

/// How to read a [`Log`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LogOptions {
    /// Leaves out the jobs that were submitted before this date, or in SWF before this second.
    pub from: Option<String>,
    /// The decimal mark, where the file leaves it open.
    pub decimal: Option<Mark>,
}

impl Log {
    /// Reads the Standard Workload Format or the output of `sacct`, plain or gzipped. The format is
    /// told from the content, and the path `-` is standard input.
    pub fn read(
        path: impl AsRef<Path>,
        options: &LogOptions,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (path, mut notes) = (path.as_ref(), Vec::new());
        let read = |bytes: &[u8], notes: &mut _| parse(bytes, options, notes);
        let log = parse_file(path, input::DATA_BYTES, &mut notes, read)?;
        notes.iter().for_each(|note| observer.note(note));
        Ok(log)
    }
}

fn parse(bytes: &[u8], options: &LogOptions, notes: &mut Vec<String>) -> Result<Log> {
    let text = input::text(bytes)?;
    let (separator, with_bars) = (swf::separator(&text), sacct_rows::with_bars(&text));
    let mut log = match (separator, sacct_rows::table(&with_bars)) {
        (None, Some(table)) => sacct::parse(&table, options.decimal, notes)?,
        (None, None) if sacct_rows::lacks_header(&text) => refuse!(
            "this looks like sacct output with no header, so its columns are unknown; export it \
             without -n or --noheader, as in `{}`",
            sacct_rows::COMMAND
        ),
        _ => swf::parse(&text, separator, options.decimal)?,
    };
    if let Some(from) = &options.from {
        log.skip_before(time_in(&log, from).map_err(|error| error.of_setting("from"))?);
    }
    let log = log.finish()?;
    notes.extend(note_on_limits(&log).into_iter().chain(note_on_early_jobs(&log)));
    Ok(log)
}

/// A time that the user has typed, on the log's clock.
fn time_in(log: &Log, text: &str) -> Result<f64> {
    let midnight = || Value::read_any(&format!("{text}T00:00"));
    match (Value::read_any(text).or_else(midnight), log.has_offsets) {
        (Some(Value::Time(time)), Some(has_offsets)) if time.has_offset == has_offsets => {
            Ok(time.seconds())
        }
        (Some(Value::Number(seconds)), None | Some(true))
        | (Some(Value::Seconds(seconds)), None) => Ok(seconds),
        _ => refuse!(
            "{} is not a time on this log's clock; write it as in {}",
            quoted(text),
            spelt(log, log.jobs.first().map_or(0.0, |job| job.submit_s))
        ),
    }
}

fn spelt(log: &Log, time_s: f64) -> String {
    let time = log.has_offsets.and_then(|has_offsets| Time::from_seconds(time_s, has_offsets));
    time.map_or(time_s.to_string(), |time| time.to_string())
}

fn note_on_limits(log: &Log) -> Option<String> {
    (log.unknown_limits > 0).then(|| {
        format!(
            "{} of {} jobs have an unknown or unlimited time limit (Timelimit). EASY is assumed to know their run \
             times exactly, which flatters it",
            log.unknown_limits, log.names.len()
        )
    })
}

/// `sacct -S` admits every job that was pending or running then, however long before it came.
fn note_on_early_jobs(log: &Log) -> Option<String> {
    const DAY_S: f64 = 86_400.0;
    let (jobs, last_s) = (&log.jobs, log.jobs.last()?.submit_s);
    // A few jobs stretch the log by over a day, and by far more than so many arrivals take later on.
    let is_apart = |&early: &usize| {
        let (rest_s, later) = (last_s - jobs[early].submit_s, (jobs.len() - early) as f64);
        let gap_s = jobs[early].submit_s - jobs[early - 1].submit_s;
        let lead_s = jobs[early].submit_s - jobs[0].submit_s;
        later > 1.0 && gap_s > (20.0 * rest_s / later).max(DAY_S) && lead_s > 0.1 * rest_s
    };
    let early =
        (1..jobs.len().min(4 + jobs.len() / 50)).rfind(|it| 2 * it < jobs.len() && is_apart(it))?;
    let names: Vec<&str> =
        jobs[..early.min(5)].iter().map(|job| &*log.names[job.record as usize]).collect();
    Some(format!(
        "{early} job(s) were submitted up to {:.0} days before the rest ({}{}), which stretches the \
         makespan and lowers the utilisation; leave them out with `from = {}`",
        (jobs[early].submit_s - jobs[0].submit_s) / DAY_S,
        names.join(", "),
        if early > names.len() { " and more" } else { "" },
        spelt(log, jobs[early].submit_s)
    ))
}
