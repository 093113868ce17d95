//! Records a program, tries the schedules that simulate best, and measures what they gain.
//!
//! The *trials* time each loop, and pick its schedule. The plan is then timed afresh on whole runs, so
//! that the luck of the trials does not count as gain.

use std::fs::File;
use std::process::Stdio;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::call::Timeline;
use super::launch::{Ended, Program};
use super::plan::Plan;
use super::record::{Recorded, no_openmp, record, tally};
use super::recording::{Loop, Recording};
use crate::error::{Result, refuse};
use crate::observer::Observer;
use crate::study::advice::WORTHWHILE;

/// Each loop is tried under so many schedules, so often.
const CANDIDATES: usize = 2;
const ROUNDS: usize = 2;
/// A loop is not tried if it has less than this share of the program's time to recover.
const LEAST_SHARE: f64 = 0.001;

/// The recording is the first round's trial of the program's own schedules.
pub(crate) fn most_runs(pairs: u32) -> u64 {
    (ROUNDS * (1 + CANDIDATES)) as u64 + 2 * u64::from(pairs)
}

/// The program's time over its time under a plan, with the 95% interval.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Speedup {
    pub speedup: f64,
    pub speedup_low: f64,
    pub speedup_high: f64,
}

impl Speedup {
    const NONE: Self = Self { speedup: 1.0, speedup_low: 1.0, speedup_high: 1.0 };

    /// Student's interval for the logarithms of at least two pairs' ratios.
    fn of(pairs_s: &[[f64; 2]]) -> Self {
        let (logs, count) = (pairs_s.iter().map(|it| (it[0] / it[1]).ln()), pairs_s.len() as f64);
        let mean = logs.clone().sum::<f64>() / count;
        let variance = logs.map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let quantile =
            StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::INFINITY, |it| it.inverse_cdf(0.975));
        let [speedup_low, speedup, speedup_high] =
            [-1.0, 0.0, 1.0].map(|side| (mean + side * quantile * (variance / count).sqrt()).exp());
        Self { speedup, speedup_low, speedup_high }
    }
}

/// A loop's fastest trial.
pub(crate) struct Change {
    /// Its place among the recording's loops.
    pub at: usize,
    candidate: usize,
    pub clause: String,
    /// The least of its times under its own schedule, and under this one.
    pub own_s: f64,
    pub seconds: f64,
    pub timeline: Option<Timeline>,
}

pub(crate) struct Tuned {
    pub recording: Recording,
    pub plan: Plan,
    pub changes: Vec<Change>,
    pub speedup: Speedup,
    /// What a plan measured that was dropped, as it was not clearly faster.
    pub dropped: Option<Speedup>,
    /// The seconds of each pair of runs: as it is, and under the plan.
    pub pairs_s: Vec<[f64; 2]>,
    pub runs: u64,
}

pub(crate) struct Tuner<'a> {
    pub program: &'a Program,
    /// Gives each run its standard input.
    pub input: &'a dyn Fn() -> Stdio,
    pub log: &'a File,
    pub observer: &'a dyn Observer,
    pub runs: u64,
}

