//! The best settings within bounds, by descent along each factor in turn from many starts.

use rayon::prelude::*;

use super::data::Data;
use super::factor::{Factor, FactorSpec, Values};
use super::surface::Surface;
use crate::error::{Error, Result, refuse};
use crate::files::runs::Cell;
use crate::scenario::random::{Seed, unit};

const STARTS: u64 = 48;
/// Sweeps over the factors: a few from every start, and many from the best, for narrow valleys.
const SWEEPS: [usize; 2] = [12, 3000];
const GRID: usize = 12;

/// Which response is the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Goal {
    /// The lowest
    Min,
    /// The highest
    Max,
}

/// The values that a factor may take.
#[derive(Debug, Clone)]
pub(crate) enum Bounds {
    Range((f64, f64)),
    Listed(Vec<f64>),
}

impl Bounds {
    /// Each factor's own range or levels, unless one of `within` names it.
    pub fn all(data: &Data, within: &[FactorSpec]) -> Result<Vec<Self>> {
        let own = |factor: &Factor| match factor.levels() {
            Some(_) if factor.is_block => Self::Listed(factor.mean_block().into_iter().collect()),
            Some(levels) => Self::Listed((0..levels.len()).map(|level| level as f64).collect()),
            None => Self::Range(factor.ends()),
        };
        let mut all: Vec<Self> = data.factors.iter().map(own).collect();
        let mut narrow = |spec: &FactorSpec| {
            let at = Factor::find(&data.factors, &spec.name)?;
            let number = |&value: &f64| data.factors[at].value(&Cell::Number(value));
            let name = |name: &String| data.factors[at].value(&Cell::Text(name.clone()));
            all[at] = match &spec.values {
                Values::Range(low, high) if data.factors[at].levels().is_none() && !spec.whole => {
                    Self::Range((number(low)?, number(high)?))
                }
                Values::Range(low, high)
                    if spec.whole && (0.0..=1e3).contains(&(high.floor() - low.ceil())) =>
                {
                    let whole = (0..=(high.floor() - low.ceil()) as u32)
                        .map(|step| low.ceil() + f64::from(step));
                    Self::Listed(whole.map(|it| number(&it)).collect::<Result<_>>()?)
                }
                Values::Numbers(values) => {
                    Self::Listed(values.iter().map(number).collect::<Result<_>>()?)
                }
                Values::Names(names) if !names.is_empty() => {
                    Self::Listed(names.iter().map(name).collect::<Result<_>>()?)
                }
                _ => refuse!(
                    "give {0}=VALUE, a list {0}=A,B, a range {0}=LOW..HIGH, or up to 1,000 whole numbers \
                     as {0}=LOW..HIGH:int",
                    spec.name
                ),
            };
            Ok(())
        };
        within
            .iter()
            .try_for_each(&mut narrow)
            .map_err(|error: Error| error.of_setting("within"))?;
        Ok(all)
    }
}

/// The place of the minimum of a function that has just one from `low` to `high`.
pub(super) fn golden_section(mut low: f64, mut high: f64, mut cost: impl FnMut(f64) -> f64) -> f64 {
    const INNER: f64 = 0.381_966_011_250_105;
    let mut best = low + INNER * (high - low);
    let mut least = cost(best);
    for _ in 0..36 {
        let far = if best - low > high - best { low } else { high };
        let mut other = best + INNER * (far - best);
        let tried = cost(other);
        if tried < least {
            (best, other, least) = (other, best, tried);
        }
        *(if other < best { &mut low } else { &mut high }) = other;
    }
    best
}

struct Search<'a> {
    surface: &'a Surface,
    bounds: &'a [Bounds],
    /// Turns the model's value into one to minimise.
    sign: f64,
}

impl Search<'_> {
    fn cost(&self, point: &[f64]) -> f64 {
        self.sign * self.surface.scaled_value(point)
    }

    /// Moves one factor to its best value.
    fn improve(&self, point: &mut [f64], at: usize) {
        let held = point[at];
        let mut cost = |value: f64| {
            point[at] = value;
            self.cost(point)
        };
        let candidates = match &self.bounds[at] {
            Bounds::Listed(values) => values.clone(),
            &Bounds::Range(range) => {
                let value =
                    |step: f64| self.surface.model.factors[at].between(range, step / GRID as f64);
                let grid = (0..=GRID).map(|step| (step as f64, cost(value(step as f64))));
                let step = grid.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |it| it.0);
                let (low, high) = ((step - 1.0).max(0.0), (step + 1.0).min(GRID as f64));
                vec![value(step), value(golden_section(low, high, |step| cost(value(step))))]
            }
        };
        let costs = candidates.into_iter().chain([held]).map(|value| (value, cost(value)));
        point[at] = costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(held, |it| it.0);
    }

    fn descend(&self, mut point: Vec<f64>, sweeps: usize) -> Vec<f64> {
        for _ in 0..sweeps {
            let before = self.cost(&point);
            (0..point.len()).for_each(|at| self.improve(&mut point, at));
            if self.cost(&point) >= before {
                break;
            }
        }
        point
    }
}

pub(super) fn optimum(surface: &Surface, bounds: &[Bounds], goal: Goal, seed: Seed) -> Vec<f64> {
    // A negative power turns the response's order round.
    let sign = if (goal == Goal::Min) == (surface.power.0 >= 0.0) { 1.0 } else { -1.0 };
    let search = Search { surface, bounds, sign };
    let from_start = |start| {
        let mut generator = seed.of("optimum").nth(start).generator();
        let value = |(bounds, factor): (&Bounds, &Factor)| match bounds {
            Bounds::Range(range) => factor.between(*range, unit(&mut generator)),
            Bounds::Listed(values) => values[(unit(&mut generator) * values.len() as f64) as usize],
        };
        search.descend(bounds.iter().zip(&surface.model.factors).map(value).collect(), SWEEPS[0])
    };
    let ends: Vec<Vec<f64>> = (0..STARTS).into_par_iter().map(from_start).collect();
    let best = ends.into_iter().min_by(|a, b| search.cost(a).total_cmp(&search.cost(b)));
    search.descend(best.expect("there are starts"), SWEEPS[1])
}
