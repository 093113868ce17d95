//! Where jobs come from: a log, the published study, or distributions.

use std::borrow::Cow;
use std::sync::Arc;

use super::job::{Job, LONGEST_S};
use super::log::Log;
use super::recorded::Recorded;
use crate::scenario::distribution::Distribution;
use crate::scenario::random::{Seed, unit};

/// The jobs of Chhabra and Singh, "Statistical and Artificial Neural Network Based Modeling of
/// Parallel Job Scheduling Algorithms", Appendix A. It gives no run times.
pub(super) const PUBLISHED_WIDTHS: [u32; 25] =
    [2, 8, 4, 16, 2, 4, 16, 2, 8, 4, 4, 8, 2, 16, 4, 2, 16, 4, 8, 2, 4, 6, 8, 16, 2];
/// Drawn run times are at least this, so that every job takes some time.
const SHORTEST_S: f64 = 1e-9;

/// Where a simulation's jobs come from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Source {
    /// The jobs of a log.
    Log(Arc<Log>),
    /// The widths of the 25 jobs of Chhabra and Singh's study, with times drawn as for generated jobs.
    Published,
    /// Jobs that are drawn at random, as the simulation's keys describe them.
    Generated,
}

impl Source {
    pub(crate) fn recorded(&self) -> Option<Recorded> {
        if let Self::Log(log) = self { Recorded::of(log) } else { None }
    }

    pub(super) fn name(&self, job: &Job) -> Cow<'_, str> {
        match self {
            Self::Log(log) => Cow::Borrowed(&log.names[job.record as usize]),
            _ => (job.record + 1).to_string().into(),
        }
    }
}

/// The distributions of whatever no log gives.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Distributions {
    /// The time from one arrival to the next.
    pub arrival_s: Distribution,
    pub run_s: Distribution,
    /// The estimate over the run time.
    pub overestimate: Distribution,
}

impl Distributions {
    pub(super) fn is_random(&self) -> bool {
        [self.arrival_s, self.run_s, self.overestimate].iter().any(|law| law.fixed().is_none())
    }

    /// Each quantity has its own stream, so a change to one distribution leaves the others' draws alone.
    pub(super) fn draw(&self, widths: &[u32], seed: Seed) -> Vec<Job> {
        let values = |law: &Distribution, purpose| {
            let mut values = vec![0.0; widths.len()];
            law.fill(&mut seed.of(purpose).generator(), &mut values);
            values
        };
        let (gaps_s, runs_s) = (values(&self.arrival_s, "arrival"), values(&self.run_s, "runtime"));
        let factors = values(&self.overestimate, "overestimate");
        let mut clock_s = 0.0;
        let job = |at: usize| {
            let (submit_s, run_s) = (clock_s, runs_s[at].clamp(SHORTEST_S, LONGEST_S));
            clock_s += gaps_s[at].min(LONGEST_S);
            let estimate_s = (run_s * factors[at]).clamp(run_s, LONGEST_S);
            Job { submit_s, run_s, estimate_s, width: widths[at], record: at as u32 }
        };
        (0..widths.len()).map(job).collect()
    }
}

/// Draws powers of two from `narrowest` to `widest`, all equally likely. Both ends are powers of two.
pub(super) fn draw_widths(jobs: usize, narrowest: u32, widest: u32, seed: Seed) -> Vec<u32> {
    let (mut generator, choices) = (seed.of("width").generator(), (widest / narrowest).ilog2() + 1);
    (0..jobs).map(|_| narrowest << (unit(&mut generator) * f64::from(choices)) as u32).collect()
}