impl Tuner<'_> {
    pub fn tune(mut self, pairs: u32) -> Result<Tuned> {
        self.observer.begin("running the program", most_runs(pairs));
        let recorded = record(self.program, None, ((self.input)(), self.log), self.observer)?;
        self.check(&recorded.ended, false)?;
        if recorded.recording.loops.is_empty() {
            return Err(no_openmp());
        }
        let mut changes = self.try_candidates(&recorded)?;
        let picks =
            |changes: &[Change]| Vec::from_iter(changes.iter().map(|it| (it.at, it.candidate)));
        let (mut pairs_s, mut speedup, mut dropped) = (Vec::new(), Speedup::NONE, None);
        if !changes.is_empty() {
            pairs_s = self.time_pairs(&self.plan(&recorded, picks(&changes)), pairs)?;
            speedup = Speedup::of(&pairs_s);
            if speedup.speedup_low <= 1.0 {
                (changes, dropped, speedup) = (Vec::new(), Some(speedup), Speedup::NONE);
            }
        }
        let plan = self.plan(&recorded, picks(&changes));
        Ok(Tuned {
            recording: recorded.recording,
            plan,
            changes,
            speedup,
            dropped,
            pairs_s,
            runs: self.runs,
        })
    }

    /// Counts a run, and returns its time if it has succeeded.
    fn check(&mut self, ended: &Ended, has_plan: bool) -> Result<f64> {
        self.runs += 1;
        self.observer.step(1)?;
        if !ended.status.success() {
            let how = if has_plan { "under another schedule" } else { "with its own schedules" };
            refuse!(Other: "the program failed in run {}, {how} ({}); it must succeed each time", self.runs, ended.status);
        }
        Ok(ended.seconds)
    }

    /// Each pick is a loop's place and that of a schedule among its options.
    fn plan(&self, recorded: &Recorded, picks: Vec<(usize, usize)>) -> Plan {
        let entry = |(at, candidate): (usize, usize)| {
            let options = &recorded.options[at];
            Some((&recorded.recording.loops[at], *options.better.get(candidate)?, options.is_alone))
        };
        Plan::new(self.program, picks.into_iter().filter_map(entry))
    }

    fn try_candidates(&mut self, recorded: &Recorded) -> Result<Vec<Change>> {
        let Recorded { recording: Recording { loops, seconds, .. }, options, .. } = recorded;
        let is_worth_it = |&at: &usize| loops[at].recoverable_s > Some(LEAST_SHARE * seconds);
        let tried = Vec::from_iter((0..loops.len()).filter(is_worth_it));
        let count =
            tried.iter().map(|&at| options[at].better.len().min(CANDIDATES)).max().unwrap_or(0);
        let mut own_s = Vec::from_iter(loops.iter().map(|it| it.seconds.unwrap_or(0.0)));
        let mut best = Vec::from_iter(loops.iter().map(|_| None::<Change>));
        let round = || [None].into_iter().chain((0..count).map(Some));
        for candidate in (0..ROUNDS).flat_map(|_| round()).skip(1).take_while(|_| count > 0) {
            let picks = tried.iter().filter_map(|&at| Some((at, candidate?))).collect();
            let plan = self.plan(recorded, picks).variable(self.program, self.observer)?;
            let (tallies, ended) =
                tally(self.program, &plan, ((self.input)(), self.log), self.observer)?;
            self.check(&ended, candidate.is_some())?;
            for &at in &tried {
                let Loop { binary, offset, .. } = &loops[at];
                let Some(tally) = tallies.loops.get(&(binary.clone(), *offset)) else { continue };
                let seconds = tally.seconds.unwrap_or(f64::INFINITY);
                match candidate.and_then(|it| Some((it, options[at].better.get(it)?))) {
                    None => own_s[at] = own_s[at].min(seconds),
                    Some((candidate, schedule))
                        if best[at].as_ref().is_none_or(|it| seconds < it.seconds) =>
                    {
                        let clause = schedule.clause(options[at].is_monotonic);
                        let timeline = tally.typical().map(|it| it.timeline.clone());
                        best[at] =
                            Some(Change { at, candidate, clause, own_s: 0.0, seconds, timeline });
                    }
                    Some(_) => {}
                }
            }
        }
        let changes = best.into_iter().flatten().map(|it| Change { own_s: own_s[it.at], ..it });
        Ok(changes.filter(|it| it.seconds < (1.0 - WORTHWHILE) * it.own_s).collect())
    }

    /// The two take turns to go first, so that a drift of the machine's speed favours neither.
    fn time_pairs(&mut self, plan: &Plan, pairs: u32) -> Result<Vec<[f64; 2]>> {
        let plan = plan.variable(self.program, self.observer)?;
        let pair = |number: u32| {
            let mut times_s = [0.0; 2];
            for has_plan in [number % 2 == 1, number.is_multiple_of(2)] {
                let mut command = if has_plan {
                    self.program.preloaded(&plan, None)
                } else {
                    self.program.plain()
                };
                command.stdin((self.input)());
                let ended = self.program.run(command, self.log, self.observer, || ())?;
                times_s[usize::from(has_plan)] = self.check(&ended, has_plan)?;
            }
            Ok(times_s)
        };
        (0..pairs).map(pair).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With one degree of freedom, Student's quantile is tan(0.475π).
    #[test]
    fn the_interval_of_two_pairs_has_a_closed_form() {
        let found = Speedup::of(&[[4.0, 2.0], [8.0, 1.0]]);
        let factor = 2f64.powf((0.475 * std::f64::consts::PI).tan());
        for (found, expected) in [
            (found.speedup, 4.0),
            (found.speedup_low, 4.0 / factor),
            (found.speedup_high, 4.0 * factor),
        ] {
            assert!((found / expected - 1.0).abs() < 1e-6, "{found} is not {expected}");
        }
    }
}
