//! What a log says really happened, to compare a simulation with.

use serde::Serialize;

use super::log::Log;
use super::measures::summarise;

/// What a log says really happened to the jobs whose wait it states. Times are in seconds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Recorded {
    /// How many jobs state their wait.
    pub jobs: usize,
    /// The mean of their waits.
    pub mean_wait: f64,
    /// The median of their waits.
    pub median_wait: f64,
    /// The 95th percentile of their waits.
    pub p95_wait: f64,
    /// The most processors in use at once.
    pub peak_processors: u64,
    /// How many jobs were suspended, at times that the log does not give. With any, the peak is an
    /// upper bound.
    pub suspended: usize,
}

impl Recorded {
    pub(super) fn of(log: &Log) -> Option<Self> {
        let (mut waits_s, mut starts, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for job in &log.jobs {
            let wait_s = log.waits_s[job.record as usize];
            if wait_s >= 0.0 {
                // The bits of the times sort as the times do.
                let (start_s, width) = (job.submit_s + wait_s, i64::from(job.width));
                waits_s.push(wait_s);
                starts.push((start_s.to_bits(), width));
                ends.push(((start_s + log.spans_s[job.record as usize]).to_bits(), width));
            }
        }
        starts.sort_by_key(|it| it.0);
        ends.sort_by_key(|it| it.0);
        let (mut ends, mut busy) = (ends.into_iter().peekable(), 0);
        let after_start = |(start, width): (u64, i64)| {
            while let Some((_, freed)) = ends.next_if(|end| end.0 <= start) {
                busy -= freed;
            }
            busy += width;
            busy
        };
        let peak_processors = starts.into_iter().map(after_start).max()?.unsigned_abs();
        let (jobs, suspended) = (waits_s.len(), log.suspended);
        let [mean_wait, median_wait, p95_wait, ..] = summarise(waits_s);
        Some(Self { jobs, mean_wait, median_wait, p95_wait, peak_processors, suspended })
    }
}
