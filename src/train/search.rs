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
use crate::learn::learner::{Class, Coordinates, DEFAULTS};
use crate::learn::progress::{Job, Progress};
use crate::scenario::random::{Generator, Seed, unit};
use crate::scenario::{numbers, units};
use crate::selector::model::Learner;

const CHAINS: usize = 3;
const CANDIDATES: usize = 400;
const SURROGATE_TREES: u32 = 30;
/// One trial in so many is a random one, in case the surrogate is misled.
const RANDOM_EVERY: usize = 4;
const MOST_TRIALS: usize = 10_000;

/// How much a search may spend. It is parsed from a count such as `30`, or a time such as `10min`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// So many trials, from 1 to 10,000.
    Trials(usize),
    /// No trial starts after this time, but each class's defaults are always tried.
    Time(Duration),
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = || Duration::try_from_secs_f64(units::seconds(text).ok()?).ok();
        let is_time = text.trim().ends_with(char::is_alphabetic) || text.contains(':');
        match (numbers::count(text).map(|it| it as usize), is_time.then(time).flatten()) {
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
    coordinates: Coordinates,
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
    /// Each class has its own coordinates, which are −1 under any other class.
    fn encoded(&self) -> Vec<f32> {
        let of_class =
            |class| self.coordinates.map(|it| if class == self.class { it as f32 } else { -1.0 });
        Class::ALL.into_iter().flat_map(of_class).collect()
    }
}

/// The trials, the best first. `score` gives a learner's error under a seed.
pub(super) fn search<'a>(
    classes: &[Class],
    budget: Budget,
    seed: Seed,
    score: impl Fn(Learner, Seed, Progress<'a>) -> Result<f64> + Sync,
    progress: Progress<'a>,
) -> Result<Vec<Trial>> {
    let (started, seed, mut trials) = (Instant::now(), seed.of("search"), Vec::<Trial>::new());
    let defaults = |&class| (None, Point { class, coordinates: DEFAULTS });
    let mut next: Vec<(Option<usize>, Point)> = classes.iter().map(defaults).collect();
    loop {
        let (spent, most) = match budget {
            Budget::Trials(most @ 1..=MOST_TRIALS) => (trials.len() as f64 / most as f64, most),
            Budget::Trials(_) => refuse!("`search` takes 1 to {MOST_TRIALS} trials"),
            Budget::Time(time) => (started.elapsed().div_duration_f64(time), MOST_TRIALS),
        };
        if !trials.is_empty() && (spent >= 1.0 || trials.len() == most) {
            trials.sort_by(|a, b| a.log_rmse.total_cmp(&b.log_rmse));
            return Ok(trials);
        }
        let run = |&(chain, point): &(Option<usize>, Point)| {
            let learner = point.class.at(point.coordinates);
            let seed = seed.nth(chain.map_or(0, |it| it as u64 + 1));
            let log_rmse = score(learner, seed, progress.part(spent.min(1.0), 0.0))?;
            Ok(Trial { point, chain, learner, log_rmse })
        };
        trials.extend(
            next.par_iter().take(most - trials.len()).map(run).collect::<Result<Vec<_>>>()?,
        );
        next.clear();
        for chain in 0..CHAINS {
            let known =
                Vec::from_iter(trials.iter().filter(|it| it.chain.unwrap_or(chain) == chain));
            let seed = seed.of("chain").nth(chain as u64).nth(known.len() as u64);
            next.push((Some(chain), propose(classes, &known, seed)?));
        }
    }
}

fn propose(classes: &[Class], known: &[&Trial], seed: Seed) -> Result<Point> {
    let mut generator = seed.generator();
    let anywhere = |generator: &mut Generator| Point {
        class: classes[(unit(generator) * classes.len() as f64) as usize],
        coordinates: DEFAULTS.map(|_| unit(generator)),
    };
    if known.len().is_multiple_of(RANDOM_EVERY) {
        return Ok(anywhere(&mut generator));
    }
    let best =
        known.iter().min_by(|a, b| a.log_rmse.total_cmp(&b.log_rmse)).expect("defaults come first");
    let target = |trial: &Trial| libm::log(trial.log_rmse + 1e-9) as f32;
    let rows: Vec<(Vec<f32>, [f32; 1])> =
        known.iter().map(|it| (it.point.encoded(), [target(it)])).collect();
    let examples: Vec<Example> = rows.iter().map(|row| (&row.0[..], &row.1[..])).collect();
    let growth = Growth { depth: 10, least_leaf: 1, feature_share: 0.8, table: false };
    let forest =
        Binned::new(examples, growth).bagged(SURROGATE_TREES, seed, Job::begin(&()).progress())?;
    let candidate = |at: usize| {
        let mut point = anywhere(&mut generator);
        // Every other candidate lies near the best point so far.
        if at.is_multiple_of(2) {
            for (it, best) in point.coordinates.iter_mut().zip(best.point.coordinates) {
                *it = (best + 0.5 * (*it - 0.5)).clamp(0.0, 1.0);
            }
            point.class = best.point.class;
        }
        let (encoded, trees) = (point.encoded(), f64::from(SURROGATE_TREES));
        let by_tree: Vec<f64> =
            forest.terms(&encoded).map(|term| trees * f64::from(term[0])).collect();
        let mean = by_tree.iter().sum::<f64>() / trees;
        let sd = (by_tree.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / trees).sqrt();
        (expected_improvement(f64::from(target(best) - forest.outputs(&encoded)[0]), sd), point)
    };
    let chosen = (0..CANDIDATES).map(candidate).max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(chosen.map_or(best.point, |it| it.1))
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
        let score = |learner, _, _| match learner {
            Learner::BoostedTrees { rate, feature_share, .. } => {
                Ok(0.1 + (rate / 0.3f64).ln().powi(2) + (feature_share / 0.15f64).ln().powi(2))
            }
            _ => Ok(3.0),
        };
        let trials =
            search(&Class::ALL, Budget::Trials(65), Seed(1), score, Job::begin(&()).progress())
                .unwrap();
        let boosted = trials.iter().filter(|it| it.learner.class() == Class::BoostedTrees).count();
        assert!(trials.len() == 65 && boosted > 35, "{boosted}");
        assert!(trials[0].log_rmse < 0.15, "{:?}", trials[0]);
    }
}
