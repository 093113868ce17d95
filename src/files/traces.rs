//! Tables of what happens to each worker when: traces of availability, and failures.

use std::collections::HashMap;
use std::sync::Arc;

use super::headings::unit_in;
use super::number::Mark;
use super::table::Table;
use super::value::{Time, Value, number};
use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::scenario::units::CostUnit;
use crate::scenario::{Availability, failures, limits};

const TIME: &[&str] = &["time", "timestamp", "t", "seconds"];
const WORKER: &[&str] = &["worker", "thread", "core", "cpu", "rank", "host"];
const VALUE: &[&str] = &["value", "availability"];

/// The availability of workers 0, 1, … up to the highest that the trace names; `None` for those
/// that have no rows.
pub(super) fn parse(
    bytes: &[u8],
    mark: Option<Mark>,
    cycle_s: Option<f64>,
    notes: &mut Vec<String>,
) -> Result<Vec<Option<Arc<Availability>>>> {
    let text = input::text(bytes)?;
    let table = Table::parse(&text, mark, |_| false)?;
    let [time, worker, value] =
        [TIME, WORKER, VALUE].map(|names| column(&table, names, "time,worker,value"));
    let (time, worker, value) = (time?, worker?, value?);
    let unit_s = time_unit_s(&table.names[time]);
    let in_percent = table.names[value].contains('%')
        || words(&table.names[value]).any(|it| it == "percent" || it == "pct");
    let mark = table.mark(&[time, value])?;
    let mut stamps: HashMap<u32, Vec<(f64, f64)>> = HashMap::new();
    let mut first_date: Option<Time> = None;
    table.rows(|row| {
        let index = worker_number(row.cell(worker), mark)?;
        let time_s = match Value::amount(row.cell(time), mark, "time")? {
            Value::Time(date) if stamps.is_empty() || first_date.is_some() => {
                date.seconds_since(*first_date.get_or_insert(date))?
            }
            Value::Number(number) if first_date.is_none() => {
                limits::TIME.check("the time", number / unit_s.clone()?)?
            }
            Value::Seconds(seconds) if first_date.is_none() => {
                limits::TIME.check("the time", seconds)?
            }
            other => refuse!(
                "the time {other} is not of the first row's kind; write all as dates, or none"
            ),
        };
        let value = number(row.cell(value), mark, "value")? / if in_percent { 100.0 } else { 1.0 };
        let value = limits::AVAILABILITY.check("the value", value)?;
        stamps.entry(index).or_default().push((time_s, value));
        Ok(())
    })?;
    let earliest_s = stamps.values().flatten().map(|stamp| stamp.0).fold(f64::INFINITY, f64::min);
    if first_date.is_some() {
        notes.push("the times are dates, so the loop is taken to start at the earliest".to_owned());
        stamps.values_mut().flatten().for_each(|stamp| stamp.0 -= earliest_s);
    } else if earliest_s > 1e8 {
        refuse!(
            "the times start at {earliest_s} s, like clock times; count them from the loop's start"
        );
    }
    if !stamps.is_empty() && !stamps.contains_key(&0) {
        let note = "workers count from 0, and worker 0 has no rows, so it is fully available";
        notes.push(note.to_owned());
    }
    let workers = stamps.keys().max().map_or(0, |highest| highest + 1);
    let availability = |index: u32| {
        let mut stamps = stamps.remove(&index)?;
        stamps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let trace = Availability::repeating(&stamps, cycle_s).map(Arc::new);
        Some(trace.map_err(|error| error.at(format_args!("worker {index}"))))
    };
    (0..workers).map(availability).map(Option::transpose).collect()
}

/// When each of so many workers fails, from a table of workers and times.
pub(super) fn failure_times_s(bytes: &[u8], mark: Option<Mark>, workers: u32) -> Result<Vec<f64>> {
    let text = input::text(bytes)?;
    let table = Table::parse(&text, mark, |_| false)?;
    let [worker, time] = [WORKER, TIME].map(|names| column(&table, names, "worker,time"));
    let (worker, time) = (worker?, time?);
    let (unit_s, mark) = (time_unit_s(&table.names[time]), table.mark(&[time])?);
    let mut times_s = vec![f64::INFINITY; workers as usize];
    table.rows(|row| {
        let time_s = match Value::amount(row.cell(time), mark, "time")? {
            Value::Number(number) => number / unit_s.clone()?,
            Value::Seconds(seconds) => seconds,
            other => refuse!("the time {other} is not counted from the loop's start; give seconds"),
        };
        failures::add(&mut times_s, worker_number(row.cell(worker), mark)?, time_s)
    })?;
    match times_s.iter().copied().fold(f64::INFINITY, f64::min) {
        first_s @ 1e9..=f64::MAX => refuse!(
            "the times start at {first_s} s, like clock times; count them from the loop's start"
        ),
        _ => Ok(times_s),
    }
}

fn worker_number(cell: &str, mark: Mark) -> Result<u32> {
    let index = number(cell, mark, "worker")?;
    if index.fract() != 0.0 || index >= f64::from(limits::MAX_WORKERS) {
        refuse!("the worker {} is not a worker's number, counted from 0", quoted(cell));
    }
    Ok(index as u32)
}

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The one column whose name starts with one of these words. `header` is the usual one.
fn column(table: &Table, names: &[&str], header: &str) -> Result<usize> {
    let starts = |&column: &usize| {
        words(&table.names[column]).next().is_some_and(|it| names.contains(&it.as_str()))
    };
    let found: Vec<usize> = (0..table.names.len()).filter(starts).collect();
    let exact = found.iter().filter(|&&column| table.names[column].eq_ignore_ascii_case(names[0]));
    match (&found[..], &exact.collect::<Vec<_>>()[..]) {
        ([column], _) | (_, &[column]) => Ok(*column),
        ([], _) => {
            refuse!("no column is named {}; the table needs the header {header}", names[0])
        }
        _ => refuse!("several columns could be the {}; keep one", names[0]),
    }
}

/// How many of the column's unit make a second. Like every bare time, a plain `time` is in seconds.
fn time_unit_s(name: &str) -> Result<f64> {
    match unit_in(name) {
        Some(unit @ CostUnit::Time { .. }) => Ok((1.0 / unit.flop(1.0)).round()),
        _ if words(name).count() == 1 => Ok(1.0),
        _ => refuse!(
            "the unit of the column {} is unclear; name it time_s, time_ms, time_us or time_ns",
            quoted(name)
        ),
    }
}
