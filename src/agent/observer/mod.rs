//! The observing agent, which hears the range and the time of each chunk.
//!
//! In a *review* it fits the costs, the workers and the overheads to the last step, and simulates every
//! technique on those. So it need not try a technique to know it. All figures are logarithms of a time
//! over the *even time*, in which equal workers would do the step's work with no loss.

mod chunks;
mod costs;

use serde::{Deserialize, Serialize};

pub use self::chunks::ChunkTime;
use self::chunks::Workers;
use self::costs::Costs;
use super::miniature::{self, argmin, even_loop};
use crate::error::Result;
use crate::scenario::{Platform, Scenario, limits};
use crate::technique::{Family, Plan, Technique};

/// The first technique is the finest that makes at most so many chunks for each worker.
const CHUNKS_EACH: u32 = 64;
/// A longer loop is simulated with this many tasks, or with `CHUNKS_EACH` for each worker.
const MOST_TASKS: u32 = 1 << 16;
/// A step is a surprise if its time is off by this share, plus so many standard deviations of the noise.
const LEAST_SURPRISE: f64 = 0.02;
const SURPRISE_DEVIATIONS: f64 = 3.5;
/// While nothing changes, reviews become rarer, until there are so many steps from one to the next.
const LONGEST_INTERVAL: f64 = 8.0;
/// The least weight of a review beside all the earlier ones.
const LEAST_GAIN: f64 = 0.25;
/// The share of a forecast's error that is learnt as a bias, and of the bias that is kept at each review.
const BIAS_GAIN: f64 = 0.7;
const BIAS_KEPT: f64 = 0.98;
/// Another technique must promise this much to replace the one that runs.
const LEAST_WIN: f64 = 0.001;
/// A loop whose length changes by more than this factor is simulated again before it runs.
const OTHER_LENGTH: f64 = 1.25;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Observer {
    /// The length that the forecasts are for.
    tasks: u32,
    workers: u32,
    pub pick: usize,
    #[serde(rename = "technique")]
    last_technique: usize,
    costs: Costs,
    fitted: Workers,
    /// The work of a task at a speed of 1; 0 until a step has been heard.
    task_s: f64,
    /// For each technique: its mean over the reviews, and how much slower it ran than it was simulated.
    pub forecasts: Vec<f64>,
    biases: Vec<f64>,
    /// Since the last surprise. Counts are saved under keys that the checksum takes as integers.
    #[serde(rename = "runs")]
    reviews: u64,
    #[serde(rename = "steps")]
    steps_since_review: u64,
    /// The log of the last step's time for each task, and the variance of its change from step to step.
    last: f64,
    variance: f64,
    /// If it hears stretches, a simulation with more tasks than this would show no more.
    #[serde(skip)]
    stretches: Option<u32>,
}

impl Observer {
    pub fn new(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Self> {
        let even = even_loop(tasks, workers)?;
        let plans = Vec::from_iter(techniques.iter().map(|it| it.plan(&even)));
        // Dealt blocks show the most for the least, since they need no requests.
        let most = f64::from(CHUNKS_EACH * workers);
        let coarseness = |it: &Plan| match f64::from(it.expected_chunks) {
            chunks if chunks > most => chunks,
            chunks if it.family() == Family::Dealt => -chunks - 0.5,
            chunks => -chunks,
        };
        let (pick, zeros) = (argmin(plans.iter().map(coarseness)), vec![0.0; techniques.len()]);
        Ok(Self {
            tasks,
            workers,
            pick,
            last_technique: pick,
            costs: Costs::flat(),
            fitted: Workers::default(),
            task_s: 0.0,
            forecasts: zeros.clone(),
            biases: zeros,
            reviews: 0,
            steps_since_review: 0,
            last: 0.0,
            variance: 0.0,
            stretches: None,
        })
    }

    pub fn expect_tasks(&mut self, techniques: &[Technique], tasks: u32) -> Result<()> {
        if self.task_s == 0.0 {
            *self = Self::new(techniques, tasks, self.workers)?;
        } else if self.is_other_length(limits::tasks(tasks.into())?) {
            (self.tasks, self.reviews) = (tasks, 0);
            let simulated = self.simulate(techniques)?;
            self.choose(simulated.iter().zip(&self.biases).map(|(it, bias)| it + bias).collect());
        }
        Ok(())
    }

    fn is_other_length(&self, tasks: u32) -> bool {
        f64::from(tasks.max(self.tasks)) > OTHER_LENGTH * f64::from(tasks.min(self.tasks))
    }

    pub fn observe(
        &mut self,
        techniques: &[Technique],
        seconds: f64,
        chunks: &[ChunkTime],
    ) -> Result<()> {
        let chunks = chunks::in_order(chunks, self.workers)?;
        self.hear(techniques, seconds, &chunks, None)
    }

    /// A step of equal workers that `ran` with any of the techniques. Its chunks may have been too short to
    /// time, so it gives the work in equal stretches of its tasks, and what a worker took to get a chunk.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn observe_stretches(
        &mut self,
        techniques: &[Technique],
        ran: usize,
        seconds: f64,
        (tasks, work_s): (u32, &[f64]),
        request_s: f64,
    ) -> Result<()> {
        let start = |at: usize| (at as u64 * u64::from(tasks) / work_s.len() as u64) as u32;
        let chunk = |at: usize| ChunkTime::new(0, start(at)..start(at + 1), 0.0..work_s[at]);
        let chunks = Vec::from_iter((0..work_s.len()).map(chunk));
        // The workers wait for each other at most so long for each chunk.
        let overhead_s = request_s / f64::from(self.workers);
        let (speeds, chunk_overhead_s) = (vec![1.0; self.workers as usize], request_s - overhead_s);
        (self.pick, self.stretches) = (ran, Some(4 * work_s.len() as u32));
        if self.task_s == 0.0 {
            self.last_technique = ran;
        }
        let known = Workers { speeds, overhead_s, delay_s: 0.0, chunk_overhead_s };
        self.hear(techniques, seconds, &chunks::in_order(&chunks, 1)?, Some(known))
    }

