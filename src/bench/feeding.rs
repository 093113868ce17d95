//! Whether the host can keep a large GPU busy, and how many lanes a long run keeps busy.

use std::sync::Arc;

use serde::Serialize;

use super::load::simulate;
use super::stand_in::{self, StandIn};
use super::{Adapter, Rig, same_bits};
use crate::Scenario;
use crate::engine::gpu::{Feeder, Pacing};
use crate::engine::{Backend, Run};
use crate::error::Result;
use crate::scenario::costs::Costs;
use crate::scenario::machine::{Load, Machine, Speeds};
use crate::scenario::shape::Shape;

#[derive(Debug, Serialize)]
pub(crate) struct Feeding {
    pub scenarios: u64,
    pub lanes: u32,
    pub rounds: u64,
    /// The feeding thread's processor time for each run that the stand-in ended.
    pub feeder_us_per_run: f64,
    /// Of all the stand-in's lane steps until the last run had entered, those that were taken.
    pub busy_lanes: f64,
    pub cpu_chunk_share: f64,
    /// Of one long run on the first adapter, with the real shaders.
    pub wide_chunks_per_step: Option<f64>,
}

pub(crate) fn measure(rig: &Rig, scenarios: u64) -> Result<Feeding> {
    let tuning = stand_in::tuning();
    // It waits for the host, as if that had cores enough to draw scenarios at a GPU's pace.
    let pacing = Pacing { patience: Pacing::TIMING.patience, ..Pacing::WORKING };
    let feeder = Feeder::new("a stand-in", Arc::new(StandIn::new()), tuning, pacing);
    let mut engine = rig.cpu()?.on(Backend::Auto, vec![feeder.clone()]);
    let chunks = simulate(&mut engine, &rig.broad(scenarios)?, |_| true)?;
    let (counters, lanes) = (feeder.counters(), tuning.choice.lanes);
    let fed = counters.lanes_while_fed;
    Ok(Feeding {
        scenarios,
        lanes,
        rounds: fed.rounds,
        feeder_us_per_run: 1e6 * counters.feeder_s / counters.runs.max(1) as f64,
        busy_lanes: fed.busy / (fed.rounds.max(1) * u64::from(lanes)) as f64,
        cpu_chunk_share: engine.log.chunks_cpu as f64 / chunks as f64,
        wide_chunks_per_step: rig
            .adapters
            .first()
            .map(|it| wide_chunks_per_step(rig, it))
            .transpose()?,
    })
}

/// SS with N = 2^20 and P = 1,024, exponential costs and unequal workers.
fn wide_chunks_per_step(rig: &Rig, adapter: &Adapter) -> Result<f64> {
    let costs = Costs::drawn(1 << 20, "exponential:mean=3e8", None, Shape::Flat)?;
    let machine = Machine::new(Speeds::Listed(vec![(1024, 1e9)]), Load::parse(super::VARYING)?)?;
    let scenario =
        Scenario::new(costs.draw(rig.seed, 1e9)?, machine.draw(rig.seed)?, 1e-5, 1.66e-5)?;
    let run = [Run::new(&scenario, "SS".parse()?)];
    let (mut engine, feeder) = rig.alone(&adapter.gpu, adapter.tuning)?;
    same_bits(&adapter.gpu, &engine.run(&run)?, &rig.cpu()?.run(&run)?)?;
    let counters = feeder.counters();
    Ok(counters.wide_chunks as f64 / counters.wide_steps as f64)
}
