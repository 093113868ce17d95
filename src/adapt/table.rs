//! Every loop of every step as Parquet, written as the steps go by.

use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, Float64Builder, Int64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;

use super::experiment::Contender;
use super::step::Step;
use crate::error::{Error, Result};
use crate::files::output::{Output, Stream};
use crate::files::parquet::{properties, schema};

const FORMAT: u32 = 1;
const BATCH_ROWS: usize = 1 << 12;
const GROUP_ROWS: usize = 1 << 17;

const TEXTS: [&str; 5] = ["application", "kind", "contender", "loop_name", "technique"];
const INTEGERS: [&str; 2] = ["seed", "step"];
const REALS: [&str; 4] = ["start_s", "t_par", "load_imbalance", "step_t_fastest"];

#[derive(Default)]
struct Columns {
    texts: [StringBuilder; TEXTS.len()],
    integers: [Int64Builder; INTEGERS.len()],
    reals: [Float64Builder; REALS.len()],
}

impl Columns {
    fn take(&mut self) -> Result<RecordBatch> {
        let texts = self.texts.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
        let integers = self.integers.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
        let reals = self.reals.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
        let names = TEXTS.into_iter().chain(INTEGERS).chain(REALS);
        let columns = Vec::from_iter(names.zip(texts.chain(integers).chain(reals)));
        RecordBatch::try_new(schema(&columns), columns.into_iter().map(|it| it.1).collect())
            .map_err(failed)
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::failure(format!("cannot encode the steps: {cause}"))
}

/// A Parquet file with a row for each loop, step, seed and contender. It appears on
/// [`finish`](Self::finish), and not at all if it is dropped before.
pub struct StepTable {
    out: Output,
    file: Stream,
    /// Its buffer is emptied into the file after each batch.
    writer: ArrowWriter<Vec<u8>>,
    columns: Columns,
}

impl StepTable {
    /// Starts a table. Only with `force` may it replace a file.
    pub fn create(path: impl AsRef<Path>, force: bool) -> Result<Self> {
        let (out, mut columns) = (Output::file(path.as_ref(), force)?, Columns::default());
        let properties = properties("loopcast.steps.format", FORMAT)
            .set_max_row_group_row_count(Some(GROUP_ROWS));
        let writer =
            ArrowWriter::try_new(Vec::new(), columns.take()?.schema(), Some(properties.build()));
        Ok(Self { file: out.stream(None)?, out, writer: writer.map_err(failed)?, columns })
    }

    /// Adds the rows of a step.
    pub fn add(&mut self, step: &Step) -> Result<()> {
        let (experiment, contender) = (step.experiment, step.name());
        let kind = match experiment.contender(step.contender) {
            Contender::Agent(_) => "agent",
            Contender::Fixed(_) => "fixed",
            Contender::Oracle => "oracle",
        };
        let fastest_s = step.fastest_s[experiment.nominal as usize].expect("the baselines run");
        let Columns { texts, integers, reals } = &mut self.columns;
        for (run, part) in step.loops.iter().zip(&experiment.application.loops) {
            let technique = experiment.techniques[run.technique].to_string();
            let names = [experiment.name.as_str(), kind, &contender, &part.name, &technique];
            let measures = [run.start_s, run.t_par, run.load_imbalance, fastest_s];
            for seed in step.seeds.clone() {
                let indices = [seed.into(), step.index as i64];
                texts.iter_mut().zip(names).for_each(|(column, it)| column.append_value(it));
                integers.iter_mut().zip(indices).for_each(|(column, it)| column.append_value(it));
                reals.iter_mut().zip(measures).for_each(|(column, it)| column.append_value(it));
            }
        }
        if reals[0].len() >= BATCH_ROWS { self.write_batch() } else { Ok(()) }
    }

    fn write_batch(&mut self) -> Result<()> {
        self.writer.write(&self.columns.take()?).map_err(failed)?;
        self.file.write(std::mem::take(self.writer.inner_mut()))
    }

    /// Completes the file and puts it in its place.
    pub fn finish(mut self) -> Result<()> {
        self.write_batch()?;
        self.file.write(self.writer.into_inner().map_err(failed)?)?;
        self.file.finish()?;
        self.out.commit()
    }
}
