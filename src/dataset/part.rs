//! Reads one Parquet file of a dataset, of any version.

use std::path::Path;

use arrow_array::{Array, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::SchemaRef;

use crate::error::{Result, quoted, refuse};
use crate::files::parquet::{Reader, column_names};
use crate::version::Format;

/// A new optional column needs no new version. A new required one needs a step that fills it in.
pub(super) const FORMAT: Format<RecordBatch> = Format(&[]);
/// The version's key in a file's metadata. A file that another tool saved without it has version 1.
pub(super) const FORMAT_KEY: &str = "loopcast.format";
/// The column that holds a technique's formula, in datasets that have any.
pub(super) const FORMULA: &str = "formula";
/// In datasets with failures: 1 if the run finished, and else 0. Its times are then missing.
pub(super) const FINISHED: &str = "finished";
pub(super) const REMEDY: &str = "copy the dataset again, or run its sweep again";

/// The file, its version, and its columns once it is upgraded.
fn open(path: &Path) -> Result<(Reader, u64, SchemaRef)> {
    let reader = Reader::open(path, REMEDY)?;
    let text = reader.metadata(FORMAT_KEY).unwrap_or("1");
    let Ok(version) = text.parse() else {
        refuse!(Damaged: "its format, {}, is not a number; {REMEDY}", quoted(text));
    };
    let mut empty = RecordBatch::new_empty(reader.schema());
    FORMAT.upgrade(version, &mut empty)?;
    Ok((reader, version, empty.schema()))
}

pub(super) fn schema(path: &Path) -> Result<SchemaRef> {
    Ok(open(path).map_err(|error| error.in_file(path))?.2)
}

pub(super) fn columns(path: &Path) -> Result<Vec<String>> {
    schema(path).map(|schema| column_names(&schema))
}

/// Calls `visit` with a file's rows, which have at least those `wanted` columns that the file has.
pub(super) fn batches(
    path: &Path,
    wanted: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let read = open(path).and_then(|(reader, version, _)| {
        // An upgrade step may need any column.
        let wanted = |name: &str| version < FORMAT.version().into() || wanted(name);
        reader.batches(wanted, |mut it| FORMAT.upgrade(version, &mut it).and_then(|()| visit(&it)))
    });
    read.map_err(|error| if error.is_bad_input() { error.in_file(path) } else { error })
}

pub(super) fn integers<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a Int64Array> {
    required(batch, name, "64-bit integers")
}

#[cfg_attr(not(feature = "train"), expect(dead_code))]
pub(super) fn reals<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a Float64Array> {
    required(batch, name, "64-bit floats")
}

pub(super) fn texts<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a StringArray> {
    required(batch, name, "text")
}

fn required<'a, T: Array + 'static>(
    rows: &'a RecordBatch,
    name: &str,
    kind: &str,
) -> Result<&'a T> {
    let Some(column) = rows.column_by_name(name) else {
        refuse!("the column {name} is missing; keep every column that `loopcast sweep` writes");
    };
    match column.as_any().downcast_ref() {
        Some(values) if column.null_count() == 0 => Ok(values),
        _ => refuse!("the column {name} must hold {kind}, with none missing"),
    }
}
