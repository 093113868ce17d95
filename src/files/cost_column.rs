//! Finds the column of a table that holds the costs, and reads its cells in one unit.

use super::dialect::Row;
use super::headings::{END, START, has_word, is_cost_name, is_id_name, is_summary, unit_in};
use super::number::{Mark, is_missing};
use super::reading::Reading;
use super::table::Table;
use super::value::{Value, has_unit};
use crate::error::{Result, quoted, refuse};
use crate::scenario::units::CostUnit;

pub(super) struct CostColumn {
    pub column: usize,
    /// The column of start times, if `column` holds the ends.
    minus: Option<usize>,
    /// Whether each row has a unit in the next column.
    has_unit_cells: bool,
    pub mark: Mark,
    pub unit: CostUnit,
    /// Whether a number that has no unit of its own is known to be in `unit`.
    takes_numbers: bool,
}

fn whole_numbers(table: &Table, column: usize) -> Option<Vec<f64>> {
    let whole = |cell: &str| Mark::Point.read(cell).filter(|number| number.fract() == 0.0);
    let cells = table.sample(column).filter(|cell| !is_missing(cell) && !is_summary(cell));
    cells.map(whole).collect()
}

/// Whether a column goes up by 1 from row to row, under no heading that speaks of costs.
fn is_counter(table: &Table, column: usize) -> bool {
    let counts = |it: Vec<f64>| it.len() > 1 && it.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    table.width > 1
        && !is_cost_name(table.name(column))
        && whole_numbers(table, column).is_some_and(counts)
}

fn is_id(table: &Table, column: usize) -> bool {
    let name = table.name(column);
    let is_index = column == 0 && name.is_empty() && table.names.len() > 1;
    let is_named = unit_in(name).is_none() && (is_index || is_id_name(name));
    is_named && whole_numbers(table, column).is_some() || column == 0 && is_counter(table, column)
}

/// The only column that may hold costs. Ids, counters and dates never do.
fn only_candidate(table: &Table, taken: &[usize]) -> Result<usize> {
    let any = |column: usize, test: fn(&str) -> bool| table.sample(column).any(test);
    let is_date = |cell: &str| matches!(Value::read_any(cell), Some(Value::Time(_)));
    let numeric = table.numeric.iter().copied().filter(|it| !taken.contains(it));
    let (ids, mut others): (Vec<usize>, Vec<usize>) = numeric.partition(|&it| is_id(table, it));
    let named = |words| others.iter().find(|&&it| has_word(table.name(it), words)).copied();
    let labelled = named(END).zip(named(START)).map(|it| [it.0, it.1].map(|it| table.label(it)));
    let [end, start] = labelled.unwrap_or(["END", "START"].map(str::to_owned));
    others.retain(|&it| !any(it, is_date));
    // If one column is named like runtime_s, columns of durations are taken for time limits.
    let plain: Vec<usize> = others.iter().copied().filter(|&it| !any(it, has_unit)).collect();
    if matches!(plain[..], [only] if unit_in(table.name(only)).is_some()) {
        others = plain;
    }
    let labels = |columns: &[usize]| {
        columns.iter().take(30).map(|&it| table.label(it)).collect::<Vec<_>>().join(", ")
    };
    let fix = format!(
        "name the costs' column with `column`, or subtract two with `column = {end}` `minus = {start}`"
    );
    match (&others[..], &ids[..]) {
        (&[only], _) if is_counter(table, only) => {
            refuse!("the column {} counts up by 1, as ids do; {fix}", table.label(only))
        }
        (&[only], _)
            if [START, END, &["timestamp"]].iter().any(|it| has_word(table.name(only), it)) =>
        {
            refuse!("the column {} sounds like points in time; {fix}", table.label(only))
        }
        (&[only], _) => Ok(only),
        ([], []) => refuse!("no column holds mostly numbers; {fix}"),
        ([], ids) => {
            refuse!("only ids or counters are numbers, in the column {}; {fix}", labels(ids))
        }
        (several, _) => refuse!("several columns hold numbers: {}; {fix}", labels(several)),
    }
}

