//! A part of a dataset as Parquet, with a row for each scenario and technique.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::compute_leaves;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::{Ids, Span, Sweep, manifest, repeated};
use crate::engine::Outcome;
use crate::error::{Error, Result};
use crate::files::description::Description;
use crate::scenario::recipe::Network;
use crate::scenario::stats::Stats;
use crate::technique::Technique;

/// The key under which each part carries the format's version.
pub(super) const FORMAT_KEY: &str = "loopcast.format";

/// Declares the columns that repeat a sweep's keys as text, which is empty where a key is left out.
macro_rules! parameters {
    ($($column:ident: $key:literal,)*) => {
        #[derive(Default)]
        pub(super) struct Parameters {
            $(pub $column: String,)*
            pub network: Network,
            /// The cells that the sweep's values took from its table of rows.
            pub cells: Vec<String>,
        }

        impl Parameters {
            const TEXTS: &[(&str, fn(&Self) -> &str)] = &[$((stringify!($column), |it| &it.$column),)*];

            pub fn of(description: &Description, network: Network, cells: Vec<String>) -> Self {
                Self { $($column: description.text($key).unwrap_or("").to_owned(),)* network, cells }
            }
        }
    };
}

// `column` and `order` are reserved words of SQL.
parameters! {
    cost: "cost",
    shape: "shape",
    costs: "costs",
    cost_column: "column",
    cost_unit: "cost_unit",
    task_kind: "task_kind",
    task_order: "order",
    speed: "speed",
    platform: "platform",
    master: "master",
    availability: "availability",
    availability_file: "availability_file",
    availability_cycle: "availability_cycle",
}

/// What the rows of one scenario have in common.
pub(super) struct Record {
    pub ids: Ids,
    pub parameters: Parameters,
    pub stats: Stats,
}

/// What a row keeps of its run's outcome, in less than half the memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Measures {
    pub t_par: f64,
    pub chunks: u32,
    load_imbalance: f64,
    master_utilisation: f64,
}

impl Measures {
    pub fn of(
        &Outcome { t_par, chunks, load_imbalance, master_utilisation, .. }: &Outcome,
    ) -> Self {
        Self { t_par, chunks, load_imbalance, master_utilisation }
    }
}

/// Consecutive scenarios of a sweep.
pub(super) struct Rows {
    sweep_id: String,
    techniques: Vec<Technique>,
    /// The name of each of the parameters' cells, and whether it is a number.
    cells: Vec<(String, bool)>,
    pub records: Vec<Record>,
    /// For each technique of each record.
    pub outcomes: Vec<Measures>,
}

impl Rows {
    pub fn new(sweep: &Sweep) -> Self {
        Self {
            sweep_id: format!("{:016x}", sweep.id),
            techniques: sweep.techniques.clone(),
            cells: sweep
                .columns()
                .map(|(name, numeric)| (format!("row_{name}"), numeric))
                .collect(),
            records: Vec::new(),
            outcomes: Vec::new(),
        }
    }

