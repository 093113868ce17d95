//! A dataset as one CSV file.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch};

use super::read::{self, Dataset};
use crate::error::{Error, Result, quoted, refuse};
use crate::files::output::{Output, inert};

/// Writes these columns, or all if none is named, and returns the number of rows.
pub(crate) fn export(
    dataset: &Dataset,
    columns: &[String],
    out: Output,
    progress: &dyn Fn(f64),
) -> Result<u64> {
    let (mut stream, mut names, mut rows) = (out.stream(None)?, columns.to_vec(), 0);
    for (at, file) in dataset.files.iter().enumerate() {
        progress(at as f64 / dataset.files.len() as f64);
        read::batches(file, None, |batch| {
            if names.is_empty() {
                names = batch.schema().fields().iter().map(|field| field.name().clone()).collect();
            }
            stream.write(lines(batch, &names, rows == 0)?)?;
            rows += batch.num_rows() as u64;
            Ok(())
        })?;
    }
    stream.finish()?;
    out.commit().map(|()| rows)
}

fn lines(batch: &RecordBatch, names: &[String], with_header: bool) -> Result<Vec<u8>> {
    let column = |name: &String| match batch.column_by_name(name) {
        Some(column) => Ok(column),
        None => refuse!("there is no column {}; `loopcast dataset info` lists them", quoted(name)),
    };
    let columns = names.iter().map(column).collect::<Result<Vec<_>>>()?;
    let (mut writer, failed) = (csv::Writer::from_writer(Vec::new()), |cause: csv::Error| {
        Error::failure(cause.to_string())
    });
    if with_header {
        writer.write_record(names.iter().map(|name| inert(name).into_owned())).map_err(failed)?;
    }
    for row in 0..batch.num_rows() {
        let cells = columns.iter().map(|column| cell(column, row)).collect::<Option<Vec<String>>>();
        let Some(cells) = cells else {
            refuse!("a column holds neither text nor 64-bit numbers; leave it out with --column");
        };
        writer.write_record(cells).map_err(failed)?;
    }
    writer.into_inner().map_err(|cause| Error::failure(cause.to_string()))
}

/// Reals have the fewest digits that read back as the same bits.
fn cell(column: &ArrayRef, row: usize) -> Option<String> {
    let real = || Some(format!("{:?}", column.as_primitive_opt::<Float64Type>()?.value(row)));
    let integer = || Some(column.as_primitive_opt::<Int64Type>()?.value(row).to_string());
    let text = || Some(inert(column.as_string_opt::<i32>()?.value(row)).into_owned());
    if column.is_null(row) { Some(String::new()) } else { real().or_else(integer).or_else(text) }
}
