//! Every loop of every step as Parquet, written as the steps go by.

use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, Float64Builder, Int64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::errors::ParquetError;

use super::experiment::{Contender, Experiment, Step};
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
    fn take(&mut self) -> Result<RecordBatch, ParquetError> {
        let texts = self.texts.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
        let integers = self.integers.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
        let reals = self.reals.iter_mut().map(|it| Arc::new(it.finish()) as ArrayRef);
        let columns =
            TEXTS.into_iter().chain(INTEGERS).chain(REALS).zip(texts.chain(integers).chain(reals));
        let columns = Vec::from_iter(columns);
        Ok(RecordBatch::try_new(schema(&columns), columns.into_iter().map(|it| it.1).collect())?)
    }
}

pub(crate) struct Rows {
    out: Output,
    file: Stream,
    /// Its buffer is emptied into the file after each batch.
    writer: ArrowWriter<Vec<u8>>,
    columns: Columns,
}

fn failed(cause: ParquetError) -> Error {
    Error::failure(format!("cannot encode the steps: {cause}"))
}

impl Rows {
    pub fn new(out: Output) -> Result<Self> {
        let properties = properties("loopcast.steps.format", FORMAT)
            .set_max_row_group_row_count(Some(GROUP_ROWS));
        let mut columns = Columns::default();
        let schema = columns.take().map_err(failed)?.schema();
        let writer =
            ArrowWriter::try_new(Vec::new(), schema, Some(properties.build())).map_err(failed)?;
        Ok(Self { file: out.stream(None)?, out, writer, columns })
    }

    pub fn add(&mut self, experiment: &Experiment, step: &Step) -> Result<()> {
        let kind = match step.contender {
            Contender::Agent(_) => "agent",
            Contender::Fixed(_) => "fixed",
            Contender::Oracle => "oracle",
        };
        let contender = experiment.name_of(step.contender);
        let fastest_s = step.fastest_s[experiment.nominal as usize].expect("the measures need it");
        for (turn, part) in step.turns.iter().zip(&experiment.application.loops) {
            let technique = experiment.techniques[turn.technique].to_string();
            let texts = [experiment.name.as_str(), kind, &contender, &part.name, &technique];
            let reals = [turn.start_s, turn.t_par, turn.load_imbalance, fastest_s];
            for seed in step.seeds.clone() {
                let (columns, integers) = (&mut self.columns, [seed.into(), step.step as i64]);
                columns
                    .texts
                    .iter_mut()
                    .zip(texts)
                    .for_each(|(column, it)| column.append_value(it));
                columns
                    .integers
                    .iter_mut()
                    .zip(integers)
                    .for_each(|(column, it)| column.append_value(it));
                columns
                    .reals
                    .iter_mut()
                    .zip(reals)
                    .for_each(|(column, it)| column.append_value(it));
            }
        }
        if self.columns.reals[0].len() >= BATCH_ROWS { self.store() } else { Ok(()) }
    }

    fn store(&mut self) -> Result<()> {
        self.writer.write(&self.columns.take().map_err(failed)?).map_err(failed)?;
        self.file.write(std::mem::take(self.writer.inner_mut()))
    }

    pub fn commit(mut self) -> Result<()> {
        self.store()?;
        self.file.write(self.writer.into_inner().map_err(failed)?)?;
        self.file.finish()?;
        self.out.commit()
    }
}
