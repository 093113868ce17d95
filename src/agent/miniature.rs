//! A small loop that stands for a large one, so that an agent's simulations have a bounded cost.

use crate::engine::{Run, on_cpu};
use crate::error::Result;
use crate::scenario::{Platform, Scenario, Workload, limits};
use crate::technique::{Family, Technique};

/// Equal tasks on equal workers with no overhead, on which a technique's plan counts its chunks.
pub(super) fn even_loop(tasks: u32, workers: u32) -> Result<Scenario> {
    let platform = Platform::dedicated(vec![1.0; limits::workers(workers.into())? as usize])?;
    Scenario::new(Workload::constant(tasks, 1.0)?, platform, 0.0, 0.0)
}

/// A technique's form for a small loop, and by how much a request and a chunk must cost more there, as
/// there are fewer of them.
#[derive(Clone, Copy)]
pub(super) struct StandIn {
    pub technique: Technique,
    pub request: f64,
    pub chunk: f64,
}

/// For the `small` loop, in place of one of so many `tasks`.
pub(super) fn stand_ins(
    techniques: &[Technique],
    tasks: u32,
    small: u32,
    workers: u32,
) -> Result<Vec<StandIn>> {
    let (full, miniature) = (even_loop(tasks, workers)?, even_loop(small, workers)?);
    let stand_in = |&technique: &Technique| {
        let scaled = technique.scaled(f64::from(small) / f64::from(tasks));
        let real = technique.plan(&full);
        let stretch =
            f64::from(real.expected_chunks) / f64::from(scaled.plan(&miniature).expected_chunks);
        let request = if real.family() == Family::Dealt { 1.0 } else { stretch };
        StandIn { technique: scaled, request, chunk: stretch }
    };
    Ok(techniques.iter().map(stand_in).collect())
}

/// Each technique's time for a loop of so many `tasks`. `small` has its work in fewer tasks, and the real
/// costs of a chunk. A formula that gives no number takes for ever.
pub(crate) fn times(techniques: &[Technique], tasks: u32, small: &Scenario) -> Result<Vec<f64>> {
    let time = |StandIn { technique, request, chunk }| {
        let [overhead_s, delay_s] =
            [small.overhead_s, small.delay_s].map(|it| (request * it).clamp(1e-15, 1e6));
        let chunk_overhead_s = (chunk * small.chunk_overhead_s).min(1e6);
        let priced = Scenario { overhead_s, delay_s, chunk_overhead_s, ..small.clone() };
        on_cpu(Run::new(&priced, technique.taught())).map_or(f64::INFINITY, |it| it.t_par)
    };
    Ok(stand_ins(techniques, tasks, small.tasks(), small.workers())?
        .into_iter()
        .map(time)
        .collect())
}

/// The index of the first of the least values.
pub(super) fn argmin<T: Into<f64>>(values: impl Iterator<Item = T>) -> usize {
    values.map(T::into).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0)
}
