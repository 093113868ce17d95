//! Finds the overheads at which an advised schedule stays close to its runtime's best.

use super::search::{Sample, best, candidates};
use crate::engine::Engine;
use crate::error::Result;
use crate::scenario::{Scenario, limits, units};
use crate::technique::openmp::Runtime;
use crate::technique::{Kind, Technique};

/// Advice holds while it takes at most this much longer than the runtime's best schedule.
pub(crate) const MARGIN: f64 = 0.05;
/// The overheads are not scanned where the candidates take more chunks than this on one draw.
const MOST_CHUNKS: u64 = 1 << 23;

/// The overheads, in seconds, between which a schedule stays within 5% of its runtime's best.
#[derive(Debug, Clone, Copy, serde::Serialize)]
#[non_exhaustive]
pub struct OverheadRange {
    /// The lowest.
    pub low: f64,
    /// The highest, or `None` if the schedule holds at all higher overheads.
    pub high: Option<f64>,
}

/// Steps down and up from the runtime's overhead, over 1, 3, 10, 30, … ns, until `advised` fails.
pub(super) fn range(
    engine: &mut Engine,
    sample: &mut Sample,
    runtime: Runtime,
    advised: Technique,
) -> Result<Option<OverheadRange>> {
    if sample.chunks_per_draw > MOST_CHUNKS {
        return Ok(None);
    }
    let (first, t_bound) = (&sample.scenarios[0], sample.mean(Scenario::t_bound));
    let (given_s, tau_bound) =
        (runtime.overhead_s(first), sample.mean(|it| it.t_bound() / it.t_ideal()));
    // Below the first, all requests together cannot matter. Above the last, only their number does.
    let useful =
        1e-3 * t_bound / f64::from(first.tasks())..=(100.0 * t_bound).min(limits::TIME.most);
    let steps = (-9..12).flat_map(|power| [1.0, 3.0].map(|digit| units::shifted(digit, power)));
    let steps = [0.0].into_iter().chain(steps.filter(|it| useful.contains(it)));
    let mut last_good = |overheads: Vec<f64>| -> Result<Option<f64>> {
        let mut last_s = given_s;
        for overhead_s in overheads {
            if !holds(engine, sample, (runtime, overhead_s), advised, tau_bound)? {
                return Ok(Some(last_s));
            }
            last_s = overhead_s;
        }
        Ok(None)
    };
    let low = last_good(steps.clone().rev().filter(|&it| it < given_s).collect())?;
    let high = last_good(steps.filter(|&it| it > given_s).collect())?;
    Ok(Some(OverheadRange { low: low.unwrap_or(0.0), high }))
}

/// Whether the advised schedule is within the margin of all the runtime's others, at an overhead.
fn holds(
    engine: &mut Engine,
    sample: &mut Sample,
    costs @ (_, overhead_s): (Runtime, f64),
    advised: Technique,
    tau_bound: f64,
) -> Result<bool> {
    let to_beat = sample.taus(engine, costs, &[advised])?[&advised] / (1.0 + MARGIN);
    // A rival is simulated only if neither T_bound nor the master's time already rules it out.
    let first = Scenario { overhead_s, ..sample.scenarios[0].clone() };
    let per_ideal = sample.mean(|it| 1.0 / it.t_ideal());
    let mut rivals = candidates(first.tasks(), first.workers());
    rivals.retain(|&rival| {
        let size = rival.least_tasks(first.tasks(), first.workers()).unwrap_or(1);
        let requests = if rival.kind() == Kind::Ss { first.tasks().div_ceil(size) } else { 1 };
        tau_bound.max(f64::from(requests) * rival.priced(&first).overhead_s * per_ideal) < to_beat
    });
    Ok(best(&sample.taus(engine, costs, &rivals)?).is_none_or(|it| it.1 >= to_beat))
}