    /// Hands the rows over, and starts again with none.
    pub fn take(&mut self) -> Self {
        Self {
            sweep_id: self.sweep_id.clone(),
            techniques: self.techniques.clone(),
            cells: self.cells.clone(),
            records: std::mem::take(&mut self.records),
            outcomes: std::mem::take(&mut self.outcomes),
        }
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.records.first()?.ids.scenario..self.records.last()?.ids.scenario + 1)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        self.parquet()
            .map_err(|cause| Error::failure(format!("cannot encode the dataset: {cause}")))
    }

    fn parquet(&self) -> Result<Vec<u8>, ParquetError> {
        let version = KeyValue::new(FORMAT_KEY.to_owned(), manifest::FORMAT.version().to_string());
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_key_value_metadata(Some(vec![version]))
            .set_offset_index_disabled(true)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled("scenario".into(), EnabledStatistics::Chunk);
        // Hardly any two runs take the same time, so a dictionary of those would not pay.
        for column in ["tau", "t_par", "load_imbalance", "master_utilisation"] {
            properties = properties.set_column_dictionary_enabled(column.into(), false);
        }
        let columns = self.columns();
        let field = |(name, values): &(&str, ArrayRef)| {
            Field::new(*name, values.data_type().clone(), false)
        };
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        let (mut file, writers) =
            ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?
                .into_serialized_writer()?;
        let descriptions = file.schema_descr().columns().to_vec();
        let mut group = file.next_row_group()?;
        for (at, mut writer) in writers.create_column_writers(0)?.into_iter().enumerate() {
            let values = &columns[at].1;
            if values.len() == self.outcomes.len() {
                compute_leaves(schema.field(at), values)?
                    .iter()
                    .try_for_each(|it| writer.write(it))?;
                writer.close()?.append_to_row_group(&mut group)?;
            } else {
                let (bytes, result) =
                    repeated::encode(descriptions[at].clone(), values, self.techniques.len())?;
                group.append_column(&bytes, result)?;
            }
        }
        group.close()?;
        file.into_inner()
    }

    /// The columns by name. Each has a value for every row, or one for every scenario.
    pub fn columns(&self) -> Vec<(&str, ArrayRef)> {
        let names: Vec<String> = self.techniques.iter().map(ToString::to_string).collect();
        let (records, outcomes) = (|| self.records.iter(), || self.outcomes.iter());
        let rows = || records().flat_map(|record| repeat_n(record, names.len()));
        let least = |(record, technique): (&Record, &Technique)| {
            technique.least_tasks(record.stats.tasks, record.stats.workers).unwrap_or(1).into()
        };
        let mut columns = vec![
            // By row, so that Parquet's writer adds its statistics.
            ("scenario", integers(rows().map(|it| it.ids.scenario))),
            ("group_id", integers(records().map(|it| it.ids.group))),
            ("technique", texts(records().flat_map(|_| names.iter().map(String::as_str)))),
            ("tasks", integers(records().map(|it| it.stats.tasks.into()))),
            ("workers", integers(records().map(|it| it.stats.workers.into()))),
            ("tau", reals(rows().zip(outcomes()).map(|(it, run)| run.t_par / it.stats.t_ideal))),
            ("t_par", reals(outcomes().map(|run| run.t_par))),
            ("chunks", integers(outcomes().map(|run| run.chunks.into()))),
            ("least_chunk", integers(rows().zip(self.techniques.iter().cycle()).map(least))),
            ("load_imbalance", reals(outcomes().map(|run| run.load_imbalance))),
            ("master_utilisation", reals(outcomes().map(|run| run.master_utilisation))),
        ];
        let mut stats: Vec<Stats> = records().map(|it| it.stats).collect();
        for &(name, field) in Stats::COLUMNS {
            columns.push((name, reals(stats.iter_mut().map(|it| *field(it)))));
        }
        columns.extend([
            ("latency_s", reals(records().map(|it| it.parameters.network.latency_s))),
            ("bandwidth", reals(records().map(|it| it.parameters.network.bandwidth))),
            ("message_bytes", integers(records().map(|it| it.parameters.network.message_bytes))),
        ]);
        for &(name, field) in Parameters::TEXTS {
            columns.push((name, texts(records().map(|it| field(&it.parameters)))));
        }
        for (at, (name, numeric)) in self.cells.iter().enumerate() {
            let cells = records().map(|it| it.parameters.cells[at].as_str());
            let values = match numeric {
                true => reals(cells.map(|cell| cell.parse().unwrap_or_default())),
                false => texts(cells),
            };
            columns.push((name, values));
        }
        columns.extend([
            ("setting_id", integers(records().map(|it| it.ids.setting))),
            ("replication", integers(records().map(|it| it.ids.replication))),
            ("sweep_id", texts(records().map(|_| self.sweep_id.as_str()))),
        ]);
        columns
    }
}

fn integers(values: impl Iterator<Item = u64>) -> ArrayRef {
    Arc::new(Int64Array::from(values.map(|value| value as i64).collect::<Vec<_>>()))
}

fn reals(values: impl Iterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from(values.collect::<Vec<_>>()))
}

fn texts<'a>(values: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringArray::from(values.collect::<Vec<_>>()))
}
