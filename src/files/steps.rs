//! Measured costs of a time-stepping application: a table with a row for each task of each loop in
//! each step.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use super::cost_column::CostColumn;
use super::costs::note_on_lost_cost;
use super::headings::is_named;
use super::number::Mark;
use super::reading::Reading;
use super::table::Table;
use super::value;
use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::scenario::costs::Costs;
use crate::scenario::limits;
use crate::scenario::units::CostUnit;

const STEP: &[&str] = &["step", "timestep"];
const LOOP: &[&str] = &["loop"];
const TASK: &[&str] = &["task"];
const MOST_LOOPS: usize = 1024;

/// A loop's name, and its costs in each step.
type Measured = (String, Vec<Costs>);

/// One loop in one step.
#[derive(Default)]
struct Block {
    /// Where its first row starts in the text.
    offset: usize,
    costs: Vec<f64>,
    /// Each cost's task, if the table numbers them.
    tasks: Vec<u64>,
}

pub(crate) fn read(path: &Path, how: &Reading, notes: &mut Vec<String>) -> Result<Vec<Measured>> {
    let bytes = input::bytes(path, input::DATA_BYTES)?;
    parse(&bytes, how, notes).map_err(input::at_fault(path))
}

/// The one column with one of these names.
fn named(table: &Table, names: &[&str]) -> Result<Option<usize>> {
    let matches = |&column: &usize| is_named(table.name(column), names);
    match (0..table.names.len()).filter(matches).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [column] => Ok(Some(column)),
        _ => refuse!("several columns could be the {}; keep one", names[0]),
    }
}

fn whole_number(cell: &str, mark: Mark, what: &str) -> Result<u64> {
    match value::number(cell, mark, what)? {
        number if number.fract() == 0.0 && number < 1e15 => Ok(number as u64),
        _ => refuse!(
            "the {what} {} is not a whole number; number them 0, 1, 2 and so on",
            quoted(cell)
        ),
    }
}

pub(super) fn parse(bytes: &[u8], how: &Reading, notes: &mut Vec<String>) -> Result<Vec<Measured>> {
    let text = input::text(bytes)?;
    let table = Table::parse(&text, how.mark, |_| false)?;
    let Some(step) = named(&table, STEP)? else {
        refuse!("no column is named step; the table needs a header such as step,loop,task,time_s");
    };
    let (part, task) = (named(&table, LOOP)?, named(&table, TASK)?);
    let taken: Vec<usize> = [Some(step), part, task].into_iter().flatten().collect();
    let costs = CostColumn::find(&table, how, &taken, notes)?;
    let (mark, unit) = (costs.mark, costs.unit);

    // Loops run in the order in which they first appear.
    let (mut places, mut loops) = (HashMap::new(), Vec::<(String, BTreeMap<u64, Block>)>::new());
    let start = table.stretches()[0].start;
    table.rows(|row| {
        let name = part.map_or("1", |column| row.cell(column));
        if name.is_empty() {
            refuse!("the loop is empty; fill it in, or remove the row");
        }
        let place = places.get(name).copied().unwrap_or(loops.len());
        if place == MOST_LOOPS {
            refuse!(PastLimit:
                "there are more than {MOST_LOOPS} loops, which is the limit; check the loop column"
            );
        } else if place == loops.len() {
            places.insert(name.to_owned(), place);
            loops.push((name.to_owned(), BTreeMap::new()));
        }
        let block = loops[place].1.entry(whole_number(row.cell(step), mark, "step")?);
        let block =
            block.or_insert_with(|| Block { offset: start + row.offset, ..Block::default() });
        block.costs.push(costs.read(row)?);
        block.tasks.extend(task.map(|it| whole_number(row.cell(it), mark, "task")).transpose()?);
        Ok(())
    })?;

    let mut steps: Vec<u64> = loops.iter().flat_map(|it| it.1.keys().copied()).collect();
    steps.sort_unstable();
    steps.dedup();
    if let Some(pair) = steps.windows(2).find(|pair| pair[1] > pair[0] + 1) {
        notes.push(format!(
            "the measured steps jump from {} to {}; they run one after another",
            pair[0], pair[1]
        ));
    }
    let loops =
        loops.into_iter().map(|(name, blocks)| assemble(&table, name, blocks, &steps, unit));
    let loops: Vec<Measured> = loops.collect::<Result<_>>()?;
    notes.extend(loops.iter().flat_map(|it| &it.1).find_map(note_on_lost_cost));
    // Rows that were lost would look the same.
    notes.extend(loops.iter().find_map(|(name, all)| {
        let first = all[0].tasks();
        let (step, other) = steps.iter().zip(all.iter().map(Costs::tasks)).find(|it| it.1 != first)?;
        let (name, start) = (quoted(name), steps[0]);
        Some(format!("the length of loop {name} changes: {first} tasks in step {start}, and {other} in step {step}"))
    }));
    Ok(loops)
}

/// A loop must run in all the steps, but its length may change.
fn assemble(
    table: &Table,
    name: String,
    mut blocks: BTreeMap<u64, Block>,
    steps: &[u64],
    unit: CostUnit,
) -> Result<Measured> {
    let mut all: Vec<Costs> = Vec::new();
    for step in steps {
        let what = format!("loop {} in step {step}", quoted(&name));
        let Some(Block { offset, mut costs, tasks }) = blocks.remove(step) else {
            refuse!("the costs are ragged: {what} has no rows; give every loop in every step");
        };
        limits::tasks(costs.len() as u64)?;
        let fault = |why: String| Err(table.fault(offset, why));
        if costs.iter().all(|&cost| cost == 0.0) {
            return fault(format!("all costs of {what} are zero; one must be above 0"));
        }
        if !tasks.is_empty() {
            let mut numbered: Vec<(u64, f64)> = tasks.into_iter().zip(costs).collect();
            numbered.sort_by_key(|it| it.0);
            if let Some(pair) = numbered.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return fault(format!("{what} has task {} twice; keep one", pair[0].0));
            }
            costs = numbered.into_iter().map(|it| it.1).collect();
        }
        all.push(Costs::Measured { values: Arc::new(costs), unit });
    }
    Ok((name, all))
}
