//! Detects that the conditions have changed, and whether they have been seen before.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::regime::{CLIP, Normal, Regime, Undo, square};

/// A change is looked for within this many of the latest steps.
const WINDOW: usize = 16;
/// Past this many earlier regimes, the one that was left longest ago is forgotten.
const MOST_REGIMES: usize = 24;
/// The log odds that are needed to go back to a known regime, and to start a new one.
const RECALL_ODDS: f64 = 4.9;
const NEW_ODDS: f64 = 8.0;
/// A known regime may explain the steps worse than the best shift does, by these log odds.
const RECALL_SLACK: f64 = 4.7;
/// The prior standard deviation of a shift in time, and the least shift that makes a new regime.
const USUAL_SHIFT: f64 = 0.31;
const LEAST_SHIFT: f64 = 0.027;
/// A known regime is a candidate if it has this many steps, and its forecast fits within this slack.
const CANDIDATE_STEPS: u64 = 8;
const CANDIDATE_SLACK: f64 = 0.058;
/// The log odds by which a step must favour the candidate to confirm it.
const CANDIDATE_ODDS: f64 = 0.38;
/// A regime of at most this many steps hands all of them to a confirmed candidate.
const YOUNG_STEPS: u64 = 3;
/// A known regime is probed for only if its leader was this much faster than the present one.
const HIDDEN_GAIN: f64 = 0.066;
/// Leaving a regime within this many steps counts as a quick exit.
const QUICK_EXIT_STEPS: usize = 4;
/// A regime's odds of coming back grow with this power of its steps.
const RECALL_POWER: f64 = 0.2;
/// A regime of fewer steps is not remembered.
const LEAST_STAY: u64 = 3;
/// A step this many standard deviations from its forecast is run again before any trial.
const OUTLIER: f64 = 1.9;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Step {
    technique: usize,
    time: f64,
    expected: Normal,
    undo: Undo,
}

