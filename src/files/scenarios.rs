//! A table with a scenario on each row, under headings that are a scenario's keys.

use std::ops::ControlFlow::Continue;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::description::Description;
use super::dialect::{Separator, without_comments};
use super::number::Mark;
use super::settings::Origin;
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};

const MOST_ROWS: usize = 1 << 20;

pub(crate) struct Scenarios {
    path: PathBuf,
    /// In lower case, with `_` for blanks and hyphens.
    pub headings: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    line: usize,
    /// One for each heading. Plain numbers have a decimal point, however they were written.
    cells: Vec<String>,
}

pub(crate) fn heading(text: &str) -> String {
    text.trim().to_lowercase().replace([' ', '-'], "_")
}

fn is_used(heading: &String, further: &[String]) -> bool {
    further.contains(heading) || Description::keys().any(|key| key == heading)
}

impl Scenarios {
    /// The header is the first row that names a key, or one of the `further` columns.
    pub fn read(path: &Path, further: &[String]) -> Result<Self> {
        Self::parse(&input::bytes(path, input::DESCRIPTION_BYTES)?, path, further)
            .map_err(input::at_fault(path))
    }

    fn parse(bytes: &[u8], path: &Path, further: &[String]) -> Result<Self> {
        let text = input::text(bytes)?;
        let text = without_comments(&text);
        let is_known = |cell: &str| is_used(&heading(cell.trim().trim_matches('"')), further);
        // Values may hold any separator, so the header alone decides it.
        let header = text.split(['\n', '\r']).find_map(|line| {
            let splits = |byte: &u8| {
                line.contains(char::from(*byte)) && line.split(char::from(*byte)).any(is_known)
            };
            let separator = b"\t;|,".iter().copied().find(splits).map(Separator::Byte);
            let separator =
                separator.or((line.starts_with('"') && splits(&b' ')).then_some(Separator::Blanks));
            Some((line, separator.or(is_known(line).then_some(Separator::None))?))
        });
        let Some((header, separator)) = header else {
            let keys: Vec<&str> = Description::keys().collect();
            refuse!("no row names the columns; head them with any of {}", keys.join(", "));
        };
        let start = header.as_ptr() as usize - text.as_ptr() as usize;
        let (mut rows, mut line, mut counted) = (Vec::new(), 1, 0);
        let _ = separator.rows::<()>(&text[start..], |row| {
            line += input::line_at(&text[counted..], start + row.offset - counted) - 1;
            counted = start + row.offset;
            if rows.len() <= MOST_ROWS + 1 {
                rows.push(Row { line, cells: row.to_vec() });
            }
            Continue(())
        });
        if !(2..=MOST_ROWS + 1).contains(&rows.len()) {
            refuse!("it must have 1 to {MOST_ROWS} rows under its header");
        }
        let data = &text[start + header.len()..];
        let mut header = rows.remove(0);
        if separator.has_row_names(&header.cells, data) {
            header.cells.insert(0, String::new());
        }
        let headings: Vec<String> = header.cells.iter().map(|cell| heading(cell)).collect();
        let repeats =
            |&(at, name): &(usize, &String)| is_known(name) && headings[..at].contains(name);
        if let Some((_, name)) = headings.iter().enumerate().find(repeats) {
            let why = format!("two columns are named {}; keep one", quoted(name));
            return Err(Error::input(why).at_line(header.line));
        }
        let used: Vec<bool> = headings.iter().map(|name| is_known(name)).collect();
        for row in &mut rows {
            row.tidy(&used, separator).map_err(|error| error.at_line(row.line))?;
        }
        Ok(Self { path: path.to_owned(), headings, rows })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn cells(&self, row: usize) -> &[String] {
        &self.rows[row].cells
    }

    /// The file and line, for messages.
    pub fn place(&self, row: usize) -> String {
        format!("{}: line {}", input::name(&self.path), self.rows[row].line)
    }

    /// Sets each key that the row has a value for. The `further` columns are no keys.
    pub fn apply(&self, row: usize, further: &[String], description: &mut Description) {
        let cells = self.headings.iter().zip(self.cells(row));
        for (name, cell) in cells.filter(|it| !further.contains(it.0)) {
            if let Some(key) = Description::keys().find(|key| key == name && !cell.is_empty()) {
                let origin = Origin::in_file(&self.path, self.rows[row].line, key);
                description.set(key, cell.clone(), Arc::new(origin));
            }
        }
    }

    /// What the user should hear about columns that are neither keys nor among `further`.
    pub fn note_on_unused(&self, further: &[String]) -> Option<String> {
        let unused = self.headings.iter().filter(|it| !it.is_empty() && !is_used(it, further));
        let unused = unused.map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        let name = input::name(&self.path);
        (!unused.is_empty())
            .then(|| format!("{name}: these columns are no keys, and are ignored: {unused}"))
    }
}

impl Row {
    fn tidy(&mut self, used: &[bool], separator: Separator) -> Result<()> {
        if self.cells.iter().skip(used.len()).any(|cell| !cell.is_empty()) {
            refuse!(
                "this row has {} cells and the header {}; quote any cell that holds a separator",
                self.cells.len(),
                used.len()
            );
        }
        self.cells.resize(used.len(), String::new());
        for (cell, _) in self.cells.iter_mut().zip(used).filter(|it| *it.1) {
            *cell = with_point(cell, separator)?;
        }
        Ok(())
    }
}

/// A quantity such as `0,5 ms` or `10,000`, as a flag would take it. Other text stays as it is.
fn with_point(cell: &str, separator: Separator) -> Result<String> {
    let number = cell.trim_end_matches(char::is_alphabetic).trim_end();
    // Where semicolons separate, the point in 1.000 may group digits.
    let is_plain = number.parse::<f64>().is_ok();
    let value = match (Mark::Point.read(number), Mark::Comma.read(number)) {
        _ if is_plain && separator != Separator::Byte(b';') => None,
        (Some(point), Some(comma)) if point != comma => {
            refuse!(
                "{} may mean {point} or {comma}; write it without a mark before its last three digits",
                quoted(cell)
            )
        }
        _ if is_plain => None,
        (point, comma) => point.or(comma),
    };
    Ok(value.map_or(cell.to_owned(), |value| format!("{value}{}", cell[number.len()..].trim())))
}
