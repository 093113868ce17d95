//! A part of a dataset as Parquet, with a row for each scenario and technique.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::compute_leaves;
use parquet::errors::ParquetError;
use parquet::file::properties::EnabledStatistics;

use super::drawn::{Record, Span, TEXT_KEYS};
use super::sweep::Sweep;
use super::{part, repeated};
use crate::engine::Outcome;
use crate::error::{Error, Result};
use crate::files::parquet::{properties, schema};
use crate::scenario::stats::Stats;
use crate::technique::Technique;

/// A part has about this many rows, unless a checkpoint or a gap in the scenarios cuts it short.
const PART_ROWS: usize = 1 << 17;

pub(super) fn part_scenarios(sweep: &Sweep) -> usize {
    (PART_ROWS / sweep.techniques.len()).next_power_of_two().min(1 << 14)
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
    pub fn of(outcome: &Outcome) -> Self {
        let Outcome { t_par, chunks, load_imbalance, master_utilisation, .. } = *outcome;
        Self { t_par, chunks, load_imbalance, master_utilisation }
    }
}

/// Consecutive scenarios of a sweep.
#[derive(Default)]
pub(super) struct Rows {
    pub records: Vec<Record>,
    /// For each technique of each record.
    pub outcomes: Vec<Measures>,
}

impl Rows {
    pub fn push(&mut self, (record, outcomes): (Record, Vec<Measures>)) {
        self.records.push(record);
        self.outcomes.extend(outcomes);
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.records.first()?.ids.scenario..self.records.last()?.ids.scenario + 1)
    }

    pub fn encode(&self, sweep: &Sweep) -> Result<Vec<u8>> {
        self.parquet(sweep).map_err(|it| Error::failure(format!("cannot encode the dataset: {it}")))
    }

    fn parquet(&self, sweep: &Sweep) -> Result<Vec<u8>, ParquetError> {
        let mut properties = properties(part::FORMAT_KEY, part::FORMAT.version())
            .set_offset_index_disabled(true)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled("scenario".into(), EnabledStatistics::Chunk);
        // Hardly any two runs take the same time, so a dictionary of those would not pay.
        for column in ["tau", "t_par", "load_imbalance", "master_utilisation"] {
            properties = properties.set_column_dictionary_enabled(column.into(), false);
        }
        let columns = self.columns(sweep);
        let schema = schema(&columns);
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
                    repeated::encode(descriptions[at].clone(), values, sweep.techniques.len())?;
                group.append_column(&bytes, result)?;
            }
        }
        group.close()?;
        file.into_inner()
    }

    /// The columns by name. Each has a value for every row, or one for every scenario.
    pub fn columns<'a>(&self, sweep: &'a Sweep) -> Vec<(&'a str, ArrayRef)> {
        let names: Vec<String> = sweep.techniques.iter().map(ToString::to_string).collect();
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
            ("least_chunk", integers(rows().zip(sweep.techniques.iter().cycle()).map(least))),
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
        for (at, key) in TEXT_KEYS.into_iter().enumerate() {
            // These two are reserved words of SQL.
            let name = match key {
                "column" => "cost_column",
                "order" => "task_order",
                key => key,
            };
            columns.push((name, texts(records().map(|it| it.parameters.texts[at].as_str()))));
        }
        for (at, (name, numeric)) in sweep.grid.iter().flat_map(|it| &it.cell_columns).enumerate() {
            let cells = records().map(|it| it.parameters.cells[at].as_str());
            let values = match numeric {
                true => reals(cells.map(|cell| cell.parse().unwrap_or_default())),
                false => texts(cells),
            };
            columns.push((name, values));
        }
        let sweep_id = format!("{:016x}", sweep.id);
        columns.extend([
            ("setting_id", integers(records().map(|it| it.ids.setting))),
            ("replication", integers(records().map(|it| it.ids.replication))),
            ("sweep_id", texts(records().map(|_| sweep_id.as_str()))),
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
