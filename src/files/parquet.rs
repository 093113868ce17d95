//! The one Parquet reader, and the settings that every Parquet writer starts from.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, downcast_integer_array, types};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use crate::error::{Error, ErrorKind, Result};

/// Compression with zstd, and the format's version under `key` in the file's metadata.
pub(crate) fn properties(key: &str, version: u32) -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(vec![KeyValue::new(key.to_owned(), version.to_string())]))
}

/// The schema of named columns in which no value is missing.
pub(crate) fn schema(columns: &[(&str, ArrayRef)]) -> SchemaRef {
    let fields = columns.iter().map(|(name, it)| Field::new(*name, it.data_type().clone(), false));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Whether pyarrow and others take a file of this name for a part of its folder's table.
pub(crate) fn is_table_file(name: &str) -> bool {
    name.ends_with(".parquet") && !name.starts_with(['_', '.'])
}

/// The file itself, or the parts of a folder's table in the order of their names.
pub(crate) fn table_files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let names = super::output::names_in(path)?.into_iter();
    Ok(names.filter(|name| is_table_file(name)).map(|name| path.join(name)).collect())
}

/// An open file. Its errors leave it to the caller to name the file.
pub(crate) struct Reader {
    builder: ParquetRecordBatchReaderBuilder<File>,
    /// What to advise if the file is damaged.
    remedy: &'static str,
}

fn damaged(cause: impl Display, remedy: &str) -> Error {
    Error::new(ErrorKind::Damaged, format!("truncated or not Parquet: {cause}; {remedy}"))
}

impl Reader {
    pub fn open(path: &Path, remedy: &'static str) -> Result<Self> {
        let file =
            File::open(path).map_err(|it| Error::new(ErrorKind::Unreadable, it.to_string()))?;
        // Other tools store Arrow types such as large strings. Without those, all text is `Utf8`.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options);
        Ok(Self { builder: builder.map_err(|cause| damaged(cause, remedy))?, remedy })
    }

    pub fn schema(&self) -> SchemaRef {
        self.builder.schema().clone()
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        let entries = self.builder.metadata().file_metadata().key_value_metadata()?;
        entries.iter().find(|entry| entry.key == key)?.value.as_deref()
    }

    /// Calls `visit` with each batch of rows. Only the `wanted` columns are decoded.
    pub fn batches(
        self,
        wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (schema, Self { builder, remedy }) = (self.schema(), self);
        let columns = (0..schema.fields().len()).filter(|&at| wanted(schema.field(at).name()));
        let mask = ProjectionMask::roots(builder.parquet_schema(), columns);
        let mut batches =
            builder.with_projection(mask).build().map_err(|it| damaged(it, remedy))?;
        batches.try_for_each(|batch| visit(batch.map_err(|it| damaged(it, remedy))?))
    }
}

pub(crate) fn column_names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

/// One cell, whatever the width of its column's type.
pub(crate) enum Value<'a> {
    Missing,
    Integer(i128),
    Real(f64),
    Text(&'a str),
}

/// `None` if the column holds neither numbers nor text.
pub(crate) fn value(column: &dyn Array, row: usize) -> Option<Value<'_>> {
    if column.is_null(row) {
        return Some(Value::Missing);
    }
    Some(downcast_integer_array!(
        column => Value::Integer(column.value(row).into()),
        DataType::Float64 => Value::Real(column.as_primitive::<types::Float64Type>().value(row)),
        DataType::Float32 => Value::Real(column.as_primitive::<types::Float32Type>().value(row).into()),
        DataType::Utf8 => Value::Text(column.as_string::<i32>().value(row)),
        DataType::Boolean => Value::Text(if column.as_boolean().value(row) { "true" } else { "false" }),
        _ => return None,
    ))
}
