//! The settings that a design may choose from.

use crate::error::{Result, quoted, refuse};
use crate::files::runs::{Cell, Sheet};
use crate::rsm::factor::{Factor, FactorSpec, Kind, Values, repeated_name};
use crate::scenario::random::{Generator, unit};

/// How many values of a range the exchange tries.
const CANDIDATES: usize = 21;
/// Counts that `jobs` and `sweep` take only as whole numbers.
const COUNTS: [&str; 7] =
    ["processors", "cluster_size", "schedule_size", "jobs", "max_passes", "workers", "tasks"];

#[derive(Debug)]
pub(crate) struct Space {
    pub factors: Vec<Factor>,
    specs: Vec<FactorSpec>,
}

impl Space {
    pub fn new(specs: &[FactorSpec]) -> Result<Self> {
        let mut specs = specs.to_vec();
        for spec in &mut specs {
            spec.whole |= COUNTS.iter().any(|it| it.eq_ignore_ascii_case(&spec.name));
        }
        let factors = Factor::list(&specs, |_, spec| match (spec.listed_levels(), spec.ends()) {
            (Some(kind), _) => Ok(kind),
            (_, Some((low, high))) if spec.whole && (low.fract() != 0.0 || high.fract() != 0.0) => {
                refuse!("{} takes whole numbers; make its ends whole", quoted(&spec.name))
            }
            (_, Some((low, high))) => Ok(Kind::Numeric { low, high, log: spec.log }),
            _ => {
                refuse!("the factor {0} has no values; write {0}=LOW..HIGH or {0}=A,B,C", spec.name)
            }
        })?;
        Ok(Self { factors, specs })
    }

    /// A numeric factor's allowed value that is nearest to a coded one, with no more digits than it needs.
    pub(super) fn nearest(&self, at: usize, coded: f64) -> f64 {
        let (factor, (low, high)) = (&self.factors[at], self.factors[at].ends());
        let value = factor.between((low, high), (coded + 1.0) / 2.0);
        let distance = |value: &f64| (factor.coding().input(*value, 0) - coded).abs();
        match &self.specs[at].values {
            Values::Numbers(values) => {
                *values.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(&value)
            }
            _ if self.specs[at].whole => value.round(),
            _ if coded.abs() == 1.0 => value,
            _ => {
                let scale = if factor.is_log() { value.min(high - low) } else { high - low };
                let power = libm::floor(libm::log10(scale)) - 4.0;
                let digits = format!("{}e{power}", (value / libm::exp10(power)).round());
                digits.parse().unwrap_or(value).clamp(low, high)
            }
        }
    }

    /// All of a list, or up to `count` evenly spaced values of a range.
    pub(super) fn spaced(&self, at: usize, count: usize) -> Vec<f64> {
        match &self.specs[at].values {
            Values::Numbers(values) => return values.clone(),
            Values::Names(names) => return (0..names.len()).map(|level| level as f64).collect(),
            _ => {}
        }
        let coded = (0..count).map(|step| 2.0 * step as f64 / (count - 1) as f64 - 1.0);
        let mut values: Vec<f64> = coded.map(|coded| self.nearest(at, coded)).collect();
        values.dedup();
        values
    }

    pub(super) fn candidates(&self, at: usize) -> Vec<f64> {
        self.spaced(at, CANDIDATES)
    }

    pub(super) fn all_candidates(&self) -> Vec<Vec<f64>> {
        (0..self.factors.len()).map(|at| self.candidates(at)).collect()
    }

    /// Up to `count` different random points, none of which is among `taken`.
    pub fn fresh_points(
        &self,
        count: usize,
        taken: &[Vec<f64>],
        generator: &mut Generator,
    ) -> Vec<Vec<f64>> {
        let (candidates, mut fresh) = (self.all_candidates(), Vec::new());
        for _ in 0..200 * count {
            let point = random_point(&candidates, generator);
            if fresh.len() < count && !taken.contains(&point) && !fresh.contains(&point) {
                fresh.push(point);
            }
        }
        fresh
    }

    /// A point as a design's file has it. Times keep a unit, since a bare cost would be in flop.
    pub fn cells(&self, point: &[f64]) -> Vec<Cell> {
        let cell = |(at, &value): (usize, &f64)| match self.factors[at].cell(value) {
            Cell::Number(seconds) if self.specs[at].timed => Cell::Text(with_unit(seconds)),
            cell => cell,
        };
        point.iter().enumerate().map(cell).collect()
    }

    /// A CSV file of runs. Each row is a run's index, its point, and its cells in the `further` columns.
    pub fn to_csv<'a>(
        &self,
        further: &[&str],
        rows: impl Iterator<Item = (usize, &'a Vec<f64>, Vec<Cell>)>,
    ) -> Result<Vec<u8>> {
        let names: Vec<&str> = self.factors.iter().map(|it| it.name.as_str()).collect();
        let header = [&["run"], &names[..], further].concat();
        if let Some(twice) = repeated_name(&header) {
            refuse!("two columns would be named {}; rename one", quoted(twice));
        }
        let mut sheet = Sheet::new(header);
        for (index, point, rest) in rows {
            sheet.numbers([index as f64 + 1.0]);
            self.cells(point).iter().chain(&rest).for_each(|cell| sheet.cell(cell));
            sheet.end_row();
        }
        Ok(sheet.finish())
    }
}

/// A time with a unit. The decimal point is moved in the text, since multiplying would change digits.
fn with_unit(seconds: f64) -> String {
    let (unit, places) = match seconds.abs() {
        0.0 | 1.0.. => ("s", 0),
        1e-3.. => ("ms", 3),
        1e-6.. => ("us", 6),
        _ => ("ns", 9),
    };
    let shifted = format!("{seconds}e{places}").parse().expect("it is a number with an exponent");
    format!("{}{unit}", Cell::Number(shifted))
}

pub(super) fn random_point(candidates: &[Vec<f64>], generator: &mut Generator) -> Vec<f64> {
    let pick = |values: &Vec<f64>| values[(unit(generator) * values.len() as f64) as usize];
    candidates.iter().map(pick).collect()
}
