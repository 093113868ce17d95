//! The costs along a loop, as the times of its chunks have shown them.

use serde::{Deserialize, Serialize};

use super::chunks::ChunkTime;
use crate::error::Result;
use crate::scenario::Workload;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Costs {
    /// The share of the work in each of some equal stretches, as running sums from 0 to 1.
    sums: Vec<f64>,
    /// Over the square of the mean cost: the variance between the chunks, and that of a task within one.
    between_chunks: f64,
    within_chunks: f64,
}

impl Costs {
    pub fn flat() -> Self {
        Self { sums: vec![0.0, 1.0], between_chunks: 0.0, within_chunks: 0.0 }
    }

    /// The share of the work before a position from 0 to 1.
    fn before(&self, position: f64) -> f64 {
        let place = position * (self.sums.len() - 1) as f64;
        let at = (place as usize).min(self.sums.len() - 2);
        self.sums[at] + (place - at as f64) * (self.sums[at + 1] - self.sums[at])
    }

    /// A loop of so many `stretches` and so much work, which stands for one of so many `tasks`. Rules such
    /// as FSC read its standard deviation, so that includes the noise that the chunks hide.
    pub fn workload(&self, stretches: u32, tasks: u32, work_flop: f64) -> Result<Workload> {
        let before = |at: u32| self.before(f64::from(at) / f64::from(stretches));
        let costs = (0..stretches).map(|at| (work_flop * (before(at + 1) - before(at))).max(1e-12));
        let workload = Workload::from_flop(costs.collect())?;
        let variance =
            self.between_chunks + self.within_chunks * f64::from(stretches) / f64::from(tasks);
        let sd_flop = workload.sd_flop().max(variance.sqrt() * workload.mean_flop());
        Ok(workload.with_sd(sd_flop))
    }

    /// Gives each chunk the share that it was measured at, in so many stretches, and returns the work
    /// in seconds at a speed of 1. Within a chunk the earlier shape stays, as far as that foretold the
    /// chunks better than equal costs would have.
    pub fn update(&mut self, chunks: &[&ChunkTime], speeds: &[f64], count: u32) -> f64 {
        let work_s = |it: &ChunkTime| it.duration_s() * speeds[it.worker as usize];
        let (total_s, tasks) =
            (chunks.iter().map(|it| work_s(it)).sum::<f64>(), chunks[chunks.len() - 1].tasks.end);
        let ends = |it: &ChunkTime| {
            [it.tasks.start, it.tasks.end].map(|it| f64::from(it) / f64::from(tasks))
        };
        let (mut missed, mut missed_if_flat) = (0.0, 1e-9);
        for chunk in chunks {
            let ([from, to], share) = (ends(chunk), work_s(chunk) / total_s);
            missed += (share - (self.before(to) - self.before(from))).abs();
            missed_if_flat += (share - (to - from)).abs();
        }
        let trust = (1.0 - missed / missed_if_flat).max(0.0);
        let (mut sums, mut done) = (vec![0.0], 0.0);
        for chunk in chunks {
            let ([from, to], share) = (ends(chunk), work_s(chunk) / total_s);
            let (first, known) = (self.before(from), self.before(to) - self.before(from));
            while let Some(position) =
                Some(sums.len() as f64 / f64::from(count)).filter(|&it| it <= to)
            {
                let even = (position - from) / (to - from);
                let shaped =
                    if known > 1e-12 { (self.before(position) - first) / known } else { even };
                sums.push(done + share * (even + trust * (shaped - even)));
            }
            done += share;
        }
        let mean = |it: &ChunkTime| work_s(it) / total_s * f64::from(tasks) / it.tasks.len() as f64;
        let squares = chunks.iter().map(|it| it.tasks.len() as f64 * (mean(it) - 1.0).powi(2));
        // A chunk's mean lies off the line through its neighbours' by the noise in all three.
        let noise = chunks.windows(3).map(|three| {
            let [left, own, right] = [0, 1, 2].map(|at| three[at].tasks.len() as f64);
            let weight = (own + right) / (left + 2.0 * own + right);
            let miss = mean(three[1]) - weight * mean(three[0]) - (1.0 - weight) * mean(three[2]);
            miss * miss / (1.0 / own + weight * weight / left + (1.0 - weight).powi(2) / right)
        });
        let hidden = (1.0 - chunks.len() as f64 / f64::from(tasks)) / noise.len().max(1) as f64;
        let between_chunks = squares.sum::<f64>() / f64::from(tasks);
        *self = Self { sums, between_chunks, within_chunks: hidden * noise.sum::<f64>() };
        total_s
    }
}
