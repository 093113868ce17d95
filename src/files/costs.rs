//! Measured task costs, from a list, a column of a table, or a structured file.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::cost_column::CostColumn;
use super::headings::{CALL, TASK, is_named, is_summary, unit_in};
use super::reading::{Reading, Recording, parse_file};
use super::table::Table;
use super::value::Value;
use super::{arrays, ninja};
use crate::disk::input;
use crate::error::{Result, refuse};
use crate::scenario::costs::Costs;
use crate::scenario::limits;
use crate::scenario::units::{self, CostUnit};

/// Several files are recordings of one loop, and each task gets its least cost.
pub(super) fn read(paths: &[PathBuf], how: &Reading, notes: &mut Vec<String>) -> Result<Costs> {
    let mut least: Option<Recording> = None;
    for path in paths {
        least = Some(parse_file(path, input::DATA_BYTES, notes, |bytes, notes| {
            let next = parse(bytes, how, notes)?;
            if let Some(least) = least.take() { lesser(least, next) } else { Ok(next) }
        })?);
    }
    if paths.len() > 1 {
        notes.push(format!("each task has its least cost of the {} recordings", paths.len()));
    }
    let costs = in_order(least.expect("a description names at least one file"), how);
    let lost = note_on_lost_cost(&costs);
    notes.extend(lost.map(|note| format!("{}: {note}", input::name(&paths[0]))));
    Ok(costs)
}

/// Costs that a program holds in memory.
pub(super) fn of_numbers(
    values: Vec<f64>,
    how: &Reading,
    notes: &mut Vec<String>,
) -> Result<Costs> {
    let costs = in_order(schedulable(Recording::of_numbers(values, how.unit)?)?, how);
    notes.extend(note_on_lost_cost(&costs));
    Ok(costs)
}

fn in_order(Recording { values, unit }: Recording, how: &Reading) -> Costs {
    let costs = Costs::Measured { values: Arc::new(values), unit };
    how.longest_first.then(|| costs.longest_first()).flatten().unwrap_or(costs)
}

/// Gives each task the lesser of its costs in two recordings.
fn lesser(mut first: Recording, other: Recording) -> Result<Recording> {
    let (tasks, others) = (first.values.len(), other.values.len());
    let exponent = match (first.unit, other.unit) {
        _ if tasks != others => refuse!(
            "it has {others} tasks, and the first file {tasks}; several cost files must be \
             recordings of one loop"
        ),
        (CostUnit::Time { exponent: ours }, CostUnit::Time { exponent }) => exponent - ours,
        (ours, theirs) if ours == theirs => 0,
        _ => refuse!("one file has times and another flop; give recordings of one kind"),
    };
    for (cost, other) in first.values.iter_mut().zip(other.values) {
        *cost = cost.min(units::shifted(other, exponent));
    }
    Ok(first)
}

/// A chunk's work is a difference of running sums, in which a tiny cost after a huge one is lost.
pub(super) fn note_on_lost_cost(costs: &Costs) -> Option<String> {
    let (Costs::Measured { values, .. }, mut sum) = (costs, 0.0) else { return None };
    let task = values.iter().position(|&cost| {
        let before: f64 = sum;
        sum += cost;
        (sum - before - cost).abs() > 0.01 * cost
    })?;
    Some(format!(
        "the cost of task {task}, counted from 0, is lost in the running sum of the far larger costs \
         before it, so results that hang on such a task are wrong"
    ))
}

fn parse(bytes: &[u8], how: &Reading, notes: &mut Vec<String>) -> Result<Recording> {
    if bytes.starts_with(arrays::NPY_MAGIC) {
        return schedulable(Recording::of_numbers(arrays::from_npy(bytes)?, how.unit)?);
    }
    schedulable(match input::text(bytes)? {
        text if arrays::is_json(&text) => arrays::from_json(&text, how)?,
        _ if how.task_kind.is_some() => {
            refuse!("`task_kind` applies to WfFormat, and this is a table; drop it")
        }
        text if ninja::is_log(&text) && how.column.is_none() && how.minus.is_none() => {
            let unit = Some((CostUnit::Time { exponent: -3 }, "a Ninja log, in ms,"));
            Recording::of_numbers(ninja::times_ms(&text)?, how.stated_unit(unit)?)?
        }
        text => from_table(&text, how, notes)?,
    })
}

