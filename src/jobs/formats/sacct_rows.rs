//! Cuts the output of `sacct` into rows of cells. It quotes nothing, so a job's name may hold the
//! separator or a line break.

use std::borrow::Cow;

use crate::error::{Result, refuse};
use crate::files::dialect::{SAMPLE_LINES, Separator, contains, lines};
use crate::files::number::is_number;
use crate::files::table::Table;
use crate::files::value::{has_unit, is_value};

/// The export that messages recommend.
pub(super) const COMMAND: &str = "SLURM_TIME_FORMAT=%s sacct -a -X -D -P --noconvert -S 2024-01-01 --format=JobID,Submit,Start,End,Elapsed,Timelimit,NCPUS";
/// A line with one of these names is the header.
const KNOWN: [&str; 7] =
    ["JobID", "JobIDRaw", "Submit", "Elapsed", "Timelimit", "NCPUS", "AllocCPUS"];
/// The columns that hold whatever a user has typed.
const FREE_TEXT: [&str; 12] = [
    "JobName",
    "SubmitLine",
    "Comment",
    "AdminComment",
    "SystemComment",
    "WorkDir",
    "Constraints",
    "Extra",
    "StdIn",
    "StdOut",
    "StdErr",
    "WCKey",
];
const TIMES: [&str; 4] = ["Submit", "Eligible", "Start", "End"];
const COUNTS: [&str; 5] = ["NCPUS", "AllocCPUS", "NNodes", "AllocNodes", "ElapsedRaw"];
/// The most lines of one record.
const MOST_LINES: usize = 200;

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|it| it.eq_ignore_ascii_case(name))
}

pub(super) fn table(text: &str) -> Option<Table<'_>> {
    let table = Table::headed(text, None, |name| is_among(name, &KNOWN));
    table.filter(|table| !table.names[0].starts_with(';'))
}

/// The text with bars in place of a separator that `--delimiter` has set.
pub(super) fn with_bars(text: &str) -> Cow<'_, str> {
    let delimiter = |line: &'_ str| {
        let gaps = line.split(|c: char| c.is_ascii_alphanumeric()).map(str::trim);
        let mut unusual = gaps.filter(|gap| !gap.trim_matches('"').is_empty()).take(1);
        let is_delimiter = |gap: &&str| {
            line.split(gap).filter(|name| is_among(name.trim(), &KNOWN)).count() > 1
                && !gap.contains('"')
                && ![",", ";", "|"].contains(gap)
        };
        unusual.find(is_delimiter).map(str::to_owned)
    };
    match lines(text).take(SAMPLE_LINES).find_map(delimiter) {
        Some(delimiter) => text.replace(&delimiter, "|").into(),
        None => text.into(),
    }
}

/// Whether a text with no header has rows as `sacct` writes them.
pub(super) fn lacks_header(text: &str) -> bool {
    let is_row = |line: &str| {
        let mut cells = line.split(|c: char| !c.is_alphanumeric() && !"-:.+_".contains(c));
        line.starts_with(|c: char| c.is_ascii_digit())
            && cells.any(|it| it.contains(':') && has_unit(it))
    };
    lines(text).take(SAMPLE_LINES).any(is_row)
}

/// Shows `visit` each row's cells. Only those in the `needed` columns are sure to be whole.
pub(super) fn rows(
    table: &Table,
    needed: &[usize],
    mut visit: impl FnMut(&[&str]) -> Result<()>,
) -> Result<()> {
    let (data, first_line) = table.data();
    let numbered =
        data.split_inclusive('\n').flat_map(|line| line.trim_end_matches(['\n', '\r']).split('\r'));
    let lines = (first_line..).zip(numbered).filter(|it| !it.1.trim().is_empty());
    let rule = lines.clone().next().map(|it| it.1).filter(|line| line.starts_with("---"));
    match (table.separator, rule) {
        (Separator::Blanks, Some(rule)) => aligned(table, needed, rule, lines, visit),
        // A spreadsheet has quoted its cells, but a quote in sacct's own output is just text.
        (Separator::Byte(byte), _)
            if !contains(data, b'"') || byte == b'|' && !data.trim_start().starts_with('"') =>
        {
            Layout { names: &table.names, separator: byte.into(), needed }.rows(lines, visit)
        }
        _ => table.rows(|row| {
            let cells: Vec<&str> = (0..row.len()).map(|column| row.cell(column)).collect();
            let is_broken = |at: usize| {
                cells[at].contains(['\n', '\r']) && !is_among(table.name(at), &FREE_TEXT)
            };
            if (0..cells.len()).any(is_broken) {
                refuse!(
                    "a quote is not closed on this line; leave job names out, as `{COMMAND}` does"
                );
            }
            visit(&cells)
        }),
    }
}

/// The default output, whose columns are as wide as the dashes under the header. It cuts a value
/// that is too long, and ends it with `+`.
fn aligned<'a>(
    table: &Table,
    needed: &[usize],
    rule: &str,
    lines: impl Iterator<Item = (usize, &'a str)>,
    mut visit: impl FnMut(&[&str]) -> Result<()>,
) -> Result<()> {
    let start = |dashes: &str| dashes.as_ptr() as usize - rule.as_ptr() as usize;
    let spans: Vec<_> = rule.split_whitespace().map(|it| start(it)..start(it) + it.len()).collect();
    let mut row = |line: &str| {
        let is_gap = |at: usize| line.as_bytes().get(at).is_none_or(|&byte| byte == b' ');
        let cell = |span: &std::ops::Range<usize>| {
            let cell = line.get(span.start.min(line.len())..span.end.min(line.len()));
            cell.filter(|_| is_gap(span.end)).map(str::trim)
        };
        let Some(cells) = spans.iter().map(cell).collect::<Option<Vec<&str>>>() else {
            refuse!("this row is not aligned with the header; export the log with `{COMMAND}`");
        };
        // What is left of a step's id or of a word such as Partition_Limit still says enough.
        let is_cut = |cell: &str| {
            cell.ends_with('+') && cell.starts_with(char::is_numeric) && !cell.contains(['.', '['])
        };
        match needed.iter().find(|&&column| cells.get(column).is_some_and(|it| is_cut(it))) {
            Some(&column) => refuse!(
                "sacct's aligned output has cut {} short, to {}; use `{COMMAND}`",
                table.name(column),
                cells[column]
            ),
            None => visit(&cells),
        }
    };
    for (number, line) in lines.filter(|it| it.1 != rule) {
        row(line).map_err(|error| error.at_line(number))?;
    }
    Ok(())
}

