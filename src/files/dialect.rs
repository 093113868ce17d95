//! Cutting delimited text into rows of cells, whatever separates them.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::headings::is_id_name;
use super::number::{Mark, is_number, is_sheet_error};
use super::output::without_guard;
use super::value::{has_unit, is_value};
use crate::scenario::units::CostUnit;

/// How many lines decide a file's dialect and layout.
pub(crate) const SAMPLE_LINES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separator {
    /// One value on each line.
    None,
    Blanks,
    Byte(u8),
}

/// A row that is not blank.
pub(crate) struct Row<'a> {
    /// Where it starts in the text.
    pub offset: usize,
    pub cells: Cells<'a>,
}

pub(crate) enum Cells<'a> {
    Split(&'a [&'a str]),
    Record(&'a csv::StringRecord),
}

impl<'a> Row<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        match self.cells {
            Cells::Split(cells) => cells.len(),
            Cells::Record(record) => record.len(),
        }
    }

    pub fn to_vec(&self) -> Vec<String> {
        (0..self.len()).map(|column| self.cell(column).to_owned()).collect()
    }

    /// A cell without its padding; empty past the end of the row.
    #[inline]
    pub fn cell(&self, column: usize) -> &'a str {
        let cell = match self.cells {
            Cells::Split(cells) => cells.get(column).copied(),
            Cells::Record(record) => record.get(column),
        };
        let cell = trimmed(cell.unwrap_or(""));
        let unquoted = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
        without_guard(unquoted.map_or(cell, str::trim))
    }
}

/// Hardly any cell is padded, and looking at two bytes is faster than `trim`.
#[inline]
fn trimmed(text: &str) -> &str {
    let plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if plain(text.as_bytes().first()) && plain(text.as_bytes().last()) { text } else { text.trim() }
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

pub(crate) fn contains(text: &str, byte: u8) -> bool {
    memchr::memchr(byte, text.as_bytes()).is_some()
}

/// Where a line's comment starts. A `#` within a name, as in `task #7`, starts none.
fn comment_start(line: &str) -> Option<usize> {
    line.match_indices('#').map(|found| found.0).find(|&at| {
        let (before, after) = (&line[..at], &line[at + 1..]);
        let (value, spaced) = (before.trim(), before.ends_with([' ', '\t']));
        let follows_number = is_number(value.rsplit([',', ';', '\t', ' ']).next().unwrap_or(""));
        let stands_alone = spaced && (after.is_empty() || after.starts_with(' '));
        (value.is_empty() || value == "\"" || follows_number || stands_alone)
            && (value == "\"" || before.matches('"').count() % 2 == 0)
            && !is_sheet_error(&line[at..])
    })
}

/// The text without its comments, and with its lines where they were.
pub(super) fn without_comments(text: &str) -> Cow<'_, str> {
    if !contains(text, b'#') {
        return text.into();
    }
    let mut kept = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let content = line.trim_end_matches(['\n', '\r']);
        match comment_start(content) {
            None => kept.push_str(line),
            Some(at) if content[..at].trim() == "\"" => kept.extend([" ", &line[content.len()..]]),
            Some(at) => kept.extend([&content[..at], " ", &line[content.len()..]]),
        }
    }
    kept.into()
}

