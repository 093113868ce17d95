//! The best settings within bounds, by descent along each factor in turn from many starts.

use rayon::prelude::*;

use super::data::Data;
use super::factor::{Factor, FactorSpec, Values};
use super::fit::Fit;
use super::golden_section::golden_section;
use super::surface::Surface;
use crate::error::{Result, refuse};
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
    pub fn all(Data { factors, .. }: &Data, within: &[FactorSpec]) -> Result<Vec<Self>> {
        let own = |factor: &Factor| match (factor.mean_block(), factor.level_values()) {
            (Some(mean), _) => Self::Listed(vec![mean]),
            (None, levels) => levels.map_or(Self::Range(factor.ends()), Self::Listed),
        };
        let mut all: Vec<Self> = factors.iter().map(own).collect();
        for spec in within {
            let at = Factor::find(factors, &spec.name).map_err(|it| it.of_setting("within"))?;
            all[at] = Self::given(&factors[at], spec).map_err(|it| it.of_setting("within"))?;
        }
        Ok(all)
    }

    fn given(factor: &Factor, FactorSpec { name, values, whole, .. }: &FactorSpec) -> Result<Self> {
        let cells: Vec<Cell> = match *values {
            Values::Range(low, high) if factor.levels().is_none() && !whole => {
                let [low, high] = [low, high].map(|end| factor.value(&Cell::Number(end)));
                return Ok(Self::Range((low?, high?)));
            }
            Values::Range(low, high)
                if *whole && let steps @ 0.0..=1e3 = high.floor() - low.ceil() =>
            {
                (0..=steps as u32).map(|step| Cell::Number(low.ceil() + f64::from(step))).collect()
            }
            Values::Numbers(ref values) => values.iter().copied().map(Cell::Number).collect(),
            Values::Names(ref names) if !names.is_empty() => {
                names.iter().cloned().map(Cell::Text).collect()
            }
            _ => refuse!(
                "give {name}=VALUE, a list {name}=A,B, a range {name}=LOW..HIGH, or up to 1,000 whole \
                 numbers as {name}=LOW..HIGH:int"
            ),
        };
        cells.iter().map(|cell| factor.value(cell)).collect::<Result<_>>().map(Self::Listed)
    }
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

impl Fit {
    /// The surface's best point. Each factor keeps to its range or levels, unless one of `within`
    /// bounds it. `seed` fixes the starts of the search.
    pub fn optimum(&self, goal: Goal, within: &[FactorSpec], seed: u64) -> Result<Vec<f64>> {
        let (surface, bounds) = (&self.surface, &Bounds::all(&self.data, within)?);
        // A negative power turns the response's order round.
        let sign = if (goal == Goal::Min) == (surface.power.0 >= 0.0) { 1.0 } else { -1.0 };
        let search = Search { surface, bounds, sign };
        let from_start = |start| {
            let mut generator = Seed(seed).of("optimum").nth(start).generator();
            let value = |(bounds, factor): (&Bounds, &Factor)| match bounds {
                Bounds::Range(range) => factor.between(*range, unit(&mut generator)),
                Bounds::Listed(all) => all[(unit(&mut generator) * all.len() as f64) as usize],
            };
            search.descend(bounds.iter().zip(&self.data.factors).map(value).collect(), SWEEPS[0])
        };
        let ends: Vec<Vec<f64>> = (0..STARTS).into_par_iter().map(from_start).collect();
        let best = ends.into_iter().min_by(|a, b| search.cost(a).total_cmp(&search.cost(b)));
        Ok(search.descend(best.expect("there are starts"), SWEEPS[1]))
    }
}
