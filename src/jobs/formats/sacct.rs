//! The output of Slurm's `sacct`, whose first line names its columns.

use std::collections::BTreeSet;

use super::sacct_rows::{self, COMMAND};
use crate::error::{Result, quoted, refuse};
use crate::files::number::Mark;
use crate::files::table::Table;
use crate::files::value::{Time, Value};
use crate::jobs::log::{Log, Record, Skip};

/// Slurm's clocks and counters may disagree by so much.
const SLACK_S: f64 = 2.0;

struct Columns {
    id: usize,
    submit: usize,
    width: usize,
    width_name: String,
    start: Option<usize>,
    end: Option<usize>,
    elapsed: Option<usize>,
    elapsed_s: Option<usize>,
    /// `TimelimitRaw` is in minutes, as a bare duration is.
    limit: Option<usize>,
    suspended: Option<usize>,
    partition: Option<usize>,
}

impl Columns {
    fn of(table: &Table) -> Result<Self> {
        let find = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| table.names.iter().position(|it| it.eq_ignore_ascii_case(name)))
        };
        let (id, submit) = (find(&["JobID", "JobIDRaw"]), find(&["Submit", "Eligible"]));
        let (width, limit) = (
            find(&["NCPUS", "AllocCPUS", "NNodes", "AllocNodes"]),
            find(&["Timelimit", "TimelimitRaw"]),
        );
        let (start, end) = (find(&["Start"]), find(&["End"]));
        let (elapsed, elapsed_s) = (find(&["Elapsed"]), find(&["ElapsedRaw"]));
        let run = elapsed.or(elapsed_s).or(start.and(end));
        if let (Some(id), Some(submit), Some(width), Some(_)) = (id, submit, width, run) {
            let width_name = table.names[width].clone();
            return Ok(Self {
                id,
                submit,
                width,
                width_name,
                start,
                end,
                elapsed,
                elapsed_s,
                limit,
                suspended: find(&["Suspended"]),
                partition: find(&["Partition"]),
            });
        }
        let needed = [(id, "JobID"), (submit, "Submit"), (run, "Elapsed"), (width, "NCPUS")];
        let missing: Vec<&str> = needed.iter().filter(|it| it.0.is_none()).map(|it| it.1).collect();
        refuse!("this sacct output lacks {}; export it with `{COMMAND}`", missing.join(", "))
    }

    fn needed(&self) -> Vec<usize> {
        let optional = [self.start, self.end, self.elapsed, self.elapsed_s, self.limit];
        optional.into_iter().flatten().chain([self.id, self.submit, self.width]).collect()
    }
}

struct Reader {
    columns: Columns,
    mark: Option<Mark>,
    log: Log,
    /// All times must be on the same kind of clock as this.
    first_time: Option<Time>,
    /// The first job whose times show that the local clock was changed.
    clock_change: Option<String>,
}

impl Reader {
    fn add(&mut self, cells: &[&str]) -> Result<()> {
        let cell = |column: usize| cells.get(column).copied().unwrap_or("");
        let Columns { id, submit, width, start, end, elapsed, elapsed_s, limit, suspended, .. } =
            self.columns;
        let (name, mark) = (cell(id), self.mark);
        if name.contains('.') {
            self.log.skipped.add(Skip::Step, 1);
            return Ok(());
        }
        let mut times_s = [None; 2];
        for (time_s, (column, reason)) in
            times_s.iter_mut().zip([(start, Skip::NotStarted), (end, Skip::NotEnded)])
        {
            let Some(column) = column else { continue };
            *time_s = self.time_s(cell(column))?;
            if time_s.is_none() {
                self.log.skipped.add(reason, 1);
                return Ok(());
            }
        }
        let span_s = times_s[0].zip(times_s[1]).map(|(start_s, end_s)| end_s - start_s);
        let duration = |column: Option<usize>, number_s| {
            column.map_or(Ok(None), |column| duration_s(cell(column), number_s, mark))
        };
        let run_s = match elapsed.or(elapsed_s) {
            Some(_) => duration(elapsed, 60.0)?.or(duration(elapsed_s, 1.0)?),
            None => span_s,
        };
        let (run_s, suspended_s) =
            (run_s.unwrap_or(0.0), duration(suspended, 60.0)?.unwrap_or(0.0));
        let submit_s = self.time_s(cell(submit))?.unwrap_or(-1.0);
        let wait_s = times_s[0].map_or(-1.0, |start_s| start_s - submit_s);
        let unexplained_s = span_s.map_or(0.0, |span_s| span_s - run_s - suspended_s);
        let is_local = self.first_time.is_some_and(|it| !it.has_offset);
        let clock_changed = is_local
            && ((unexplained_s.abs() - 3600.0).abs() <= SLACK_S
                || times_s[0].is_some() && wait_s < 0.0);
        if clock_changed {
            self.clock_change.get_or_insert_with(|| name.to_owned());
        }
        let was_suspended = suspended_s > 0.0 || unexplained_s > SLACK_S && !clock_changed;
        self.log.suspended += usize::from(was_suspended && run_s > 0.0);
        let processors = match Value::read_alone(cell(width), mark)? {
            Some(Value::Number(number)) if number.fract() == 0.0 => number,
            _ => refuse!(
                "{} is {}, not a whole number; correct it, or export again with --noconvert",
                self.columns.width_name,
                quoted(cell(width))
            ),
        };
        self.log.add(Record {
            name,
            submit_s,
            wait_s,
            run_s,
            span_s: span_s.filter(|&it| it > 0.0).unwrap_or(run_s + suspended_s),
            estimate_s: duration(limit, 60.0)?.unwrap_or(0.0),
            width: processors,
        })
    }