impl Separator {
    /// The separator that most lines with a digit in them have outside quotes.
    pub fn of(text: &str, mark: Option<Mark>) -> Self {
        let with_digit = lines(text).filter(|line| line.contains(|c: char| c.is_ascii_digit()));
        let sample: Vec<&str> = with_digit.take(SAMPLE_LINES).collect();
        let common = |test: &dyn Fn(&str) -> bool| {
            2 * sample.iter().filter(|it| test(it)).count() > sample.len()
        };
        let outside_quotes =
            |line: &str, c: char| line.split('"').step_by(2).any(|part| part.contains(c));
        let is_text = |line: &str| !line.split_whitespace().all(is_value) && !is_value(line);
        for byte in *b"\t;|" {
            if common(&|line| outside_quotes(line, byte.into())) {
                return Self::Byte(byte);
            }
        }
        if common(&|line| outside_quotes(line, ',') && (mark != Some(Mark::Comma) || is_text(line)))
        {
            return Self::Byte(b',');
        }
        // "1m 2s" is one value. A list of "5 ms" and the like is a column of units beside numbers.
        let ends_in_unit = |line: &&str| {
            line.trim().split_once(' ').is_some_and(|it| CostUnit::named(it.1.trim()).is_some())
        };
        let is_list = common(&|line| has_unit(line.trim())) && !sample.iter().all(ends_in_unit);
        if common(&|line| outside_quotes(line.trim(), ' ')) && !is_list {
            Self::Blanks
        } else {
            Self::None
        }
    }

    /// Whether the rows of `data` start with a name that the header has no cell for, as R writes
    /// them. The names must be quoted or count the rows, or else a stray separator may be the cause.
    pub fn has_row_names(self, header: &[String], data: &str) -> bool {
        let may_count =
            self != Self::Byte(b',') && !header.first().is_some_and(|it| is_id_name(it));
        let mut rows = 0;
        let found = self.rows(data, |row| {
            rows += 1;
            let (is_quoted, first) = (data[row.offset..].starts_with('"'), row.cell(0));
            let is_name = is_quoted && (is_number(first) || self != Self::Byte(b','))
                || may_count && first.parse() == Ok(rows);
            let is_longer =
                row.len() == header.len() + 1 && (rows > 1 || !row.cell(header.len()).is_empty());
            match is_name && is_longer {
                true if rows < SAMPLE_LINES => ControlFlow::Continue(()),
                verdict => ControlFlow::Break(verdict),
            }
        });
        found.break_value().unwrap_or(rows > 0)
    }

    /// Calls `visit` on each row that is not blank, until it breaks.
    pub fn rows<B>(
        self,
        text: &str,
        mut visit: impl FnMut(Row) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        // Only quotes make splitting hard.
        let has_quotes = contains(text, b'"');
        let (Self::Byte(byte), true) = (self, has_quotes) else {
            let mut cells = Vec::new();
            for line in lines(text) {
                cells.clear();
                match self {
                    Self::Blanks if !has_quotes => cells.extend(line.split_ascii_whitespace()),
                    Self::Blanks => {
                        let (pairs_up, mut is_quoted) = (line.matches('"').count() % 2 == 0, false);
                        let separates = |c: char| {
                            is_quoted ^= pairs_up && c == '"';
                            !is_quoted && c.is_ascii_whitespace()
                        };
                        cells.extend(line.split(separates).filter(|cell| !cell.is_empty()));
                    }
                    Self::Byte(byte) => {
                        let mut start = 0;
                        let ends = line
                            .bytes()
                            .enumerate()
                            .filter(|it| it.1 == byte)
                            .map(|it| it.0)
                            .chain([line.len()]);
                        ends.for_each(|end| {
                            cells.push(&line[std::mem::replace(&mut start, end + 1)..end])
                        });
                    }
                    Self::None => cells.push(line),
                }
                // Spreadsheets leave bare separators on empty rows.
                if !line.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|')) {
                    let offset = line.as_ptr() as usize - text.as_ptr() as usize;
                    visit(Row { offset, cells: Cells::Split(&cells) })?;
                }
            }
            return ControlFlow::Continue(());
        };
        let mut builder = csv::ReaderBuilder::new();
        let mut reader =
            builder.delimiter(byte).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut record = csv::StringRecord::new();
        // Rows of any length, read from valid text in memory, leave nothing that can fail.
        while let Ok(true) = reader.read_record(&mut record) {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let breaks =
                text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r'));
            if !trimmed(record.as_slice()).is_empty() {
                visit(Row { offset: start + breaks.count(), cells: Cells::Record(&record) })?;
            }
        }
        ControlFlow::Continue(())
    }
}