struct Layout<'a> {
    names: &'a [String],
    separator: char,
    needed: &'a [usize],
}

impl Layout<'_> {
    fn is_free(&self, column: usize) -> bool {
        is_among(&self.names[column], &FREE_TEXT)
    }

    /// Whether a cell could stand in a column.
    fn suits(&self, column: usize, cell: &str) -> bool {
        let is_word = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
        match self.names[column].as_str() {
            name if is_among(name, &KNOWN[..2]) => {
                cell.starts_with(char::is_numeric) && !cell.contains(' ')
            }
            name if is_among(name, &TIMES) => is_value(cell) || is_word(&["Unknown", "None"]),
            name if is_among(name, &COUNTS) => is_number(cell),
            name if is_among(name, &["Elapsed"]) => has_unit(cell) || is_word(&["INVALID"]),
            name if is_among(name, &["Timelimit"]) => {
                has_unit(cell) || is_word(&["", "UNLIMITED", "Partition_Limit", "INVALID"])
            }
            _ => true,
        }
    }

    /// A cell for each column, where free text takes the surplus: as late as it can, or with
    /// `backwards` as early. `None` if the other cells cannot be made to suit their columns.
    fn fit<'c>(&self, cells: &[&'c str], backwards: bool) -> Option<Vec<&'c str>> {
        let (mut columns, mut cells) = (Vec::from_iter(0..self.names.len()), cells.to_vec());
        if backwards {
            columns.reverse();
            cells.reverse();
        }
        let stretches: Vec<&[usize]> = columns.split(|&column| self.is_free(column)).collect();
        let (mut fitted, mut next) = (vec![""; columns.len()], 0);
        for (at, stretch) in stretches.iter().enumerate() {
            let latest = cells.len().checked_sub(stretch.len())?;
            let earliest = if at + 1 == stretches.len() { latest.max(next) } else { next };
            let suits = |&from: &usize| {
                stretch.iter().zip(&cells[from..]).all(|it| self.suits(*it.0, it.1))
            };
            let from = (earliest..=if at == 0 { 0 } else { latest }).find(suits)?;
            stretch.iter().zip(&cells[from..]).for_each(|(&column, cell)| fitted[column] = cell);
            next = from + stretch.len() + 1;
        }
        Some(fitted)
    }

    fn split<'c>(&self, line: &'c str) -> impl Iterator<Item = &'c str> {
        line.split(self.separator).map(str::trim)
    }

    fn rows<'a>(
        &self,
        lines: impl Iterator<Item = (usize, &'a str)>,
        mut visit: impl FnMut(&[&str]) -> Result<()>,
    ) -> Result<()> {
        let width = self.names.len();
        let first_free = (0..width).find(|&column| self.is_free(column));
        let last_named = self.names.iter().rposition(|name| !name.is_empty());
        let ends_in_text = last_named.is_some_and(|column| self.is_free(column));
        let starts_record = |line: &str| {
            let (cells, leading) = (Vec::from_iter(self.split(line)), first_free.unwrap_or(0));
            cells.len() > leading && (0..leading).all(|at| self.suits(at, cells[at])) && leading > 0
                || self.fit(&cells, false).is_some()
                || cells == self.names
        };
        let is_blank = |line: &str| self.split(line).all(str::is_empty);
        let mut lines = lines.filter(|it| !is_blank(it.1)).peekable();
        while let Some((number, line)) = lines.next() {
            let mut cells: Vec<&str> = self.split(line).collect();
            if cells[0].starts_with('#') && first_free != Some(0) {
                continue;
            }
            for _ in 0..MOST_LINES * usize::from(first_free.is_some()) {
                let goes_on = ends_in_text
                    || cells.len() < width
                    || self.fit(&cells, false).is_none() && cells.len() > width;
                match lines.next_if(|next| goes_on && !starts_record(next.1)) {
                    // The line's first cell is the rest of the free text.
                    Some((_, more)) => cells.extend(self.split(more).skip(1)),
                    None => break,
                }
            }
            let read = self.whole(cells).and_then(|cells| visit(&cells));
            read.map_err(|error| error.at_line(number))?;
        }
        Ok(())
    }

    /// The cells of a record, without the surplus that free text has made.
    fn whole<'c>(&self, cells: Vec<&'c str>) -> Result<Vec<&'c str>> {
        if cells.len() <= self.names.len() {
            return Ok(cells);
        }
        match (self.fit(&cells, false), self.fit(&cells, true)) {
            (Some(one), Some(other)) if self.needed.iter().all(|&it| one[it] == other[it]) => {
                Ok(one)
            }
            (None, _) if cells[self.names.len()..].iter().all(|it| it.is_empty()) => Ok(cells),
            _ => refuse!(
                "this row has {} cells and the header {}, and it is unclear which are a name's; leave \
                 free text out, as `{COMMAND}` does",
                cells.len(),
                self.names.len()
            ),
        }
    }
}
