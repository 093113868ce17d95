//! Tables of runs: designs, measurements and datasets, read by the names of their columns.

mod columnar;
mod sheet;

use std::fmt;
use std::path::Path;

pub(crate) use self::sheet::Sheet;
use super::headings::is_summary;
pub(crate) use super::number::Mark;
use super::number::{is_missing, is_number};
use super::table::Table;
use super::value::Value;
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};

const MOST_RUNS: usize = 200_000;
/// How many names or values a message lists.
const LISTED: usize = 60;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Cell {
    Number(f64),
    Text(String),
}

impl Cell {
    pub fn new(text: &str, mark: Mark) -> Self {
        match Value::read(text, mark) {
            Some(Value::Number(number)) => Self::Number(number),
            // A quantity is later parsed from this text, so it gets a decimal point and no groups of digits.
            Some(value) if Value::read(text, Mark::Point) != Some(value) || text.contains(',') => {
                Self::Text(value.to_string())
            }
            _ => Self::Text(text.to_owned()),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
    }

    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Text(text) if is_missing(text))
    }

    /// Whether this is the value that the user has typed, in any letter case.
    pub fn is(&self, typed: &str) -> bool {
        match self {
            Self::Number(number) => typed.parse() == Ok(*number),
            Self::Text(text) => same_name(text, typed),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) if *number == 0.0 => f.write_str("0"),
            Self::Number(number) if !(1e-5..1e16).contains(&number.abs()) => {
                write!(f, "{number:e}")
            }
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// In a table, `5m` may be metres, `3d` dimensions and `9w` watts.
pub(crate) fn is_doubtful_time(text: &str) -> bool {
    text.trim().strip_suffix(['m', 'd', 'w']).is_some_and(|number| is_number(number.trim()))
}

pub(crate) fn same_name(one: &str, other: &str) -> bool {
    one.trim()
        .chars()
        .flat_map(char::to_lowercase)
        .eq(other.trim().chars().flat_map(char::to_lowercase))
}

/// Where a run stands in its file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Line(usize),
    Row(usize),
}

impl Place {
    /// Puts the place before an error.
    pub fn locate(self, error: Error) -> Error {
        if let Self::Line(line) = self { error.at_line(line) } else { error.at(self) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Run {
    pub place: Place,
    pub cells: Vec<Cell>,
}

/// What to read of a table.
pub(crate) struct Query<'a> {
    /// The columns that must be there. They come first in the result, in this order.
    pub required: &'a [&'a str],
    /// Whether a column of this name is read too, if it is there.
    pub optional: &'a dyn Fn(&str) -> bool,
    /// Whether the remaining columns are read as well.
    pub rest: bool,
    /// A row is kept if it has one of the values given for each of these columns.
    pub keep: &'a [(String, String)],
    pub mark: Option<Mark>,
}

#[derive(Debug, Default)]
pub(crate) struct Runs {
    pub names: Vec<String>,
    pub runs: Vec<Run>,
    pub notes: Vec<String>,
    /// Some of the values that were turned down, for the message if nothing is left.
    passed_over: Vec<String>,
}

impl Query<'_> {
    fn named(&self) -> impl Iterator<Item = &str> {
        self.required.iter().copied().chain(self.keep.iter().map(|it| it.0.as_str()))
    }

    /// The places of the wanted columns among a file's.
    fn columns(&self, names: &[String]) -> Result<Vec<usize>> {
        let find = |wanted: &str| {
            let all = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
                (0..names.len()).filter(|&at| same(&names[at])).collect()
            };
            match (&all(&|it| it == wanted)[..], &all(&|it| same_name(it, wanted))[..]) {
                ([column], _) | (_, [column]) => Ok(*column),
                (_, []) => Err(missing(wanted, names)),
                _ => refuse!("several columns are named {}; rename all but one", quoted(wanted)),
            }
        };
        let mut columns: Vec<usize> = self.named().map(find).collect::<Result<_>>()?;
        let wanted =
            |&at: &usize| (self.rest || (self.optional)(&names[at])) && !columns.contains(&at);
        let further: Vec<usize> = (0..names.len()).filter(wanted).collect();
        columns.extend(further);
        Ok(columns)
    }
}

/// Names the columns that are like the wanted one, as `overhead_s` is like `overhead`, or else all.
fn missing(wanted: &str, names: &[String]) -> Error {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let alike: Vec<&String> =
        names.iter().filter(|name| letters(name).contains(&letters(wanted))).collect();
    let (words, listed) = match alike.len() {
        1..=3 => ("the nearest", alike),
        _ => ("the columns", names.iter().collect()),
    };
    let listed: Vec<String> = listed.iter().take(LISTED).map(|name| quoted(name)).collect();
    Error::input(format!("there is no column {}; {words}: {}", quoted(wanted), listed.join(", ")))
}

