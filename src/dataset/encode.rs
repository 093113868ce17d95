//! A part of a dataset as Parquet, with a row for each scenario and technique.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::compute_leaves;
use parquet::errors::ParquetError;
use parquet::file::properties::EnabledStatistics;

use super::drawn::{Finished, Measures, Record, Span, TEXT_KEYS};
use super::extras::{Extras, Flexibility};
use super::numbers::{self, LAW_KEYS};
use super::part::{self, FINISHED, FORMULA};
use super::repeated;
use super::sweep::Sweep;
use crate::error::{Error, Result};
use crate::files::parquet::properties;
use crate::scenario::stats::Stats;
use crate::study::standing::worker_hours;
use crate::technique::Technique;

/// A part has about this many rows, unless a checkpoint or a gap in the scenarios cuts it short.
const PART_ROWS: usize = 1 << 17;

/// The measures that differ from run to run.
const BY_RUN: [&str; 11] = [
    "tau",
    "t_par",
    "load_imbalance",
    "master_utilisation",
    "finish_spread",
    "t_par_nominal",
    "work_lost",
    "work_repeated",
    "energy_j",
    "worker_hours",
    "run_cost",
];
/// The name of the law of each of [`LAW_KEYS`].
const LAW_COLUMNS: [&str; 4] =
    ["drawn_cost_law", "drawn_shape_law", "drawn_speed_law", "drawn_availability_law"];

pub(super) fn part_scenarios(sweep: &Sweep) -> usize {
    (PART_ROWS / sweep.techniques.len()).next_power_of_two().min(1 << 14)
}

/// Consecutive scenarios of a sweep.
#[derive(Default)]
pub(super) struct Rows {
    pub records: Vec<Record>,
    /// For each technique of each record.
    pub outcomes: Vec<Measures>,
}

impl Rows {
    pub fn push(&mut self, (record, outcomes): Finished) {
        self.records.push(record);
        self.outcomes.extend(outcomes);
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.records.first()?.ids.scenario..self.records.last()?.ids.scenario + 1)
    }

    pub fn encode(&self, sweep: &Sweep) -> Result<Vec<u8>> {
        encode(&self.columns(sweep), sweep.techniques.len(), |name| may_be_null(name, sweep.extras))
    }

    /// The columns by name. Each has a value for every row, or one for every scenario.
    pub fn columns<'a>(&self, sweep: &'a Sweep) -> Vec<(&'a str, ArrayRef)> {
        let names: Vec<String> = sweep.techniques.iter().map(ToString::to_string).collect();
        let (records, outcomes) = (|| self.records.iter(), || self.outcomes.iter());
        let rows = || records().flat_map(|record| repeat_n(record, names.len()));
        let least = |(record, technique): (&Record, &Technique)| {
            technique.least_tasks(record.stats.tasks, record.stats.workers).unwrap_or(1).into()
        };
        let if_finished = |of: fn(&Measures) -> f64| {
            finite(
                outcomes().map(|run| if run.t_par.is_finite() { of(run) } else { f64::INFINITY }),
            )
        };
        let mut columns = vec![
            // By row, so that Parquet's writer adds its statistics.
            ("scenario", integers(rows().map(|it| it.ids.scenario))),
            ("group_id", integers(records().map(|it| it.ids.group))),
            ("technique", texts(records().flat_map(|_| names.iter().map(String::as_str)))),
            ("tasks", integers(records().map(|it| it.stats.tasks.into()))),
            ("workers", integers(records().map(|it| it.stats.workers.into()))),
            ("tau", finite(rows().zip(outcomes()).map(|(it, run)| run.t_par / it.stats.t_ideal))),
            ("t_par", if_finished(|run| run.t_par)),
            ("chunks", integers(outcomes().map(|run| run.chunks.into()))),
            ("least_chunk", integers(rows().zip(sweep.techniques.iter().cycle()).map(least))),
            ("load_imbalance", if_finished(|run| run.load_imbalance)),
            ("master_utilisation", if_finished(|run| run.master_utilisation)),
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
        if sweep.extras.drawn {
            for (key, name) in LAW_KEYS.into_iter().zip(LAW_COLUMNS) {
                let at = TEXT_KEYS.iter().position(|&it| it == key).expect("its text is kept");
                columns.push((
                    name,
                    texts(records().map(|it| numbers::law(&it.parameters.texts[at]))),
                ));
            }
            for (at, name) in sweep.number_columns().into_iter().enumerate() {
                let values = Float64Array::from_iter(records().map(|it| it.parameters.numbers[at]));
                columns.push((name, Arc::new(values)));
            }
        }
        if sweep.extras.finish_spread {
            columns.push(("finish_spread", if_finished(|run| run.finish_spread)));
        }
        if sweep.extras.flexibility.is_some() {
            columns.push(("t_par_nominal", reals(outcomes().map(|run| run.t_par_nominal))));
        }
        let Extras { failures, energy, price, .. } = sweep.extras;
        if failures {
            let share = |of: fn(&Measures) -> f64| {
                let total_flop = |it: &Record| it.stats.cost_mean_flop * f64::from(it.stats.tasks);
                reals(rows().zip(outcomes()).map(|(it, run)| of(run) / total_flop(it)))
            };
            let recovery = |it: &Record| if it.stats.reissue == 1.0 { "reissue" } else { "none" };
            columns.extend([
                (FINISHED, integers(outcomes().map(|run| run.t_par.is_finite().into()))),
                ("work_lost", share(|run| run.lost_flop)),
                ("work_repeated", share(|run| run.repeated_flop)),
                ("recovery", texts(records().map(recovery))),
                ("failures", texts(records().map(|it| it.parameters.failures.as_str()))),
            ]);
            for &(name, field) in Stats::FAILURE_COLUMNS {
                columns.push((name, reals(stats.iter_mut().map(|it| *field(it)))));
            }
        }
        if energy {
            columns.push(("energy_j", if_finished(|run| run.energy_j)));
        }
        let hours =
            || rows().zip(outcomes()).map(|(it, run)| worker_hours(it.stats.workers, run.t_par));
        if energy || price {
            columns.push(("worker_hours", finite(hours())));
        }
        if price {
            let prices = rows().map(|it| it.parameters.price.unwrap_or(f64::INFINITY));
            columns.push((
                "run_cost",
                finite(hours().zip(prices).map(|(hours, price)| hours * price)),
            ));
        }
        add_derived(&mut columns, &sweep.techniques, sweep.extras);
        columns
    }
}

