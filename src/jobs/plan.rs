//! Many cases, policies and replications at once, on all threads.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::case::{Case, Schedule};
use super::job::Policy;
use super::log::Skipped;
use super::measures::Measures;
use super::workload::Source;
use crate::error::{Result, refuse};
use crate::observer::Observer;

const MOST_SCHEDULES: u64 = 1_000_000;
/// About an hour's work for one core.
const MOST_SIMULATED: u64 = 10_000_000_000;

pub(crate) struct Plan {
    pub cases: Vec<Arc<Case>>,
    /// For the cases that name no policy.
    policies: Vec<Policy>,
    pub replications: u32,
}

/// One policy in one setting, averaged over the replications.
#[derive(Debug, Clone, Serialize)]
pub struct PolicyResult {
    /// The number of the combination of size and load, or of the design's row, counted from 1.
    pub setting: usize,
    /// The policy.
    pub policy: Policy,
    /// The size of the cluster.
    pub processors: u32,
    /// How many times faster the jobs arrive than in their source.
    pub load: f64,
    /// How many jobs are simulated.
    pub jobs: usize,
    #[serde(skip)]
    pub(super) widest: u32,
    #[serde(skip)]
    pub(crate) case: Arc<Case>,
    /// The records that are left out.
    pub skipped: Skipped,
    /// The waits and the other measures.
    #[serde(flatten)]
    pub measures: Measures,
    /// None with a single replication.
    pub mean_wait_standard_error: Option<f64>,
}

impl PolicyResult {
    /// The schedule of the first replication.
    pub fn schedule(&self) -> Result<Schedule> {
        self.case.schedule(self.policy, 0)
    }
}

impl Plan {
    /// Where nothing is random, one replication stands for all.
    pub fn new(mut cases: Vec<Case>, policies: Vec<Policy>, replications: u32) -> Result<Self> {
        if replications == 0 {
            refuse!("`replications` is 0; give 1 or more");
        }
        // Clusters can be compared only on the same jobs, so the smallest sets the widths for all.
        let smallest = cases.iter().map(|case| case.processors).min().unwrap_or(1);
        cases.iter_mut().for_each(|case| case.fit_widths_to(smallest));
        let is_random =
            |it: &Case| matches!(it.source, Source::Generated) || it.distributions.is_random();
        let replications = if cases.iter().any(is_random) { replications } else { 1 };
        let plan =
            Self { cases: cases.into_iter().map(Arc::new).collect(), policies, replications };
        let jobs = plan.jobs_per_replication().saturating_mul(replications.into());
        if plan.schedules() > MOST_SCHEDULES || jobs > MOST_SIMULATED {
            refuse!(PastLimit:
                "{} schedules with {jobs} jobs in all are past the limits of {MOST_SCHEDULES} and \
                 {MOST_SIMULATED}; ask for fewer sizes, loads or replications",
                plan.schedules()
            );
        }
        Ok(plan)
    }

    /// Each case's index, with each of its policies.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, Policy)> {
        self.cases.iter().enumerate().flat_map(|(at, case)| {
            let policies = case.policy.as_ref().map_or(&self.policies[..], std::slice::from_ref);
            policies.iter().map(move |&policy| (at, policy))
        })
    }

    pub fn jobs_per_replication(&self) -> u64 {
        self.pairs().map(|(case, _)| self.cases[case].size() as u64).sum()
    }

    pub fn schedules(&self) -> u64 {
        self.pairs().count() as u64 * u64::from(self.replications)
    }

    /// The results case by case, the shortest mean wait first. Each schedule is a step of progress.
    pub fn run(&self, observer: &dyn Observer) -> Result<Vec<PolicyResult>> {
        let pairs: Vec<(usize, Policy)> = self.pairs().collect();
        let results =
            pairs.par_iter().map(|&it| self.result(it, self.cases[it.0].processors, observer));
        // Collected in two steps, so that the error is the first case's and not the quickest's.
        let mut results = results.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let wait_s = |it: &PolicyResult| it.measures.value("mean_wait");
        results.sort_by(|a, b| a.setting.cmp(&b.setting).then(wait_s(a).total_cmp(&wait_s(b))));
        Ok(results)
    }

    /// One policy on the case with this index, on a cluster of any size.
    pub(super) fn result(
        &self,
        (index, policy): (usize, Policy),
        processors: u32,
        observer: &dyn Observer,
    ) -> Result<PolicyResult> {
        let mut case = self.cases[index].clone();
        if case.processors != processors {
            Arc::make_mut(&mut case).processors = processors;
        }
        let replicate = |replication| {
            // Asked first, so that no further schedule is begun once the observer says to stop.
            observer.step(0)?;
            let Schedule { jobs, starts_s, skipped } = case.schedule(policy, replication)?;
            observer.step(1)?;
            let widest = jobs.iter().map(|job| job.width).fold(1, u32::max);
            Ok((Measures::of(&jobs, &starts_s, processors), (jobs.len(), widest, skipped)))
        };
        let (all, mut counts): (Vec<Measures>, Vec<_>) =
            (0..self.replications).into_par_iter().map(replicate).collect::<Result<_>>()?;
        let (jobs, widest, skipped) = counts.swap_remove(0);
        let (measures, mean_wait_standard_error) = Measures::mean_of(&all);
        Ok(PolicyResult {
            setting: index + 1,
            policy,
            processors,
            load: case.load,
            jobs,
            widest,
            case,
            skipped,
            measures,
            mean_wait_standard_error,
        })
    }
}