impl Runs {
    pub fn of_numbers<const N: usize>(
        names: [&str; N],
        rows: impl Iterator<Item = [f64; N]>,
    ) -> Self {
        let run = |(row, number): ([f64; N], usize)| Run {
            place: Place::Row(number),
            cells: row.map(Cell::Number).into(),
        };
        Self {
            names: names.map(str::to_owned).into(),
            runs: rows.zip(1..).map(run).collect(),
            ..Self::default()
        }
    }

    /// The place and the name of each column that holds anything.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        let columns = self.names.iter().map(String::as_str).enumerate();
        columns.filter(|&(column, _)| self.runs.iter().any(|run| !run.cells[column].is_empty()))
    }

    /// Reads delimited text, a Parquet file, or a folder of those.
    pub fn read(path: &Path, query: &Query) -> Result<Self> {
        let runs = if path.is_dir() || path.extension().is_some_and(|it| it == "parquet") {
            columnar::read(path, query)?
        } else {
            let bytes = input::bytes(path, input::DATA_BYTES)?;
            Self::parse(&bytes, query).map_err(input::at_fault(path))?
        };
        let fault = match (runs.runs.len(), runs.passed_over.len()) {
            (0, 0) => "there are no runs in it; add a row for each".to_owned(),
            (0, _) => format!("`where` keeps no row; there are {}", runs.passed_over.join(", ")),
            _ => return Ok(runs),
        };
        Err(input::at_fault(path)(Error::input(fault)))
    }

    fn parse(bytes: &[u8], query: &Query) -> Result<Self> {
        let text = input::text(bytes)?;
        let is_expected =
            |name: &str| query.named().any(|it| same_name(it, name)) || (query.optional)(name);
        let table = match Table::headed(&text, query.mark, is_expected) {
            Some(table) => table.without_comments(),
            None => Table::parse(&text, query.mark, |_| true)?,
        };
        if table.names.is_empty() {
            refuse!("no line names the columns; add a header above the first run");
        }
        let columns = query.columns(&table.names)?;
        let mark = table.mark(&columns)?;
        let names = columns.iter().map(|&column| table.names[column].clone()).collect();
        let mut runs = Self { names, ..Self::default() };
        table.numbered_rows(|line, row| {
            let cells: Vec<Cell> =
                columns.iter().map(|&at| Cell::new(row.cell(at), mark)).collect();
            // A level may well be called "mean", so a factor's column holds no labels.
            if is_summary(row.cell(0)) && (query.rest || !columns.contains(&0)) {
                runs.notes.push(format!("line {line} is a total or a mean, and is left out"));
            } else if !table.is_header(row) && !cells.iter().all(Cell::is_empty) {
                runs.offer(Run { place: Place::Line(line), cells }, query)?;
            }
            Ok(())
        })?;
        (0..runs.names.len()).for_each(|column| runs.settle_times(column));
        Ok(runs)
    }

    /// Among cells that are surely durations, `5m` is five minutes.
    fn settle_times(&mut self, column: usize) {
        let time = |cell: &Cell, doubtful: bool| match cell {
            Cell::Text(text) if is_doubtful_time(text) == doubtful => {
                Value::read_any(text).filter(|it| matches!(it, Value::Seconds(_)))
            }
            _ => None,
        };
        if self.runs.iter().any(|run| time(&run.cells[column], false).is_some()) {
            for cell in self.runs.iter_mut().map(|run| &mut run.cells[column]) {
                time(cell, true).into_iter().for_each(|it| *cell = Cell::Text(it.to_string()));
            }
        }
    }

    fn offer(&mut self, run: Run, query: &Query) -> Result<()> {
        for ((name, _), cell) in query.keep.iter().zip(&run.cells[query.required.len()..]) {
            if !query.keep.iter().any(|(other, value)| same_name(name, other) && cell.is(value)) {
                if self.runs.is_empty() && self.passed_over.len() < LISTED {
                    let found = format!("{name}={cell}");
                    if !self.passed_over.contains(&found) {
                        self.passed_over.push(found);
                    }
                }
                return Ok(());
            }
        }
        if self.runs.len() == MOST_RUNS {
            refuse!(PastLimit: "the table is past the limit of {MOST_RUNS} runs; keep fewer, as with `where`");
        }
        self.runs.push(run);
        Ok(())
    }
}
