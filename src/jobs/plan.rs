//! Many cases, policies and replications at once, on all threads.

use rayon::prelude::*;
use serde::Serialize;

use super::backfill::Easy;
use super::case::Case;
use super::cluster::run;
use super::job::{Job, Policy};
use super::log::Skipped;
use super::measures::Measures;
use super::observer::Observer;
use super::queues::{Fcfs, Fpfs, Ljf};
use super::workload::Source;
use crate::error::{Result, refuse};

const MOST_SCHEDULES: u64 = 1_000_000;
/// About an hour's work for one core.
const MOST_SIMULATED: u64 = 10_000_000_000;

#[derive(Debug)]
pub(crate) struct Plan {
    pub source: Source,
    pub cases: Vec<Case>,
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
    /// The records that are left out.
    pub skipped: Skipped,
    /// The waits and the other measures.
    #[serde(flatten)]
    pub measures: Measures,
    /// None with a single replication.
    pub mean_wait_standard_error: Option<f64>,
}

/// When each job starts, under one policy in one setting.
#[derive(Debug, Clone)]
pub struct Schedule {
    /// The jobs, in order of arrival.
    pub jobs: Vec<Job>,
    /// Each job's start, in seconds.
    pub starts_s: Vec<f64>,
    skipped: Skipped,
}

/// When each job starts. The jobs are in order of arrival, and none is wider than the cluster.
pub(super) fn starts_s(
    jobs: &[Job],
    processors: u32,
    policy: Policy,
    max_passes: Option<u64>,
) -> Vec<f64> {
    match policy {
        Policy::Fcfs => run(jobs, processors, Fcfs::default()),
        Policy::Fpfs => run(jobs, processors, Fpfs::new(jobs, max_passes)),
        Policy::Ljf => run(jobs, processors, Ljf::new(jobs)),
        Policy::Easy => run(jobs, processors, Easy::new(jobs)),
    }
}

impl Plan {
    /// Where nothing is random, one replication stands for all.
    pub fn new(
        source: &Source,
        mut cases: Vec<Case>,
        policies: Vec<Policy>,
        replications: u32,
    ) -> Result<Self> {
        if replications == 0 {
            refuse!("`replications` is 0; give 1 or more");
        }
        // Clusters can be compared only on the same jobs, so the smallest sets the widths for all.
        let smallest = cases.iter().map(|case| case.processors).min().unwrap_or(1);
        cases.iter_mut().for_each(|case| case.fit_widths_to(smallest));
        let is_random = matches!(source, Source::Generated)
            || cases.iter().any(|case| case.distributions.is_random());
        let replications = if is_random { replications } else { 1 };
        let plan = Self { source: source.clone(), cases, policies, replications };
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
        self.pairs().map(|(case, _)| self.cases[case].size(&self.source) as u64).sum()
    }

    pub fn schedules(&self) -> u64 {
        self.pairs().count() as u64 * u64::from(self.replications)
    }

    /// The results case by case, the shortest mean wait first. Each schedule is a step of progress.
    pub fn run(&self, observer: &dyn Observer) -> Result<Vec<PolicyResult>> {
        let pairs: Vec<(usize, Policy)> = self.pairs().collect();
        let results = pairs.par_iter().map(|&(case, policy)| {
            self.result(case, self.cases[case].processors, policy, observer)
        });
        // Collected in two steps, so that the error is the first case's and not the quickest's.
        let mut results = results.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let wait_s = |it: &PolicyResult| it.measures.value("mean_wait");
        results.sort_by(|a, b| a.setting.cmp(&b.setting).then(wait_s(a).total_cmp(&wait_s(b))));
        Ok(results)
    }

    pub(super) fn schedule(
        &self,
        case: &Case,
        policy: Policy,
        replication: u32,
    ) -> Result<Schedule> {
        let (jobs, skipped) = case.admit(&self.source, replication)?;
        let starts_s = starts_s(&jobs, case.processors, policy, case.max_passes);
        Ok(Schedule { jobs, starts_s, skipped })
    }

    /// One policy on the case with this index, on a cluster of any size.
    pub(super) fn result(
        &self,
        index: usize,
        processors: u32,
        policy: Policy,
        observer: &dyn Observer,
    ) -> Result<PolicyResult> {
        let mut case = self.cases[index].clone();
        case.processors = processors;
        let replicate = |replication| {
            // Asked first, so that no further schedule is begun once the observer says to stop.
            observer.advance(0)?;
            let Schedule { jobs, starts_s, skipped } = self.schedule(&case, policy, replication)?;
            observer.advance(1)?;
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
            skipped,
            measures,
            mean_wait_standard_error,
        })
    }
}
