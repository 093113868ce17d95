//! Job logs: the Standard Workload Format, and the output of Slurm's `sacct`.

mod sacct;
mod sacct_rows;
mod swf;

use std::path::Path;

use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::files::number::Mark;
use crate::files::output::Output;
use crate::files::runs::Sheet;
use crate::files::value::{Time, Value};
use crate::jobs::what_if::{Plan, Standing};
use crate::jobs::workload::Log;

/// The format is told from the content. Jobs that were submitted before the time `from` are left
/// out. `notes` gets what the user should hear.
pub(crate) fn read(
    path: &Path,
    mark: Option<Mark>,
    from: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Log> {
    let bytes = input::bytes(path, input::DATA_BYTES)?;
    parse(&bytes, mark, from, notes).map_err(|error| error.at(input::name(path)))
}

pub(crate) fn parse(
    bytes: &[u8],
    mark: Option<Mark>,
    from: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Log> {
    let text = input::text(bytes)?;
    let (separator, with_bars) = (swf::separator(&text), sacct_rows::with_bars(&text));
    let mut log = match (separator, sacct_rows::table(&with_bars)) {
        (None, Some(table)) => sacct::parse(&table, mark, notes)?,
        (None, None) if sacct_rows::lacks_header(&text) => refuse!(
            "this looks like sacct output with no header, so its columns are unknown; export it \
             without -n or --noheader, as in `{}`",
            sacct::COMMAND
        ),
        _ => swf::parse(&text, separator, mark)?,
    };
    if let Some(from) = from {
        log.skip_before(time_in(&log, from).map_err(|error| error.at("--from"))?);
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
         makespan and lowers the utilisation; leave them out with --from {}",
        (jobs[early].submit_s - jobs[0].submit_s) / DAY_S,
        names.join(", "),
        if early > names.len() { " and more" } else { "" },
        spelt(log, jobs[early].submit_s)
    ))
}

/// Every job of each standing's first replication, as CSV.
pub(crate) fn write_schedules(
    out: Output,
    plan: &Plan,
    standings: &[Standing],
    done: impl Fn(),
) -> Result<()> {
    let mut stream = out.stream(None)?;
    let mut sheet = Sheet::new(
        "setting,policy,processors,load,job,width,submit_s,start_s,end_s,wait_s,run_s,estimate_s"
            .split(','),
    );
    for standing in standings {
        let schedule = plan.schedule(standing.case, standing.policy, 0)?;
        let policy = standing.policy.to_string();
        for (job, &start_s) in schedule.jobs.iter().zip(&schedule.starts_s) {
            sheet.numbers([standing.case as f64 + 1.0]);
            sheet.text(&policy);
            sheet.numbers([standing.processors.into(), standing.load]);
            sheet.text(&plan.source.name(job));
            sheet.numbers([job.width.into(), job.submit_s, start_s, start_s + job.run_s]);
            sheet.numbers([start_s - job.submit_s, job.run_s, job.estimate_s]);
            sheet.end_row();
            if job.record % 4096 == 0 {
                stream.write(sheet.take())?;
            }
        }
        stream.write(sheet.take())?;
        done();
    }
    stream.finish()?;
    out.commit()
}
