//! What the kernel does for each chunk.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Adapter, Rig, TECHNIQUES, VARYING, batch, chunks};
use crate::Technique;
use crate::engine::gpu::{TALLIED, Tuning};
use crate::error::Result;

const WORKERS: u32 = 256;

/// Calls per chunk, by the shader function's name.
#[derive(Debug, Serialize)]
pub(crate) struct Operations {
    pub technique: Technique,
    pub availability: &'static str,
    pub per_chunk: Map<String, Value>,
}

pub(crate) fn operations(rig: &Rig, adapter: &Adapter) -> Result<Vec<Operations>> {
    let mut all = Vec::new();
    for technique in TECHNIQUES {
        for (availability, text) in [("fixed", "uniform:low=0.1,high=1"), ("varying", VARYING)] {
            let (mut engine, feeder) =
                rig.alone(&adapter.gpu, Tuning { tallies: true, ..adapter.tuning })?;
            let technique = technique.parse()?;
            let chunks =
                chunks(&engine.run(&batch(&rig.scenarios(WORKERS, text)?, technique, 8))?);
            let per_chunk = TALLIED
                .iter()
                .zip(feeder.counters().tallies)
                .map(|(&name, calls)| (name.to_owned(), (calls as f64 / chunks).into()));
            all.push(Operations { technique, availability, per_chunk: per_chunk.collect() });
        }
    }
    Ok(all)
}
