//! Tables as spreadsheets and scripts save them: finds the header and the data, and reads columns.
//! What could be read in two ways is refused, with both readings named.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::dialect::{Row, SAMPLE_LINES, Separator, contains, lines, without_comments};
use super::headings::unit_in;
use super::number::{Mark, is_missing, is_number};
use super::value::{Value, has_unit, is_value};
use crate::disk::input::{Lines, line_at};
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::units::CostUnit;

const MOST_COLUMNS: usize = 10_000;

pub(crate) struct Table<'a> {
    text: Cow<'a, str>,
    pub separator: Separator,
    mark: Option<Mark>,
    /// The header's cells; none if there is no header.
    pub names: Vec<String>,
    /// The columns that hold mostly numbers, durations or times.
    pub numeric: Vec<usize>,
    /// The cells of the first rows of data.
    first_rows: Vec<Vec<String>>,
    /// Where the data starts in the text.
    start: usize,
    pub width: usize,
}

impl<'a> Table<'a> {
    /// `names_column` says whether a line above the data is the heading of a single column. If it
    /// is, commas in the data are decimal marks and not separators.
    pub fn parse(
        text: &'a str,
        mark: Option<Mark>,
        names_column: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let text = without_comments(text);
        let separator = Separator::of(&text, mark);
        let table = Self::lay_out(text, separator, mark)?;
        if separator != Separator::Byte(b',') || table.names.len() > 1 {
            return Ok(table);
        }
        // Lines such as 1,5 may be two columns, or one with a decimal comma.
        let data = || {
            table.text[table.start..].split(['\n', '\r']).map(str::trim).filter(|it| !it.is_empty())
        };
        let above = table.text[..table.start].trim_end().rsplit(['\n', '\r']).next().unwrap_or("");
        match data().find(|line| line.contains(',')) {
            Some(line) if mark.is_none() && data().all(is_value) => {
                if names_column(above.trim().trim_matches('"')) {
                    return Self::lay_out(table.text, Separator::None, mark);
                }
                let offset = line.as_ptr() as usize - table.text.as_ptr() as usize;
                let fix = "give `decimal = comma` for a decimal comma, or `decimal = point` and \
                           `column` with a number";
                let what = format!("{} may be one number or several columns; {fix}", quoted(line));
                Err(table.fault(offset, what))
            }
            _ => Ok(table),
        }
    }

