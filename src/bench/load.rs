//! The main load, `sweep broad`: its speed, the host's share of it, and how well it suits a GPU.

use serde::Serialize;

use super::{Adapter, Rig, stand_in};
use crate::dataset::{Bundle, Runner, Sweep};
use crate::engine::gpu::{Choice, Tuning};
use crate::engine::{Backend, Engine, Run, Unit};
use crate::error::{Error, Result};

#[derive(Debug, Serialize)]
pub(crate) struct Speed {
    pub scenarios: u64,
    pub cpu_rows_per_s: f64,
    /// Drawing, planning, statistics and writing, with the kernel left out.
    pub host_rows_per_s: f64,
    /// With the CPU and the adapters together, and the share of the chunks that the CPU then simulated.
    pub both_rows_per_s: Option<f64>,
    pub both_cpu_chunk_share: Option<f64>,
    /// Of the chunks, those in runs too long for the hardware GPU, or with none, for the stand-in.
    pub share_left_to_cpu: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Fit {
    pub scenarios: u64,
    pub lanes: u32,
    /// Of the lane steps dispatched until the last run had entered, those that handled a chunk.
    pub share_of_lane_steps_working: f64,
    pub uploaded_bytes_per_scenario: f64,
}

/// Simulates those of the sweep's runs that are `wanted`, and returns their chunks.
pub(super) fn simulate(
    engine: &mut Engine,
    sweep: &Sweep,
    wanted: impl Fn(&Run) -> bool + Sync,
) -> Result<u64> {
    let wanted = &wanted;
    let unit = |Bundle { bytes, draw, .. }| {
        Unit::new(bytes, move || {
            let mut runs = Vec::new();
            for scenario in draw()?.iter().map(|drawn| &drawn.scenario) {
                runs.extend(
                    sweep.techniques.iter().map(|&it| Run::new(scenario, it)).filter(wanted),
                );
            }
            Ok(((), runs))
        })
    };
    let mut chunks = 0;
    engine.stream(
        sweep.scenarios * sweep.techniques.len() as u64,
        sweep.bundles(Some(0..sweep.scenarios)).map(|bundle| bundle.map(unit)),
        |(), outcomes| {
            chunks += outcomes.iter().map(|outcome| u64::from(outcome.chunks)).sum::<u64>();
            Ok(())
        },
    )?;
    Ok(chunks)
}

pub(crate) fn speed(rig: &Rig, scenarios: u64) -> Result<Speed> {
    let sweep = rig.broad(scenarios)?;
    let scratch =
        tempfile::tempdir().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))?;
    let swept = |mut engine: Engine| {
        let runner = Runner::new(&sweep, scratch.path()).checkpoint(std::time::Duration::MAX);
        let summary = runner.force(true).run(&mut engine)?;
        // A GPU that was lost on the way would make the figure the CPU's.
        engine.warnings().first().cloned().map_or(Ok(()), Err)?;
        Ok::<_, Error>((summary.rows as f64 / summary.seconds, engine.log.chunks_cpu as f64))
    };
    let (cpu_rows_per_s, chunks) = swept(rig.cpu()?)?;
    let both =
        (!rig.adapters.is_empty()).then(|| swept(rig.with_gpus(Backend::Auto)?)).transpose()?;
    let hardware = rig.adapters.iter().find(|it| !it.gpu.software);
    let tuning = hardware.map_or_else(stand_in::tuning, |it| it.tuning);
    let too_long = simulate(&mut rig.cpu()?, &sweep, |run| tuning.leaves_to_cpu(run.clone()))?;
    Ok(Speed {
        scenarios,
        cpu_rows_per_s,
        host_rows_per_s: swept(rig.cpu()?.without_kernel())?.0,
        both_rows_per_s: both.map(|it| it.0),
        both_cpu_chunk_share: both.map(|it| it.1 / chunks),
        share_left_to_cpu: too_long as f64 / chunks,
    })
}

pub(crate) fn fit(
    rig: &Rig,
    Adapter { gpu, tuning, .. }: &Adapter,
    scenarios: u64,
    lanes: Option<u32>,
) -> Result<Fit> {
    let lanes = lanes.unwrap_or(tuning.choice.lanes);
    let workgroup_size = tuning.choice.workgroup_size.min(1 << lanes.ilog2());
    let (mut engine, feeder) = rig.alone(
        gpu,
        Tuning { choice: Choice { lanes, workgroup_size, ..tuning.choice }, ..*tuning },
    )?;
    simulate(&mut engine, &rig.broad(scenarios)?, |run| !tuning.leaves_to_cpu(run.clone()))?;
    let counters = feeder.counters();
    Ok(Fit {
        scenarios,
        lanes,
        share_of_lane_steps_working: counters.lanes_while_fed.busy
            / counters.lanes_while_fed.dispatched as f64,
        uploaded_bytes_per_scenario: counters.uploaded_bytes as f64 / scenarios as f64,
    })
}
