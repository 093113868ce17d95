//! The Standard Workload Format of the Parallel Workloads Archive: a job on each line, in 18 fields.

use std::collections::{HashMap, HashSet};

use crate::disk::input::line_at;
use crate::error::{Result, quoted, refuse};
use crate::files::dialect::{SAMPLE_LINES, Separator, lines};
use crate::files::number::{Mark, is_number};
use crate::files::value::Value;
use crate::jobs::job::MOST_PROCESSORS;
use crate::jobs::log::{Log, Record, Skip};

const FIELDS: usize = 18;
/// In field 11: a part that is continued, and a last part that completed or failed.
const PART_STATUSES: [f64; 3] = [2.0, 3.0, 4.0];

/// A spreadsheet may have put quotes around a comment, and bare separators on an empty line.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '"', '\u{a0}', '\u{feff}']);
    line.starts_with([';', '#'])
        || line.chars().all(|c| c.is_whitespace() || ",|\"\x1a".contains(c))
}

fn split<'a>(line: &'a str, separator: Separator, fields: &mut Vec<&'a str>) {
    fields.clear();
    match separator {
        Separator::Byte(byte) => {
            fields.extend(line.split(char::from(byte)).map(|it| it.trim().trim_matches('"')));
        }
        _ => fields
            .extend(line.split_ascii_whitespace().take_while(|it| !it.starts_with([';', '#']))),
    }
    while fields.pop_if(|field| field.is_empty()).is_some() {}
}

/// What separates the fields, if an early line is a record. The standard has blanks.
pub(super) fn separator(text: &str) -> Option<Separator> {
    let mut fields = Vec::new();
    lines(text).filter(|line| !is_comment(line)).take(SAMPLE_LINES).find_map(|line| {
        let others = b";|,".map(Separator::Byte);
        [Separator::Blanks].into_iter().chain(others).find(|&separator| {
            split(line, separator, &mut fields);
            fields.len() == FIELDS && fields[1..].iter().all(|field| is_number(field))
        })
    })
}

pub(super) fn parse<'a>(
    text: &'a str,
    separator: Option<Separator>,
    mark: Option<Mark>,
) -> Result<Log> {
    let (mut log, mut fields, mut in_header) = (Log::default(), Vec::new(), true);
    let (mut parts, mut whole_jobs) = (Vec::new(), Vec::new());
    for line in lines(text) {
        if is_comment(line) {
            log.processors = log.processors.or_else(|| stated_processors(line));
            continue;
        }
        split(line, separator.unwrap_or(Separator::Blanks), &mut fields);
        in_header = in_header && separator.is_some() && is_title(line, &fields);
        if !in_header {
            let add = |record: Record<'a>| {
                if PART_STATUSES.contains(&value(fields[10], mark).unwrap_or(-1.0)) {
                    parts.push(record);
                    return Ok(());
                }
                whole_jobs.push(record.name);
                log.add(record)
            };
            record(&fields, mark).and_then(add).map_err(|error| {
                let offset = line.as_ptr() as usize - text.as_ptr() as usize;
                error.at_line(line_at(text, offset))
            })?;
        }
    }
    add_parts(&mut log, parts, &whole_jobs).map(|()| log)
}

/// A job that was preempted has a line for each part. If it also has one for the whole, that counts.
fn add_parts(log: &mut Log, parts: Vec<Record>, whole_jobs: &[&str]) -> Result<()> {
    if parts.is_empty() {
        return Ok(());
    }
    let whole_jobs: HashSet<&str> = whole_jobs.iter().copied().collect();
    log.suspended = parts.iter().map(|part| part.name).collect::<HashSet<_>>().len();
    let (count, mut joined, mut places) = (parts.len(), Vec::<Record>::new(), HashMap::new());
    for part in parts.into_iter().filter(|part| !whole_jobs.contains(part.name)) {
        let place = *places.entry(part.name).or_insert(joined.len());
        match joined.get_mut(place) {
            Some(job) => {
                job.run_s = job.run_s.max(0.0) + part.run_s.max(0.0);
                job.span_s = job.run_s;
            }
            None => joined.push(part),
        }
    }
    log.skipped.add(Skip::Part, count - joined.len());
    joined.into_iter().try_for_each(|job| log.add(job))
}

/// A damaged record still has most of its numbers, and must not pass for a title.
fn is_title(line: &str, fields: &[&str]) -> bool {
    line.contains(char::is_alphabetic)
        && fields.iter().filter(|it| is_number(it)).count() < FIELDS / 2
}

fn stated_processors(comment: &str) -> Option<u32> {
    let value = comment.split_once("MaxProcs:")?.1.trim_matches([' ', '\t', ',', ';', '"']);
    value.parse().ok().filter(|count| (1..=MOST_PROCESSORS).contains(count))
}

fn record<'a>(fields: &[&'a str], mark: Option<Mark>) -> Result<Record<'a>> {
    if fields.len() < FIELDS || (fields.len() > FIELDS && !is_number(fields[FIELDS - 1])) {
        refuse!(
            "{} has {} fields, and a job in the Standard Workload Format has {FIELDS}; mend or remove \
             the line. For Slurm, give the output of `{}` with its header",
            quoted(&fields.join(" ")),
            fields.len(),
            super::sacct_rows::COMMAND
        );
    } else if fields.len() > FIELDS {
        refuse!(
            "there are {} fields, not {FIELDS}; put each job on a line of its own",
            fields.len()
        );
    }
    let field = |number: usize, what: &str| {
        value(fields[number - 1], mark)
            .map_err(|error| error.at(format_args!("field {number}, {what}")))
    };
    let (allocated, run_s) = (field(5, "the allocated processors")?, field(4, "the run time")?);
    Ok(Record {
        name: fields[0],
        submit_s: field(2, "the submit time")?,
        // The simulation does without it.
        wait_s: value(fields[2], mark).unwrap_or(-1.0),
        run_s,
        span_s: run_s,
        estimate_s: field(9, "the requested time")?,
        width: if allocated > 0.0 { allocated } else { field(8, "the requested processors")? },
    })
}

fn value(field: &str, mark: Option<Mark>) -> Result<f64> {
    if let Ok(whole) = field.parse::<i64>() {
        return Ok(whole as f64);
    }
    match Value::read_alone(field, mark)? {
        Some(Value::Number(value) | Value::Seconds(value)) => Ok(value),
        Some(Value::Time(time)) => Ok(time.seconds()),
        _ => refuse!("{} is not a number; correct it, or write -1 if it is unknown", quoted(field)),
    }
}
