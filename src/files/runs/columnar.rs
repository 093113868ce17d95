//! Runs from Parquet: one file, or a dataset's folder.

use std::path::Path;

use super::{Cell, Place, Query, Run, Runs};
use crate::error::{Result, quoted, refuse};
use crate::files::parquet::{self, Reader, Value};

pub(super) fn read(path: &Path, query: &Query) -> Result<Runs> {
    let files = if path.is_dir() { parquet::table_files(path)? } else { vec![path.to_owned()] };
    if files.is_empty() {
        let path = path.display();
        refuse!("{path} holds no Parquet files; name a dataset's folder, or a CSV file");
    }
    let (mut runs, mut rows) = (Runs::default(), 0);
    for file in files {
        add_file(&file, query, &mut runs, &mut rows).map_err(|error| error.in_file(file))?;
    }
    Ok(runs)
}

/// `rows` counts the rows of all files so far.
fn add_file(path: &Path, query: &Query, runs: &mut Runs, rows: &mut usize) -> Result<()> {
    let reader = Reader::open(path, "copy it again")?;
    let all = parquet::column_names(&reader.schema());
    let names: Vec<String> = query.columns(&all)?.iter().map(|&at| all[at].clone()).collect();
    if !runs.names.is_empty() && runs.names != names {
        refuse!("its columns differ from the other files'; keep one table in a folder");
    }
    runs.names.clone_from(&names);
    let is_wanted = |name: &str| names.iter().any(|it| it == name);
    reader.batches(is_wanted, |batch| {
        let columns: Vec<_> = names.iter().map(|name| batch.column_by_name(name)).collect();
        (0..batch.num_rows()).try_for_each(|row| {
            let cells = columns.iter().zip(&names).map(|(column, name)| {
                Ok(match column.and_then(|column| parquet::value(column, row)) {
                    Some(Value::Integer(number)) => Cell::Number(number as f64),
                    Some(Value::Real(number)) if number.is_finite() => Cell::Number(number),
                    Some(Value::Text(text)) => Cell::Text(text.to_owned()),
                    Some(_) => Cell::Text(String::new()),
                    None => refuse!("the column {} holds neither numbers nor text", quoted(name)),
                })
            });
            *rows += 1;
            let cells = cells.collect::<Result<_>>()?;
            runs.offer(Run { place: Place::Row(*rows), cells }, query)
        })
    })
}