    /// Seconds since 1970.
    fn time_s(&mut self, cell: &str) -> Result<Option<f64>> {
        let time = match Value::read_alone(cell, self.mark)? {
            _ if is_word(cell) => return Ok(None),
            Some(Value::Time(time)) => Some(time),
            Some(Value::Number(epoch_s @ 1e8..)) => Time::from_seconds(epoch_s, true),
            _ => None,
        };
        let Some(time) = time else {
            refuse!(
                "{} is not a time such as 2024-02-28T22:00:00; export again with \
                 SLURM_TIME_FORMAT=%s, and let no spreadsheet rewrite the dates",
                quoted(cell)
            );
        };
        time.seconds_since(*self.first_time.get_or_insert(time))?;
        Ok(Some(time.seconds()))
    }
}

pub(super) fn parse(table: &Table, mark: Option<Mark>, notes: &mut Vec<String>) -> Result<Log> {
    let columns = Columns::of(table)?;
    if columns.width_name.to_lowercase().ends_with("nodes") {
        notes.push("there is no NCPUS column, so a processor here is a whole node".to_owned());
    }
    if table.names[columns.submit].eq_ignore_ascii_case("Eligible") {
        notes
            .push("there is no Submit column, so jobs arrive when they become eligible".to_owned());
    }
    if columns.end.is_none() {
        notes.push("there is no End column, so jobs that still run count as ended".to_owned());
    }
    let (needed, partition) = (columns.needed(), columns.partition);
    let (id, least_cells) =
        (columns.id, (table.names.len() - 1).max(columns.width.max(columns.submit) + 1));
    let mut reader =
        Reader { columns, mark, log: Log::default(), first_time: None, clock_change: None };
    let mut partitions = BTreeSet::new();
    sacct_rows::rows(table, &needed, |cells| {
        if cells[0].starts_with('#') && id == 0 || cells.get(id) == Some(&table.name(id)) {
            return Ok(());
        } else if cells.len() < least_cells {
            refuse!(
                "this row has {} of {} cells; mend or remove it",
                cells.len(),
                table.names.len()
            );
        }
        let kept = reader.log.jobs.len();
        reader.add(cells)?;
        let name = partition.filter(|_| reader.log.jobs.len() > kept).and_then(|it| cells.get(it));
        partitions.extend(name.filter(|&&it| !partitions.contains(it)).map(|&it| it.to_owned()));
        Ok(())
    })?;
    notes.extend(reader.clock_change.map(|job| {
        format!(
            "the times are local, and those of job {job} suggest that the clock was changed, which \
             puts waits and arrivals an hour off. Export with SLURM_TIME_FORMAT=%s, and with -D, without \
             which sacct hides requeued runs"
        )
    }));
    if partitions.len() > 1 {
        notes.push(format!(
            "the jobs of {} partitions are simulated as one pool; to size one, export it with sacct -r NAME",
            partitions.len()
        ));
    }
    reader.log.has_offsets = reader.first_time.map(|time| time.has_offset);
    Ok(reader.log)
}

/// Words such as `None`, `Unknown` and `UNLIMITED` stand where there is no value.
fn is_word(cell: &str) -> bool {
    !cell.contains(|c: char| c.is_ascii_digit())
}

/// `number_s` is the unit of a plain number. Slurm also has days and hours, as in 2-12.
fn duration_s(cell: &str, number_s: f64, mark: Option<Mark>) -> Result<Option<f64>> {
    let with_minutes = || cell.contains('-').then(|| Value::read_any(&format!("{cell}:00")))?;
    match Value::read_alone(cell, mark)?.or_else(with_minutes) {
        _ if is_word(cell) => Ok(None),
        Some(Value::Seconds(seconds)) => Ok(Some(seconds)),
        Some(Value::Number(number @ 0.0..)) => Ok(Some(number * number_s)),
        _ => refuse!(
            "{} is not a duration such as 04:00, 1:30:00 or 2-12:00:00; correct it",
            quoted(cell)
        ),
    }
}