    /// A table whose header is found by the names that the caller expects, whatever stands above it
    /// and whatever its columns hold. `None` if no early line has such a name. Comments stay in.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn headed(
        text: &'a str,
        mark: Option<Mark>,
        is_expected: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let [tab, semicolon, bar, comma] = b"\t;|,".map(Separator::Byte);
        let mut best: Option<(_, &str, _, Vec<String>)> = None;
        for line in lines(text).filter(|line| !line.trim().is_empty()).take(SAMPLE_LINES) {
            // NumPy writes its header as a comment.
            let bare = line.trim_start_matches(['#', ' ']);
            for separator in [tab, semicolon, bar, comma, Separator::Blanks] {
                let found = separator.rows(bare, |row| Break(row.to_vec()));
                let names: Vec<String> = found.break_value().unwrap_or_default();
                let expected = names.iter().filter(|name| is_expected(name)).count();
                // A title may mention the columns too, but among other words.
                let others =
                    if separator == Separator::Blanks { names.len() - expected } else { 0 };
                let score = (expected, Reverse(others), !line.starts_with('#'), names.len());
                if expected > 0 && best.as_ref().is_none_or(|(top, ..)| score > *top) {
                    best = Some((score, line, separator, names));
                }
            }
        }
        let (_, line, mut separator, mut names) = best?;
        let start = line.as_ptr() as usize - text.as_ptr() as usize + line.len();
        if names.len() == 1 {
            separator = Separator::of(&text[start..], mark);
        }
        if separator.has_row_names(&names, &text[start..]) {
            names.insert(0, String::new());
        }
        Some(Self {
            text: text.into(),
            separator: if names.len() == 1 { Separator::None } else { separator },
            mark,
            numeric: Vec::new(),
            first_rows: Vec::new(),
            start,
            width: names.len(),
            names,
        })
    }

    /// The text from the end of the header on, and the line on which that starts.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn data(&self) -> (&str, usize) {
        (&self.text[self.start..], line_at(&self.text, self.start))
    }

    /// A column's heading; empty if it has none.
    pub fn name(&self, column: usize) -> &str {
        self.names.get(column).map_or("", String::as_str)
    }

    /// A column's cells in the first rows.
    pub fn sample(&self, column: usize) -> impl Iterator<Item = &str> {
        self.first_rows.iter().map(move |row| row.get(column).map_or("", String::as_str))
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn without_comments(mut self) -> Self {
        if let Cow::Owned(data) = without_comments(&self.text[self.start..]) {
            self.text = [&self.text[..self.start], &data].concat().into();
        }
        self
    }

    /// Whether a row is the header once more, as where files were joined.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn is_header(&self, row: &Row) -> bool {
        self.names.iter().enumerate().all(|(column, name)| row.cell(column) == name)
    }

    /// As [`rows`](Self::rows), with each row's line.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn numbered_rows(&self, mut visit: impl FnMut(usize, &Row) -> Result<()>) -> Result<()> {
        let lines = Lines::of(&self.text);
        self.rows(|row| visit(lines.at(self.start + row.offset), row))
    }

    fn lay_out(text: Cow<'a, str>, separator: Separator, mark: Option<Mark>) -> Result<Self> {
        let mut sample: Vec<(usize, Vec<String>)> = Vec::new();
        let too_wide = separator.rows(&text, |row| {
            if row.len() > MOST_COLUMNS {
                return Break(true);
            }
            sample.push((row.offset, row.to_vec()));
            if sample.len() < SAMPLE_LINES { Continue(()) } else { Break(false) }
        });
        if too_wide == Break(true) {
            refuse!(PastLimit: "a row has more than {MOST_COLUMNS} columns; put each value on a line of its own");
        }
        let cell = |row: usize, column: usize| sample[row].1.get(column).map_or("", String::as_str);
        // A title may hold a date or a duration, so one counts as data only if most below it do too.
        let is_datum = |row: usize, column: usize| {
            let with_units =
                || (row..sample.len()).filter(|&it| has_unit(cell(it, column))).count();
            is_number(cell(row, column))
                || has_unit(cell(row, column)) && 2 * with_units() >= sample.len() - row
        };
        let has_datum = |&row: &usize| (0..sample[row].1.len()).any(|column| is_datum(row, column));
        let Some(mut first) = (0..sample.len()).find(has_datum) else {
            let Some((offset, cells)) = sample.last() else {
                refuse!("there are no tasks or other data in it; it is empty");
            };
            let why = format!(
                "there is no number, only a header or text such as {}; add a row of plain numbers for each item",
                quoted(&cells.join(" "))
            );
            return Err(Error::input(why).at_line(line_at(&text, *offset)));
        };
        let widest = sample[first..].iter().map(|row| row.1.len()).max().unwrap_or(0);
        let mostly_numbers = |&column: &usize| {
            let cells =
                (first..sample.len()).map(|row| cell(row, column)).filter(|it| !is_missing(it));
            let (numbers, all) =
                cells.fold((0, 0), |sum, it| (sum.0 + usize::from(is_value(it)), sum.1 + 1));
            numbers > 0 && 2 * numbers >= all
        };
        let numeric: Vec<usize> = (0..widest).filter(mostly_numbers).collect();
        // pandas writes a header such as `,0`: no name for the index, and numbers for the columns.
        if numeric.len() > 1
            && numeric[0] == 0
            && cell(first, 0).is_empty()
            && first + 1 < sample.len()
        {
            first += 1;
        }
        let damaged =
            |row: usize| is_damaged_data(&sample[..=row], sample[first].1.len(), &numeric);
        let first = (0..first).rev().take_while(|&row| damaged(row)).last().unwrap_or(first);

        let (start, first_row) = sample[first].clone();
        let mut names = first.checked_sub(1).map_or(Vec::new(), |row| sample[row].1.clone());
        let ends_in_unit = first_row.last().is_some_and(|it| CostUnit::named(it).is_some());
        if separator == Separator::Blanks && ends_in_unit && names.len() + 1 == first_row.len() {
            names.extend((!names.is_empty()).then(String::new));
        } else if !names.is_empty() && separator.has_row_names(&names, &text[start..]) {
            names.insert(0, String::new());
        }
        let is_header = match separator {
            Separator::Byte(_) => names.len() > 1,
            _ => names.len() == first_row.len(),
        };
        names.retain(|_| is_header);
        let width = if is_header { names.len() } else { first_row.len() };
        let numeric = numeric.into_iter().filter(|&column| column < width).collect();
        let first_rows = sample.into_iter().skip(first).map(|row| row.1).collect();
        Ok(Self { text, separator, mark, names, numeric, first_rows, start, width })
    }

    pub fn fault(&self, offset: usize, what: impl AsRef<str>) -> Error {
        Error::input(what.as_ref()).at_line(line_at(&self.text, offset))
    }

    /// Whether the whole text is one line of numbers.
    pub fn is_one_line(&self) -> bool {
        self.numeric.len() == self.width && !self.text.trim().contains(['\n', '\r'])
    }

    /// A column as messages and `column` name it.
    pub fn label(&self, column: usize) -> String {
        match self.names.get(column).filter(|name| !name.is_empty()) {
            Some(name) => quoted(name),
            None => (column + 1).to_string(),
        }
    }

    /// The column with this name, in any letter case, or this number, counted from 1.
    pub fn column(&self, name: &str) -> Result<usize> {
        let matches =
            |&column: &usize| self.names[column].to_lowercase() == name.trim().to_lowercase();
        let found: Vec<usize> = (0..self.names.len()).filter(matches).collect();
        match (&found[..], name.parse::<usize>()) {
            ([column], _) => Ok(*column),
            ([_, _, ..], _) => {
                refuse!("several columns are named {}; give the number of one", quoted(name))
            }
            ([], Ok(number)) if (1..=self.width).contains(&number) => Ok(number - 1),
            ([], _) => {
                let all: Vec<String> =
                    (0..self.width.min(30)).map(|column| self.label(column)).collect();
                refuse!("there is no column {}; the columns are {}", quoted(name), all.join(", "))
            }
        }
    }

    /// Calls `visit` on each row of data. Its errors get the row's line.
    pub fn rows(&self, visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.rows_in(self.start..self.text.len(), visit)
    }

    /// The data cut at line ends into stretches that can be read on their own. A quoted cell may
    /// span lines, so a table with quotes stays whole.
    pub fn stretches(&self) -> Vec<Range<usize>> {
        let bytes = self.text.as_bytes();
        let step = if contains(&self.text[self.start..], b'"') { bytes.len() } else { 1 << 18 };
        let stretch_from = |start: usize| {
            let aim = bytes.len().min(start + step);
            start..memchr::memchr(b'\n', &bytes[aim..]).map_or(bytes.len(), |end| aim + end)
        };
        let next = |last: &Range<usize>| (last.end < bytes.len()).then(|| stretch_from(last.end));
        std::iter::successors(Some(stretch_from(self.start)), next).collect()
    }

    pub fn rows_in(
        &self,
        stretch: Range<usize>,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let exact = self.separator == Separator::Blanks;
        let outcome = self.separator.rows(&self.text[stretch.clone()], |row| {
            let spills = (self.width..row.len()).any(|column| !row.cell(column).is_empty());
            let result = if spills || (exact && row.len() != self.width) {
                Err(Error::input(format!(
                    "this row has {} cells and the table {}; quote any cell that holds a separator, a \
                     decimal comma included",
                    row.len(),
                    self.width
                )))
            } else {
                visit(&row)
            };
            let line = || line_at(&self.text, stretch.start + row.offset);
            result.map_or_else(|error| Break(error.at_line(line())), Continue)
        });
        outcome.break_value().map_or(Ok(()), Err)
    }

    /// The decimal mark of these columns, from the first cell that can be read in only one way.
    pub fn mark(&self, columns: &[usize]) -> Result<Mark> {
        let data = &self.text[self.start..];
        let commas_separate = self.separator == Separator::Byte(b',') && !contains(data, b'"');
        let semicolons = self.separator == Separator::Byte(b';');
        if let Some(mark) = self.mark {
            return Ok(mark);
        } else if commas_separate || !(semicolons || contains(data, b',')) {
            return Ok(Mark::Point);
        }
        let mut doubt = None;
        let found = self.separator.rows(data, |row| {
            for cell in columns.iter().map(|&column| row.cell(column)) {
                match (Value::read(cell, Mark::Point), Value::read(cell, Mark::Comma)) {
                    (Some(_), None) => return Break(Mark::Point),
                    (None, Some(_)) => return Break(Mark::Comma),
                    (Some(point), Some(comma))
                        if point != comma && (semicolons || cell.contains(',')) =>
                    {
                        let what = || format!("{} may mean {point} or {comma}", quoted(cell));
                        doubt.get_or_insert_with(|| (self.start + row.offset, what()));
                    }
                    _ => {}
                }
            }
            Continue(())
        });
        match (found, doubt) {
            (Break(mark), _) => Ok(mark),
            (_, None) => Ok(Mark::Point),
            (_, Some((offset, what))) => {
                Err(self.fault(offset, what + "; give `decimal = point` or `decimal = comma`"))
            }
        }
    }
}

/// Whether the last of these rows, which stands right above the numbers, is data with a bad value.
/// It must then not pass for a header.
fn is_damaged_data(rows: &[(usize, Vec<String>)], width: usize, numeric: &[usize]) -> bool {
    let [earlier @ .., (_, cells)] = rows else { return false };
    let above = earlier.last().map(|row| &row.1).filter(|above| above.len() == width);
    let like_value = |column: usize| {
        let (cell, heading) = (cells[column].as_str(), above.map_or("", |above| &above[column]));
        let starts_as_number =
            cell.trim_start_matches(['-', '+', '.', '~', '<', '>']).starts_with(char::is_numeric);
        let under_heading = unit_in(heading).is_some()
            || (width > 1 && !heading.is_empty() && cell.contains(char::is_numeric));
        is_missing(cell) || starts_as_number || (under_heading && unit_in(cell).is_none())
    };
    let is_title = cells[0].contains(' ') && cells[1..].iter().all(String::is_empty);
    let is_pandas_header = numeric.len() > 1 && cells[0].is_empty();
    cells.len() == width
        && numeric.iter().all(|&column| column >= width || like_value(column))
        && !(earlier.is_empty() && (is_title || is_pandas_header))
}
