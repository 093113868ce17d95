//! Sequential model-based optimisation of a model's class and hyperparameters.
//!
//! Every class is first tried with its defaults. From there, several chains with seeds of their own
//! each fit a random forest to their trials, and try the point of the highest expected improvement.

use std::str::FromStr;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use crate::error::{Error, Result, quoted, refuse};
use crate::learn::grow::{Binned, Example, Growth};
use crate::learn::{Class, KNOBS, Progress};
use crate::scenario::random::{Generator, Seed, unit};
use crate::scenario::units;
use crate::selector::Learner;

const CHAINS: usize = 3;
const CANDIDATES: usize = 400;
const SURROGATE_TREES: u32 = 30;
/// One trial in so many is a random one, in case the surrogate is misled.
const RANDOM_EVERY: usize = 4;
const MOST_TRIALS: usize = 10_000;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Budget {
    Trials(usize),
    Time(Duration),
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = || Duration::try_from_secs_f64(units::seconds(text).ok()?).ok();
        let is_time = text.trim().ends_with(char::is_alphabetic) || text.contains(':');
        match (units::count(text).map(|it| it as usize), is_time.then(time).flatten()) {
            (Ok(trials @ 1..=MOST_TRIALS), _) => Ok(Self::Trials(trials)),
            (_, Some(time)) => Ok(Self::Time(time)),
            _ => refuse!(
                "{} is no budget; give 1 to {MOST_TRIALS} trials, as in 30, or a time, as in 10min",
                quoted(text)
            ),
        }
    }
}

#[derive(Debug, Clone, Copy)]
struct Point {
    class: Class,
    knobs: [f64; KNOBS],
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Trial {
    #[serde(skip)]
    point: Point,
    /// None for the defaults, which all chains share.
    pub chain: Option<usize>,
    #[serde(flatten)]
    pub learner: Learner,
    /// The root mean square error in ln τ on the validation scenarios.
    pub log_rmse: f64,
}

impl Point {
    /// Each class has its own knobs, which are −1 under any other class.
    fn encoded(&self) -> Vec<f32> {
        let of_class =
            |class| self.knobs.map(|knob| if class == self.class { knob as f32 } else { -1.0 });
        Class::ALL.into_iter().flat_map(of_class).collect()
    }
}

/// The trials, the best first. `score` gives a learner's error under a seed.
pub(super) fn search(
    classes: &[Class],
    budget: Budget,
    seed: Seed,
    score: impl Fn(Learner, Seed) -> Result<f64> + Sync,
    progress: Progress,
) -> Result<Vec<Trial>> {
    let (started, seed) = (Instant::now(), seed.of("search"));
    let (mut trials, mut next) = (Vec::new(), Vec::new());
    next.extend(classes.iter().map(|&class| (None, Point { class, knobs: [0.5; KNOBS] })));
    loop {
        let (spent, room) = match budget {
            Budget::Trials(most) => (trials.len() as f64 / most as f64, most - trials.len()),
            Budget::Time(most) => {
                (started.elapsed().div_duration_f64(most), MOST_TRIALS - trials.len())
            }
        };
        if !trials.is_empty() && (spent >= 1.0 || room == 0) {
            trials.sort_by(|a: &Trial, b| a.log_rmse.total_cmp(&b.log_rmse));
            return Ok(trials);
        }
        progress(spent.min(1.0));
        let run = |&(chain, point): &(Option<usize>, Point)| {
            let learner = point.class.at(point.knobs);
            Ok(Trial {
                point,
                chain,
                learner,
                log_rmse: score(learner, seed.nth(chain.map_or(0, |it| it as u64 + 1)))?,
            })
        };
        trials.extend(next.par_iter().take(room).map(run).collect::<Result<Vec<_>>>()?);
        let proposal = |chain: usize| {
            let known: Vec<&Trial> =
                trials.iter().filter(|it| it.chain.is_none_or(|it| it == chain)).collect();
            (
                Some(chain),
                propose(
                    classes,
                    &known,
                    seed.of("chain").nth(chain as u64).nth(known.len() as u64),
                ),
            )
        };
        next = (0..CHAINS).map(proposal).collect();
    }
}

fn propose(classes: &[Class], known: &[&Trial], seed: Seed) -> Point {
    let mut generator = seed.generator();
    let anywhere = |generator: &mut Generator| Point {
        class: classes[(unit(generator) * classes.len() as f64) as usize],
        knobs: [(); KNOBS].map(|()| unit(generator)),
    };
    if known.len().is_multiple_of(RANDOM_EVERY) {
        return anywhere(&mut generator);
    }
    let best =
        known.iter().min_by(|a, b| a.log_rmse.total_cmp(&b.log_rmse)).expect("defaults come first");
    let target = |trial: &Trial| libm::log(trial.log_rmse + 1e-9) as f32;
    let rows: Vec<(Vec<f32>, [f32; 1])> =
        known.iter().map(|it| (it.point.encoded(), [target(it)])).collect();
    let examples: Vec<Example> = rows.iter().map(|row| (&row.0[..], &row.1[..])).collect();
    let growth = Growth { depth: 10, least_leaf: 1, feature_share: 0.8, table: false };
    let forest = Binned::new(&examples).bagged(SURROGATE_TREES, growth, seed, &drop);
    let candidate = |at: usize| {
        let mut point = anywhere(&mut generator);
        if at.is_multiple_of(2) {
            let nudged =
                |at: usize| (best.point.knobs[at] + 0.5 * (point.knobs[at] - 0.5)).clamp(0.0, 1.0);
            point = Point { class: best.point.class, knobs: std::array::from_fn(nudged) };
        }
        let (encoded, trees) = (point.encoded(), f64::from(SURROGATE_TREES));
        let opinions: Vec<f64> =
            forest.terms(&encoded).map(|term| trees * f64::from(term[0])).collect();
        let mean = opinions.iter().sum::<f64>() / trees;
        let sd = (opinions.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / trees).sqrt();
        (expected_improvement(f64::from(target(best) - forest.outputs(&encoded)[0]), sd), point)
    };
    (0..CANDIDATES).map(candidate).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(best.point, |it| it.1)
}

/// The mean of max(0, x), for a normal x.
fn expected_improvement(mean: f64, sd: f64) -> f64 {
    let z = mean / sd.max(1e-9);
    let density = libm::exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt();
    mean * libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0 + sd * density
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expected_improvement_has_its_closed_forms() {
        assert!((expected_improvement(0.0, 2.0) - 0.797_884_560_8).abs() < 1e-9);
        assert!((expected_improvement(1.0, 1.0) - 1.083_315_470_6).abs() < 1e-9);
        assert_eq!([3.0, -3.0].map(|mean| expected_improvement(mean, 0.0)), [3.0, 0.0]);
    }

    #[test]
    fn the_search_spends_its_trials_near_a_known_optimum() {
        let score = |learner, _| match learner {
            Learner::BoostedTrees { rate, feature_share, .. } => {
                Ok(0.1 + (rate / 0.3f64).ln().powi(2) + (feature_share / 0.15f64).ln().powi(2))
            }
            _ => Ok(3.0),
        };
        let trials = search(&Class::ALL, Budget::Trials(65), Seed(1), score, &drop).unwrap();
        let boosted = trials.iter().filter(|it| it.learner.class() == Class::BoostedTrees).count();
        assert!(
            trials.len() == 65 && boosted > 35 && trials[0].log_rmse < 0.15,
            "{boosted} {:?}",
            trials[0]
        );
    }
}
