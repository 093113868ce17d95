//! Finds the overheads at which an advised schedule stays close to its runtime's best.

use super::search::{RUNTIMES, Sample, best, candidates};
use crate::engine::Engine;
use crate::error::Result;
use crate::scenario::{Scenario, limits, units};
use crate::technique::{Kind, Technique, or_portfolio};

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

/// Steps down and up from the given overhead, over 1, 3, 10, 30, … ns, until each runtime's
/// `advised` schedule fails.
pub(super) fn ranges(
    engine: &mut Engine,
    sample: Sample,
    advised: [Technique; 2],
) -> Result<[Option<OverheadRange>; 2]> {
    if sample.chunks_per_draw > MOST_CHUNKS {
        return Ok([None; 2]);
    }
    let (first, t_bound) = (&sample.scenarios[0], sample.mean(Scenario::t_bound));
    let tau_bound = sample.mean(|it| it.t_bound() / it.t_ideal());
    // Below the first, all requests together cannot matter. Above the last, only their number does.
    let useful =
        1e-3 * t_bound / f64::from(first.tasks())..=(100.0 * t_bound).min(limits::TIME.most);
    let steps = (-9..12).flat_map(|power| [1.0, 3.0].map(|digit| units::shifted(digit, power)));
    let steps = [0.0].into_iter().chain(steps.filter(|it| useful.contains(it)));
    let mut last_good = |overheads: Vec<f64>| -> Result<[Option<f64>; 2]> {
        let (mut last_s, mut ends) = (first.overhead_s, [None; 2]);
        for overhead_s in overheads {
            let holds = holds(engine, &sample.with_overhead(overhead_s), advised, tau_bound)?;
            ends = [0, 1].map(|at| ends[at].or((!holds[at]).then_some(last_s)));
            if ends.iter().all(Option::is_some) {
                break;
            }
            last_s = overhead_s;
        }
        Ok(ends)
    };
    let low = last_good(steps.clone().rev().filter(|&it| it < first.overhead_s).collect())?;
    let high = last_good(steps.filter(|&it| it > first.overhead_s).collect())?;
    Ok([0, 1].map(|at| Some(OverheadRange { low: low[at].unwrap_or(0.0), high: high[at] })))
}

/// For each runtime, whether its advised schedule is within the margin of all its others.
fn holds(
    engine: &mut Engine,
    sample: &Sample,
    advised: [Technique; 2],
    tau_bound: f64,
) -> Result<[bool; 2]> {
    let own = sample.taus(engine, &or_portfolio(advised.to_vec()))?;
    let to_beat = advised.map(|it| own[&it] / (1.0 + MARGIN));
    // A rival is simulated only if neither T_bound nor the master's time already rules it out.
    let (first, per_ideal) = (&sample.scenarios[0], sample.mean(|it| 1.0 / it.t_ideal()));
    let mut rivals = candidates(first.tasks(), first.workers());
    rivals.retain(|&rival| {
        let size = rival.least_tasks(first.tasks(), first.workers()).unwrap_or(1);
        let requests = if rival.kind() == Kind::Ss { first.tasks().div_ceil(size) } else { 1 };
        let floor = tau_bound.max(f64::from(requests) * first.overhead_s * per_ideal);
        (0..2).any(|at| RUNTIMES[at].runs(rival) && floor < to_beat[at])
    });
    let taus = sample.taus(engine, &rivals)?;
    let best_rival = |at: usize| best(&taus, |it| RUNTIMES[at].runs(it));
    Ok([0, 1].map(|at| best_rival(at).is_none_or(|it| it.1 >= to_beat[at])))
}
