//! A small loop that stands for a large one, so that an agent's simulations have a bounded cost.

use crate::error::Result;
use crate::scenario::{Platform, Scenario, Workload, limits};
use crate::technique::{Family, Technique};

/// Equal tasks on equal workers with no overhead, on which a technique's plan counts its chunks.
pub(super) fn even_loop(tasks: u32, workers: u32) -> Result<Scenario> {
    let platform = Platform::dedicated(vec![1.0; limits::workers(workers.into())? as usize])?;
    Scenario::new(Workload::constant(tasks, 1.0)?, platform, 0.0, 0.0)
}

/// For each technique, its form for the `small` loop in place of one of so many `tasks`, and by how
/// much a request must cost more there, as there are fewer of them.
pub(super) fn stand_ins(
    techniques: &[Technique],
    tasks: u32,
    small: u32,
    workers: u32,
) -> Result<Vec<(Technique, f64)>> {
    let (full, miniature) = (even_loop(tasks, workers)?, even_loop(small, workers)?);
    let stand_in = |&technique: &Technique| {
        let scaled = technique.scaled(f64::from(small) / f64::from(tasks));
        let real = technique.plan(&full);
        let stretch =
            f64::from(real.expected_chunks) / f64::from(scaled.plan(&miniature).expected_chunks);
        (scaled, if real.family() == Family::Dealt { 1.0 } else { stretch })
    };
    Ok(techniques.iter().map(stand_in).collect())
}

/// The index of the first of the least values.
pub(super) fn argmin<T: Into<f64>>(values: impl Iterator<Item = T>) -> usize {
    values.map(T::into).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0)
}
