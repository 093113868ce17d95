//! The result of a run.

use super::planned::Planned;
use super::run::Lists;
use crate::technique::Family;
use crate::technique::weighted::Tally;

/// How a run went.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The time in seconds at which the last task ends.
    pub t_par: f64,
    /// How many chunks were handed out.
    pub chunks: u32,
    /// Their sizes in hand-out order, if [`Run::with_sizes`](crate::Run::with_sizes) asked for them.
    pub sizes: Vec<u32>,
    /// 1 − the mean over the workers of the time at which each ends its last chunk / T_par.
    pub load_imbalance: f64,
    /// The share of T_par that the master spends serving requests that get a chunk.
    pub master_utilisation: f64,
    /// The standard deviation over the workers of the time at which each ends its last chunk, over
    /// their mean, if [`Run::with_finish_spread`](crate::Run::with_finish_spread) asked for it.
    pub finish_spread: Option<f64>,
    /// What each worker did, for AWF to learn from.
    pub(crate) tallies: Vec<Tally>,
}

/// What both engines add up during a run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Totals {
    /// When the last task ends, on the availability's clock.
    pub end_s: f64,
    pub chunks: u32,
    /// The sum over the replies of the time from the request's arrival to the end of the work.
    pub engaged_s: f64,
}

impl Outcome {
    pub(super) fn new(planned: &Planned, totals: Totals, Lists { sizes, tallies }: Lists) -> Self {
        let Planned { run, plan, .. } = planned;
        let (scenario, Totals { end_s, chunks, engaged_s }) = (&run.scenario, totals);
        let (t_par, workers) = (end_s - run.start_s, scenario.workers());
        let replies = f64::from(match plan.family() {
            Family::Dealt => chunks.min(workers),
            Family::Stealing => 0,
            _ => chunks,
        });
        // Until its last chunk ends, a worker is engaged or has a request on its way.
        let mean_end_s = (engaged_s + replies * scenario.delay_s) / f64::from(workers);
        Self {
            t_par,
            chunks,
            sizes,
            load_imbalance: (1.0 - mean_end_s / t_par).max(0.0),
            master_utilisation: replies * scenario.overhead_s / t_par,
            finish_spread: run.tallies.then(|| spread(&tallies, run.start_s)),
            tallies: if run.technique.learns() { tallies } else { Vec::new() },
        }
    }
}

/// A worker that got no chunk ends at the start.
fn spread(tallies: &[Tally], start_s: f64) -> f64 {
    let ends_s = || tallies.iter().map(|it| (it.end_s - start_s).max(0.0));
    let mean_s = ends_s().sum::<f64>() / tallies.len() as f64;
    let squares: f64 = ends_s().map(|end_s| (end_s - mean_s) * (end_s - mean_s)).sum();
    (squares / tallies.len() as f64).sqrt() / mean_s
}