/// Whether a column may lack values: for a parameter that a scenario lacks, or for an unfinished run.
pub(super) fn may_be_null(name: &str, extras: Extras) -> bool {
    let is_measure = BY_RUN.contains(&name) || Flexibility::COLUMNS.contains(&name);
    name.starts_with(numbers::PREFIX)
        || ["energy_j", "run_cost"].contains(&name)
        || extras.failures && is_measure
}

/// Whether a column depends on which techniques the dataset has.
pub(super) fn is_derived(name: &str) -> bool {
    name == FORMULA || Flexibility::COLUMNS.contains(&name)
}

/// Adds those columns. The first column must have a value for every row.
pub(super) fn add_derived(
    columns: &mut Vec<(&str, ArrayRef)>,
    techniques: &[Technique],
    extras: Extras,
) {
    let column = |name| {
        let found = columns.iter().find(|it| it.0 == name)?;
        let values = found.1.as_primitive_opt::<Float64Type>()?.iter();
        Some(Vec::from_iter(values.map(|it| it.unwrap_or(f64::INFINITY))))
    };
    if let Some(flexibility) = extras.flexibility
        && let Some((t_par, nominal_s)) = column("t_par").zip(column("t_par_nominal"))
    {
        let values = flexibility.columns(&t_par, &nominal_s, techniques.len());
        columns
            .extend(Flexibility::COLUMNS.into_iter().zip(values.map(|it| finite(it.into_iter()))));
    }
    if techniques.iter().any(|it| it.formula().is_some()) {
        let formulas = techniques.iter().map(|it| it.formula().unwrap_or("")).cycle();
        columns.push((FORMULA, texts(formulas.take(columns[0].1.len()))));
    }
}

/// A file of these columns, in which each scenario has so many `rows`. The first column has a value for
/// every row, and any other may have one for every scenario. Only the optional ones may lack values.
pub(super) fn encode(
    columns: &[(&str, ArrayRef)],
    rows: usize,
    is_optional: impl Fn(&str) -> bool,
) -> Result<Vec<u8>> {
    let field = |(name, it): &(&str, ArrayRef)| {
        Field::new(*name, it.data_type().clone(), is_optional(name))
    };
    let schema = Schema::new(columns.iter().map(field).collect::<Vec<_>>());
    parquet(columns, rows, schema)
        .map_err(|it| Error::failure(format!("cannot encode the dataset: {it}")))
}

fn parquet(
    columns: &[(&str, ArrayRef)],
    rows: usize,
    schema: Schema,
) -> Result<Vec<u8>, ParquetError> {
    let mut properties = properties(part::FORMAT_KEY, part::FORMAT.version())
        .set_offset_index_disabled(true)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_statistics_enabled("scenario".into(), EnabledStatistics::Chunk);
    // Hardly any two runs take the same time, so a dictionary of those would not pay.
    for column in BY_RUN.into_iter().chain(Flexibility::COLUMNS.into_iter().skip(1)) {
        properties = properties.set_column_dictionary_enabled(column.into(), false);
    }
    let schema = Arc::new(schema);
    let (mut file, writers) =
        ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build()))?
            .into_serialized_writer()?;
    let descriptions = file.schema_descr().columns().to_vec();
    let mut group = file.next_row_group()?;
    for (at, mut writer) in writers.create_column_writers(0)?.into_iter().enumerate() {
        let values = &columns[at].1;
        if values.len() == columns[0].1.len() {
            compute_leaves(schema.field(at), values)?.iter().try_for_each(|it| writer.write(it))?;
            writer.close()?.append_to_row_group(&mut group)?;
        } else {
            let (bytes, result) = repeated::encode(descriptions[at].clone(), values, rows)?;
            group.append_column(&bytes, result)?;
        }
    }
    group.close()?;
    file.into_inner()
}

fn integers(values: impl Iterator<Item = u64>) -> ArrayRef {
    Arc::new(Int64Array::from(values.map(|value| value as i64).collect::<Vec<_>>()))
}

fn reals(values: impl Iterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from(values.collect::<Vec<_>>()))
}

/// Values that are not finite are left out.
fn finite(values: impl Iterator<Item = f64>) -> ArrayRef {
    let values: Vec<f64> = values.collect();
    let present = values
        .iter()
        .any(|it| !it.is_finite())
        .then(|| values.iter().map(|it| it.is_finite()).collect());
    Arc::new(Float64Array::new(values.into(), present))
}

fn texts<'a>(values: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringArray::from(values.collect::<Vec<_>>()))
}
