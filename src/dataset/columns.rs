//! A dataset's columns by name, in memory or as a CSV file.

use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};

use super::part;
use super::read::Dataset;
use crate::error::{Result, quoted, refuse};
use crate::files::output::Output;
use crate::files::parquet::{Value, value};
use crate::files::runs::Sheet;
use crate::observer::Observer;

impl Dataset {
    /// The names of the columns that all its files have.
    pub fn columns(&self) -> Result<Vec<String>> {
        let mut names = part::columns(&self.files[0])?;
        for own in self.files[1..].iter().map(|file| part::columns(file)) {
            own.map(|own| names.retain(|name| own.contains(name)))?;
        }
        Ok(names)
    }

    /// A column of numbers, with a value for each row.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        self.cells(name, |value| match value {
            Some(Value::Real(number)) => Ok(number),
            Some(Value::Integer(number)) => Ok(number as f64),
            _ => refuse!("the column {name} must hold numbers, with none missing"),
        })
    }

    /// The same for a column that may lack values, as `tau` does for unfinished runs.
    pub fn optional_numbers(&self, name: &str) -> Result<Vec<Option<f64>>> {
        self.cells(name, |value| match value {
            Some(Value::Real(number)) => Ok(Some(number)),
            Some(Value::Integer(number)) => Ok(Some(number as f64)),
            Some(Value::Missing) => Ok(None),
            _ => refuse!("the column {name} must hold numbers"),
        })
    }

    /// A column of text, with a value for each row.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.cells(name, |value| match value {
            Some(Value::Text(text)) => Ok(text.to_owned()),
            _ => refuse!("the column {name} must hold text, with none missing"),
        })
    }

    fn cells<T>(&self, name: &str, read: impl Fn(Option<Value>) -> Result<T>) -> Result<Vec<T>> {
        let mut cells = Vec::new();
        let mut add = |batch: &RecordBatch| {
            let column = column(batch, name)?;
            (0..column.len()).try_for_each(|row| read(value(column, row)).map(|it| cells.push(it)))
        };
        self.files.iter().try_for_each(|file| part::batches(file, |it| it == name, &mut add))?;
        Ok(cells)
    }

    /// Writes these columns as CSV, or all if none is named, and returns the number of rows. Numbers
    /// read back with the same bits. Only with `force` is an existing file replaced.
    pub fn export_csv(
        &self,
        out: impl AsRef<Path>,
        columns: &[String],
        force: bool,
        observer: &dyn Observer,
    ) -> Result<u64> {
        let out = Output::file(out.as_ref(), force)?;
        let names = if columns.is_empty() { self.columns()? } else { columns.to_vec() };
        let (mut stream, mut rows) = (out.stream(None)?, 0);
        let mut sheet = Sheet::new(names.iter().map(String::as_str));
        let mut add = |batch: &RecordBatch| {
            rows += batch.num_rows() as u64;
            add_rows(&mut sheet, batch, &names).and_then(|()| stream.write(sheet.take()))
        };
        observer.begin("writing", self.files.len() as u64);
        for file in &self.files {
            part::batches(file, |name| names.iter().any(|it| it == name), &mut add)?;
            observer.step(1)?;
        }
        stream.finish().and_then(|()| out.commit()).map(|()| rows)
    }
}

fn column<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    let Some(column) = batch.column_by_name(name) else {
        refuse!("there is no column {}; `loopcast dataset info` lists them", quoted(name));
    };
    Ok(column)
}

fn add_rows(sheet: &mut Sheet, batch: &RecordBatch, names: &[String]) -> Result<()> {
    let columns = names.iter().map(|name| column(batch, name)).collect::<Result<Vec<_>>>()?;
    for row in 0..batch.num_rows() {
        for column in &columns {
            match value(column, row) {
                Some(Value::Real(number)) => sheet.numeral(&format!("{number:?}")),
                Some(Value::Integer(number)) => sheet.numeral(&number.to_string()),
                Some(Value::Text(text)) => sheet.text(text),
                Some(Value::Missing) => sheet.text(""),
                None => {
                    refuse!("a column holds neither text nor numbers; leave it out with `column`")
                }
            }
        }
        sheet.end_row();
    }
    Ok(())
}