fn schedulable(costs: Recording) -> Result<Recording> {
    limits::tasks(costs.values.len() as u64)?;
    if costs.values.iter().all(|&value| value == 0.0) {
        refuse!("all costs are zero, so there is nothing to schedule; one must be above 0");
    }
    Ok(costs)
}

/// What one thread has read from a range of a table's rows.
#[derive(Default)]
struct Stretch {
    costs: Vec<f64>,
    /// How many of its last rows are totals or means.
    summaries: usize,
    /// The values in the column of steps, and how often the first task's number comes.
    steps: HashSet<String>,
    first_tasks: usize,
}

impl Stretch {
    fn append(&mut self, next: Self) {
        let is_all_summaries = next.summaries == next.costs.len();
        self.summaries = next.summaries + if is_all_summaries { self.summaries } else { 0 };
        self.costs.extend(next.costs);
        self.steps.extend(next.steps);
        self.first_tasks += next.first_tasks;
    }
}

fn from_table(text: &str, how: &Reading, notes: &mut Vec<String>) -> Result<Recording> {
    let asked = |name: &str| how.column.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(name));
    let table = Table::parse(text, how.mark, |name| asked(name) || unit_in(name).is_some())?;
    if how.column.is_none() && how.minus.is_none() && table.is_one_line() {
        let mark = table.mark(&table.numeric)?;
        let cells = table.numeric.iter().flat_map(|&column| table.sample(column));
        let values = cells.map(|cell| Value::amount(cell, mark, "cost")).collect::<Result<_>>();
        return Recording::of_values(values.map_err(|error| error.at_line(1))?, how.unit);
    }
    let costs = CostColumn::find(&table, how, &[], notes)?;
    let named = |names| (0..table.names.len()).find(|&it| is_named(table.name(it), names));
    let (step, task) = (named(CALL), named(TASK).filter(|it| table.numeric.contains(it)));
    let task = task.map(|it| (it, table.sample(it).next()));
    let read = |rows: &Range<usize>| {
        let mut own = Stretch::default();
        table.rows_in(rows.clone(), |row| {
            if costs.column > 0 && is_summary(row.cell(0)) {
                own.summaries += 1;
                // A closing row may lack its unit or its start.
                own.costs.push(costs.read(row).unwrap_or(f64::NAN));
                return Ok(());
            }
            own.summaries = 0;
            own.costs.push(costs.read(row)?);
            let new_step = step.map(|it| row.cell(it)).filter(|&it| !own.steps.contains(it));
            own.steps.extend(new_step.map(str::to_owned));
            own.first_tasks += usize::from(task.is_some_and(|it| Some(row.cell(it.0)) == it.1));
            Ok(())
        })?;
        Ok(own)
    };
    let mut all = Stretch::default();
    for stretches in table.stretches().chunks(32) {
        for stretch in stretches.par_iter().map(read).collect::<Vec<Result<Stretch>>>() {
            all.append(stretch?);
        }
    }
    let Stretch { costs: mut values, summaries, steps, first_tasks } = all;
    if (1..values.len()).contains(&summaries) {
        values.truncate(values.len() - summaries);
        notes.push(format!(
            "the last {summaries} row(s) of the costs are totals or means, and are left out"
        ));
    }
    if let Some(task) = values.iter().position(|cost| cost.is_nan()) {
        refuse!(
            "row {} of the data is a total or a mean with no readable cost; remove it",
            task + 1
        );
    }
    let rows = values.len();
    if let Some(calls) = [steps.len(), first_tasks].into_iter().find(|it| (2..rows).contains(it)) {
        notes.push(format!(
            "this looks like {calls} calls of a loop of {} tasks, and is taken as one loop of {rows}. \
             `loopcast adapt --step-costs FILE` takes a table of steps; or keep one step's rows",
            rows.div_ceil(calls)
        ));
    }
    let first_cells: Vec<&str> = table.sample(costs.column).take(2).collect();
    if table.names.is_empty()
        && table.width == 1
        && matches!(first_cells[..], ["0", next] if next != "0")
    {
        notes.push(
            "the first line, 0, is taken for a cost, but may be the header that pandas writes; if so, \
             remove it, or save with header=False"
                .to_owned(),
        );
    }
    Ok(Recording { values, unit: costs.unit })
}
