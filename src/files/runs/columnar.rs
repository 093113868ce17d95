//! Runs from Parquet: one file, or a dataset's folder.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::{Array, types};
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::{Cell, Place, Query, Run, Runs};
use crate::error::{Error, Result, quoted, refuse};

pub(super) fn read(path: &Path, query: &Query) -> Result<Runs> {
    let (mut runs, mut rows) = (Runs::default(), 0);
    for file in parts(path)? {
        add_file(&file, query, &mut runs, &mut rows).map_err(|error| error.at(file.display()))?;
    }
    Ok(runs)
}

fn parts(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().map_err(|cause| Error::reading(path, cause))?.flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let names = names.filter(|name| name.ends_with(".parquet") && !name.starts_with(['_', '.']));
    let mut parts: Vec<PathBuf> = names.map(|name| path.join(name)).collect();
    if parts.is_empty() {
        refuse!(
            "{} holds no Parquet files; name a dataset's folder, or a CSV file",
            path.display()
        );
    }
    parts.sort();
    Ok(parts)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("truncated or not Parquet: {cause}; copy it again"))
}

/// `rows` counts the rows of all files so far.
fn add_file(path: &Path, query: &Query, runs: &mut Runs, rows: &mut usize) -> Result<()> {
    let file = File::open(path).map_err(|cause| Error::input(cause.to_string()))?;
    let plain_types = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, plain_types)
        .map_err(damaged)?;
    let all: Vec<String> = builder.schema().fields().iter().map(|it| it.name().clone()).collect();
    let columns = query.columns(&all)?;
    let names: Vec<String> = columns.iter().map(|&column| all[column].clone()).collect();
    if !runs.names.is_empty() && runs.names != names {
        refuse!("its columns differ from the other files'; keep one table in a folder");
    }
    runs.names.clone_from(&names);
    let mask = ProjectionMask::roots(builder.parquet_schema(), columns);
    for batch in builder.with_projection(mask).build().map_err(damaged)? {
        let batch = batch.map_err(damaged)?;
        let arrays: Vec<_> = names.iter().map(|name| batch.column_by_name(name)).collect();
        for row in 0..batch.num_rows() {
            let cells = arrays.iter().zip(&names).map(|(array, name)| {
                match array.and_then(|array| cell(array, row)) {
                    Some(cell) => Ok(cell),
                    None => refuse!("the column {} holds neither numbers nor text", quoted(name)),
                }
            });
            *rows += 1;
            runs.offer(
                Run { place: Place::Row(*rows), cells: cells.collect::<Result<_>>()? },
                query,
            )?;
        }
    }
    Ok(())
}

fn cell(array: &dyn Array, row: usize) -> Option<Cell> {
    let number = match array.data_type() {
        _ if array.is_null(row) => f64::NAN,
        DataType::Utf8 => return Some(Cell::Text(array.as_string::<i32>().value(row).to_owned())),
        DataType::Boolean => return Some(Cell::Text(array.as_boolean().value(row).to_string())),
        DataType::Float64 => array.as_primitive::<types::Float64Type>().value(row),
        DataType::Float32 => array.as_primitive::<types::Float32Type>().value(row).into(),
        DataType::Int64 => array.as_primitive::<types::Int64Type>().value(row) as f64,
        DataType::Int32 => array.as_primitive::<types::Int32Type>().value(row).into(),
        DataType::Int16 => array.as_primitive::<types::Int16Type>().value(row).into(),
        DataType::Int8 => array.as_primitive::<types::Int8Type>().value(row).into(),
        DataType::UInt64 => array.as_primitive::<types::UInt64Type>().value(row) as f64,
        DataType::UInt32 => array.as_primitive::<types::UInt32Type>().value(row).into(),
        DataType::UInt16 => array.as_primitive::<types::UInt16Type>().value(row).into(),
        DataType::UInt8 => array.as_primitive::<types::UInt8Type>().value(row).into(),
        _ => return None,
    };
    Some(if number.is_finite() { Cell::Number(number) } else { Cell::Text(String::new()) })
}
