//! The result of a run.

use super::holding::energy_j;
use super::planned::Planned;
use super::run::Lists;
use crate::technique::Family;
use crate::technique::weighted::Tally;

/// How a run went.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The time in seconds at which the last task ends. It is infinite if some task never does.
    pub t_par: f64,
    /// How many chunks were handed out, not counting copies.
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
    /// The work of the chunks whose workers failed before they could end them.
    pub lost_flop: f64,
    /// The work of the copies that were handed out.
    pub repeated_flop: f64,
    /// The joules until T_par, if the scenario has [powers](crate::Scenario::with_power) and the run finishes.
    pub energy_j: Option<f64>,
    /// What each worker did, for AWF to learn from.
    pub(crate) tallies: Vec<Tally>,
}

/// What both engines add up during a run.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Totals {
    /// When the last task ends, on the availability's clock.
    pub end_s: f64,
    pub chunks: u32,
    /// The sum over the replies of the time from the request's arrival to the end of the work, or to
    /// the worker's failure. Copies are left out.
    pub engaged_s: f64,
    pub lost_flop: f64,
    pub repeated_flop: f64,
}

impl Outcome {
    /// Whether every task has ended. Without reissuing, a run that loses a chunk is unfinished.
    pub fn is_finished(&self) -> bool {
        self.t_par.is_finite()
    }

    pub(super) fn new(planned: &Planned, totals: Totals, lists: Lists) -> Self {
        let Lists { sizes, tallies, holdings } = lists;
        let Planned { run, plan, .. } = planned;
        let (scenario, Totals { end_s, chunks, engaged_s, lost_flop, repeated_flop }) =
            (&run.scenario, totals);
        let (t_par, workers) = (end_s - run.start_s, scenario.workers());
        let replies = f64::from(match plan.family() {
            Family::Dealt => chunks.min(workers),
            Family::Stealing => 0,
            _ => chunks,
        });
        // Until its last chunk ends, a worker is engaged or has a request on its way.
        let mean_end_s = (engaged_s + replies * scenario.delay_s) / f64::from(workers);
        // A worker that got no chunk ends at the start.
        let ends_s = holdings.iter().enumerate().map(|(worker, it)| {
            (it.end_s(end_s.min(scenario.failure_s(worker))) - run.start_s).max(0.0)
        });
        Self {
            t_par,
            chunks,
            sizes,
            load_imbalance: (1.0 - mean_end_s / t_par).max(0.0),
            master_utilisation: replies * scenario.overhead_s / t_par,
            finish_spread: (run.gives_spread && end_s.is_finite()).then(|| spread(ends_s)),
            lost_flop,
            repeated_flop,
            energy_j: energy_j(scenario, &holdings, (run.start_s, end_s))
                .filter(|_| end_s.is_finite()),
            tallies,
        }
    }
}

/// The standard deviation over the mean.
fn spread(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let squares: f64 = values.map(|it| (it - mean) * (it - mean)).sum();
    (squares / count).sqrt() / mean
}