    /// The workers are fitted to the chunks, unless they are `known`.
    fn hear(
        &mut self,
        techniques: &[Technique],
        seconds: f64,
        chunks: &[&ChunkTime],
        known: Option<Workers>,
    ) -> Result<()> {
        let (tasks, ran) = (chunks[chunks.len() - 1].tasks.end, self.pick);
        let (time, is_first) = (libm::log(seconds / f64::from(tasks)), self.task_s == 0.0);
        let has_switched = std::mem::replace(&mut self.last_technique, ran) != ran;
        let change = (time - std::mem::replace(&mut self.last, time)).abs();
        let limit = LEAST_SURPRISE + SURPRISE_DEVIATIONS * self.variance.sqrt();
        let is_steady = !is_first && !has_switched;
        if is_steady {
            self.variance += 0.1 * (change.min(limit).powi(2) - self.variance);
        }
        if is_steady && change > limit || self.is_other_length(tasks) {
            self.reviews = 0;
        }
        self.steps_since_review += 1;
        if is_steady
            && (self.steps_since_review as f64) < (self.reviews as f64 / 2.0).min(LONGEST_INTERVAL)
        {
            return Ok(());
        }

        let were_dealt =
            techniques[ran].plan(&even_loop(tasks, self.workers)?).family() == Family::Dealt;
        (self.tasks, self.steps_since_review) = (tasks, 0);
        self.fitted = known.unwrap_or_else(|| Workers::fit(chunks, self.workers, were_dealt));
        let work_s = self.costs.update(chunks, &self.fitted.speeds, self.simulated_tasks());
        self.task_s = work_s / f64::from(tasks);
        let measured = libm::log(seconds * f64::from(self.workers) / work_s);
        // A technique is simulated on costs that another's chunks have smoothed, which flatters some.
        if has_switched {
            let error = measured - self.forecasts[ran];
            self.biases[ran] += BIAS_GAIN * error;
            self.forecasts[ran] += BIAS_GAIN * error;
        }
        let simulated = self.simulate(techniques)?;
        let mut times =
            Vec::from_iter(simulated.iter().zip(&self.biases).map(|(it, bias)| it + bias));
        times[ran] = measured;
        self.biases.iter_mut().for_each(|it| *it *= BIAS_KEPT);
        self.choose(times);
        Ok(())
    }

    /// Adds a review's times to the forecasts, and picks by those.
    fn choose(&mut self, times: Vec<f64>) {
        self.reviews += 1;
        let gain = (1.0 / self.reviews as f64).max(LEAST_GAIN);
        self.forecasts
            .iter_mut()
            .zip(times)
            .for_each(|(mean, time)| *mean += gain * (time - *mean));
        let best = argmin(self.forecasts.iter().copied());
        if self.forecasts[best] + LEAST_WIN < self.forecasts[self.pick] {
            self.pick = best;
        }
    }

    fn simulated_tasks(&self) -> u32 {
        self.tasks.min(self.stretches.unwrap_or(MOST_TASKS).max(CHUNKS_EACH * self.workers))
    }

    /// Each technique's figure, on a loop that is scaled to an even time of 1 s.
    fn simulate(&self, techniques: &[Technique]) -> Result<Vec<f64>> {
        let (small, workers) = (self.simulated_tasks(), f64::from(self.workers));
        let workload = self.costs.workload(small, self.tasks, workers)?;
        let speeds = self.fitted.speeds.iter().map(|speed| speed.max(1e-3)).collect();
        let free = Scenario::new(workload, Platform::dedicated(speeds)?, 0.0, 0.0)?;
        let even_s = self.task_s * f64::from(self.tasks) / workers;
        let Workers { overhead_s, delay_s, chunk_overhead_s, .. } = self.fitted;
        let [overhead_s, delay_s, chunk_overhead_s] =
            [overhead_s, delay_s, chunk_overhead_s].map(|it| it / even_s);
        let times = miniature::times(
            techniques,
            self.tasks,
            &Scenario { overhead_s, delay_s, chunk_overhead_s, ..free },
        )?;
        Ok(times.into_iter().map(|it| libm::log(it).min(100.0)).collect())
    }
}