impl Step {
    /// A technique's first time may be far from its forecast though nothing has changed.
    fn is_first(&self) -> bool {
        self.undo.estimate.runs == 0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Detection {
    Usual,
    /// It may be chance, or the start of a change.
    Outlier,
    Changed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ChangeDetector {
    pub now: Regime,
    earlier: VecDeque<Regime>,
    /// The latest steps of this regime, the last one first.
    window: VecDeque<Step>,
    /// An earlier regime that may have come back. A step of its leader confirms or rejects it.
    #[serde(rename = "suspect")]
    pub candidate: Option<usize>,
    /// Quick exits in a row. Two regimes with wrong estimates could otherwise alternate for ever.
    #[serde(rename = "bounces")]
    quick_exits: u32,
}

/// The logarithm of Student's density with 8 degrees of freedom, up to a constant.
fn likelihood(time: f64, Normal { mean, variance }: Normal) -> f64 {
    // A ninth power costs less than a second logarithm.
    let base = 1.0 + square(time - mean) / (8.0 * variance);
    -0.5 * libm::log(variance * base * square(square(square(base))))
}

fn is_outlier(time: f64, Normal { mean, variance }: Normal) -> bool {
    square(time - mean) > square(OUTLIER) * variance
}

/// Whether `time` for `technique` fits an earlier regime, whose leader was faster by `gain`.
fn is_candidate(regime: &Regime, technique: usize, time: f64, gain: f64) -> bool {
    let Normal { mean, variance } = regime.expect(technique);
    regime.steps >= CANDIDATE_STEPS
        && regime.expect(regime.leader).mean < time - gain
        && !is_outlier(time, Normal { mean, variance: variance + square(CANDIDATE_SLACK) })
}

impl ChangeDetector {
    pub fn new(techniques: usize) -> Self {
        Self {
            now: Regime::new(techniques),
            earlier: VecDeque::new(),
            window: VecDeque::new(),
            candidate: None,
            quick_exits: 0,
        }
    }

    fn record(&mut self, technique: usize, time: f64) -> Normal {
        let expected = self.now.expect(technique);
        self.window.truncate(WINDOW - 1);
        let undo = self.now.record(technique, time);
        self.window.push_front(Step { technique, time, expected, undo });
        expected
    }

    /// `similarity` is that of each technique to this one.
    pub fn observe(&mut self, technique: usize, time: f64, similarity: &[f32]) -> Detection {
        let expected = self.record(technique, time);
        let fits = |&at: &usize| {
            let there = self.earlier[at].expect(technique);
            !is_outlier(time, there)
                && likelihood(time, there) > likelihood(time, expected) + CANDIDATE_ODDS
        };
        if let Some(at) = self.candidate.take().filter(fits) {
            let known = self.earlier.remove(at);
            let is_young = self.now.steps <= YOUNG_STEPS;
            self.enter(known, if is_young { self.window.len() } else { 1 }, 0.0, similarity);
            return Detection::Changed;
        }
        if self.window[0].is_first() {
            return Detection::Usual;
        }
        let unchanged =
            if is_outlier(time, expected) { Detection::Outlier } else { Detection::Usual };
        let Some((odds, steps)) = self.likeliest_change() else { return unchanged };
        let since = || self.window.range(..steps).filter(|step| !step.is_first());
        let weighted = |of: fn(&Step) -> f64| -> f64 {
            since().map(|step| of(step) / step.expected.variance).sum()
        };
        let shift = weighted(|step| step.time - step.expected.mean) / weighted(|_| 1.0);
        let explained = |expect: &dyn Fn(&Step) -> Normal| -> f64 {
            since().map(|step| likelihood(step.time, expect(step))).sum()
        };
        let shifted = explained(&|it| Normal { mean: it.expected.mean + shift, ..it.expected });
        let needed = (explained(&|it| it.expected) + RECALL_ODDS).max(shifted - RECALL_SLACK);
        let known = self
            .earlier
            .iter()
            .enumerate()
            .filter(|(_, regime)| regime.estimates[technique].runs > 0);
        let is_oscillating = self.quick_exits >= 2 && self.window.len() <= QUICK_EXIT_STEPS;
        let recalled = known
            .filter(|_| !is_oscillating)
            .map(|(at, regime)| (explained(&|step| regime.expect(step.technique)), at))
            .filter(|it| it.0 > needed)
            .map(|(fit, at)| (fit + RECALL_POWER * libm::log1p(self.earlier[at].steps as f64), at))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .and_then(|(_, at)| self.earlier.remove(at));
        if recalled.is_none()
            && (odds < NEW_ODDS || since().count() < 2 || shift.abs() < LEAST_SHIFT)
        {
            return unchanged;
        }
        let is_new = recalled.is_none();
        self.enter(recalled, steps, shift, similarity);
        if is_new {
            self.candidate = self.earlier.iter().position(|regime| {
                regime.estimates[technique].runs == 0
                    && is_candidate(regime, technique, time, LEAST_SHIFT)
            });
        }
        Detection::Changed
    }

    /// The best known regime that may have come back unnoticed, and its leader, which must
    /// be one that `differs` from the present one.
    pub fn hidden(&self, differs: impl Fn(usize) -> bool) -> Option<(usize, usize)> {
        let time = self.now.expect(self.now.leader).mean;
        let may_be = |(_, regime): &(usize, &Regime)| {
            differs(regime.leader) && is_candidate(regime, self.now.leader, time, HIDDEN_GAIN)
        };
        let all = self.earlier.iter().enumerate().filter(may_be);
        all.max_by_key(|it| it.1.steps).map(|(at, regime)| (at, regime.leader))
    }

    /// The technique that must run next to tell whether this regime is a known one.
    pub fn candidates_leader(&self) -> Option<usize> {
        self.candidate.map(|at| self.earlier[at].leader)
    }

    /// The log odds that the latest steps share a shift, and how many do, if the odds favour that.
    fn likeliest_change(&self) -> Option<(f64, usize)> {
        let (mut precision, mut pull, mut best) = (1.0 / square(USUAL_SHIFT), 0.0, None);
        let repeats = (1..).zip(&self.window).filter(|(_, step)| !step.is_first());
        for (steps, Step { time, expected, .. }) in repeats {
            let reach = CLIP * expected.variance.sqrt();
            precision += 1.0 / expected.variance;
            pull += (time - expected.mean).clamp(-reach, reach) / expected.variance;
            let (fit, so_far) = (0.5 * square(pull) / precision, best.map_or(1.0, |(it, _)| it));
            if fit > so_far {
                let odds = fit - 0.5 * libm::log(precision * square(USUAL_SHIFT));
                best = if odds > so_far { Some((odds, steps)) } else { best };
            }
        }
        best
    }

    /// Moves the latest steps to another regime, a new one if none is given.
    fn enter(&mut self, known: Option<Regime>, steps: usize, shift: f64, similarity: &[f32]) {
        let mut window = std::mem::take(&mut self.window);
        self.quick_exits = if window.len() <= QUICK_EXIT_STEPS { self.quick_exits + 1 } else { 0 };
        // A trial just before the change may belong to either side, and so is dropped.
        let doubtful = window.range(steps..).take(2).take_while(|step| step.is_first());
        for step in window.range(..steps + doubtful.count()) {
            self.now.forget(step.technique, step.undo);
        }
        self.now.review(0);
        let next = known.unwrap_or_else(|| self.now.shifted(shift, similarity));
        let left = std::mem::replace(&mut self.now, next);
        if left.steps >= LEAST_STAY {
            self.earlier.truncate(MOST_REGIMES - 1);
            self.earlier.push_front(left);
        }
        window.truncate(steps);
        for step in window.iter().rev() {
            self.record(step.technique, step.time);
        }
    }
}
