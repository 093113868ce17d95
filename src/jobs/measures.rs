//! What a schedule means for its users and for the cluster.

use serde::ser::{Serialize, Serializer};

use super::job::Job;
use crate::error::{Result, quoted, refuse};

/// Jobs shorter than this count as this long in the bounded slowdown, as is usual.
const SLOWDOWN_FLOOR_S: f64 = 10.0;

/// A schedule's waits, turnarounds, slowdown, utilisation and makespan. Times are in seconds.
#[derive(Debug, Clone)]
pub struct Measures(pub(super) [f64; 13]);

/// The mean, the median, the 95th and 99th percentiles and the maximum. A percentile is the least
/// value that so many of the jobs do not exceed.
pub(super) fn summarise(mut values: Vec<f64>) -> [f64; 5] {
    let count = values.len();
    let mean = values.iter().sum::<f64>() / count as f64;
    let mut below = count;
    let [max, p99, p95, median] = [100, 99, 95, 50].map(|percent| {
        // Each percentile is among the values up to the one before it.
        let among = std::mem::replace(&mut below, (count * percent).div_ceil(100));
        *values[..among].select_nth_unstable_by(below - 1, f64::total_cmp).1
    });
    [mean, median, p95, p99, max]
}

impl Measures {
    /// The name of each measure, as in JSON and CSV.
    pub const NAMES: &[&str] = &[
        "mean_wait",
        "median_wait",
        "p95_wait",
        "p99_wait",
        "max_wait",
        "mean_turnaround",
        "median_turnaround",
        "p95_turnaround",
        "p99_turnaround",
        "max_turnaround",
        "mean_bounded_slowdown",
        "utilisation",
        "makespan",
    ];

    /// The measure with one of the [`NAMES`](Self::NAMES), in any letter case.
    pub fn get(&self, name: &str) -> Result<f64> {
        Ok(self.0[Self::index(name)?])
    }

    /// As [`get`](Self::get), for a name that is known to be right.
    pub(crate) fn value(&self, name: &str) -> f64 {
        self.get(name).expect("the measure exists")
    }

    pub(crate) fn index(name: &str) -> Result<usize> {
        match Self::NAMES.iter().position(|it| it.eq_ignore_ascii_case(name.trim())) {
            Some(index) => Ok(index),
            None => {
                refuse!("{} is not a measure; use one of {}", quoted(name), Self::NAMES.join(", "))
            }
        }
    }

    /// There must be a job.
    pub(super) fn of(jobs: &[Job], starts_s: &[f64], processors: u32) -> Self {
        let (mut waits_s, mut turnarounds_s) = (Vec::new(), Vec::new());
        let (mut slowdowns, mut work_s, mut makespan) = (0.0, 0.0, 0.0_f64);
        for (job, start_s) in jobs.iter().zip(starts_s) {
            let wait_s = start_s - job.submit_s;
            waits_s.push(wait_s);
            turnarounds_s.push(wait_s + job.run_s);
            slowdowns += ((wait_s + job.run_s) / job.run_s.max(SLOWDOWN_FLOOR_S)).max(1.0);
            work_s += job.run_s * f64::from(job.width);
            makespan = makespan.max(start_s - jobs[0].submit_s + job.run_s);
        }
        let utilisation = work_s / (f64::from(processors) * makespan);
        let rest = [slowdowns / jobs.len() as f64, utilisation, makespan];
        let all = [&summarise(waits_s)[..], &summarise(turnarounds_s), &rest].concat();
        Self(all.try_into().expect("there is a value for each name"))
    }

    /// The mean of replications, and the standard error of the mean wait if there are several.
    pub(super) fn mean_of(all: &[Self]) -> (Self, Option<f64>) {
        let mean =
            |part: &dyn Fn(&Self) -> f64| all.iter().map(part).sum::<f64>() / all.len() as f64;
        let means = Self(std::array::from_fn(|at| mean(&|it| it.0[at])));
        let variance = mean(&|it| (it.value("mean_wait") - means.value("mean_wait")).powi(2));
        (means, (all.len() > 1).then(|| (variance / (all.len() - 1) as f64).sqrt()))
    }
}

impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Self::NAMES.iter().zip(self.0))
    }
}