impl CostColumn {
    /// The columns that are `taken` are known to hold something else.
    pub fn find(
        table: &Table,
        how: &Reading,
        taken: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let column = match &how.column {
            Some(name) => table.column(name)?,
            None if how.minus.is_some() => {
                refuse!("`minus` needs the column of the ends; give `column`")
            }
            None => only_candidate(table, taken)?,
        };
        let minus = how.minus.as_deref().map(|name| table.column(name)).transpose()?;
        let (name, label) = (table.name(column), table.label(column));
        let is_unit = |cell: &&str| {
            CostUnit::named(cell).is_some() || cell.len() > 1 && has_unit(&format!("1 {cell}"))
        };
        let unit_cell = table.sample(column + 1).next().filter(is_unit).filter(|_| minus.is_none());
        let named = unit_in(name).map(|unit| (unit, name));
        let other = minus.and_then(|it| Some((unit_in(table.name(it))?, table.name(it))));
        if let Some((one, other)) = named.zip(other).filter(|it| it.0.0 != it.1.0) {
            refuse!(
                "{} and {} name different units; give both in one",
                quoted(one.1),
                quoted(other.1)
            );
        }
        let beside = unit_cell.and_then(|cell| Some((CostUnit::named(cell)?, cell)));
        let stated = how.stated_unit(named.or(other).or(beside))?;
        let mark = table.mark(&Vec::from_iter(minus.into_iter().chain([column])))?;
        let own = table.sample(column).find_map(|cell| Value::read(cell, mark)?.unit());
        let Some(unit) = stated.or(own).or(unit_cell.map(|_| CostUnit::SECONDS)) else {
            let (whose, otherwise) = match table.width {
                1 => ("the costs have".to_owned(), ""),
                _ => (
                    format!("the column {label} has"),
                    ". If the costs are in another, give `column`",
                ),
            };
            refuse!(
                "{whose} no unit; give `cost_unit = flop`, s, ms, us or ns, or name it in a header, as in \
                 runtime_s{otherwise}"
            );
        };
        if table.width > 1 + usize::from(unit_cell.is_some()) && how.column.is_none() {
            notes.push(format!("the costs are read from the column {label}"));
        }
        let is_short_clock =
            |cell: &&str| cell.matches(':').count() == 1 && !cell.contains(['.', '-']);
        if let Some(cell) = table.sample(column).find(is_short_clock) {
            notes.push(format!("times such as {} are read as minutes and seconds", quoted(cell)));
        }
        let has_unit_cells = unit_cell.is_some();
        Ok(Self { column, minus, has_unit_cells, mark, unit, takes_numbers: stated.is_some() })
    }

    #[inline]
    pub fn read(&self, row: &Row) -> Result<f64> {
        let cell = row.cell(self.column);
        if let Some(start) = self.minus {
            return self.difference(cell, row.cell(start));
        }
        match self.has_unit_cells.then(|| row.cell(self.column + 1)) {
            Some(unit) if CostUnit::named(unit) != Some(self.unit) => {
                self.cost(format!("{cell} {unit}").trim(), false)
            }
            _ => self.cost(cell, self.takes_numbers),
        }
    }

    #[inline]
    fn cost(&self, cell: &str, takes_numbers: bool) -> Result<f64> {
        Value::amount(cell, self.mark, "cost")?.cost_in(self.unit, takes_numbers)
    }

    fn difference(&self, end: &str, start: &str) -> Result<f64> {
        let value = |cell, what| Value::amount(cell, self.mark, what);
        let cost = |value: Value| value.cost_in(self.unit, self.takes_numbers);
        let difference = match (value(end, "end")?, value(start, "start")?) {
            (Value::Time(end), Value::Time(start)) => {
                cost(Value::Seconds(end.seconds_since(start)?))?
            }
            (later, earlier) => match (end.parse::<u64>(), start.parse::<u64>()) {
                // Nanoseconds since 1970 have more digits than a float.
                (Ok(end), Ok(start)) => {
                    cost(Value::Number((i128::from(end) - i128::from(start)) as f64))?
                }
                _ => cost(later)? - cost(earlier)?,
            },
        };
        if difference < 0.0 {
            refuse!(
                "the end {} is before the start {}; correct it, or swap `column` and `minus`",
                quoted(end),
                quoted(start)
            );
        }
        Ok(difference)
    }
}
