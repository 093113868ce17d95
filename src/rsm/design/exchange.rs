//! D-optimal designs by coordinate exchange (Meyer and Nachtsheim, 1995): one factor of one run at a
//! time moves to the value that raises det X′X most.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::method::{Role, Run};
use super::space::{Space, random_point};
use crate::error::{Result, refuse};
use crate::learn::surface::Coding;
use crate::observer::Observer;
use crate::rsm::model::Model;
use crate::scenario::random::{Generator, Seed};

const MOST_RUNS: usize = 2000;
/// By default, at least so many runs beyond the coefficients estimate the error.
const SPARE_RUNS: usize = 5;
const MOST_PASSES: u64 = 30;
/// Among how many random points the lack-of-fit runs are chosen.
const POOL: usize = 4000;
/// Added to X′X's diagonal, so that a singular start has an inverse and can climb out.
const RIDGE: f64 = 1e-7;
/// Starts are as many as fit into about this many operations a pass.
const BUDGET: usize = 400_000_000;

/// (X′X)⁻¹, kept up to date as runs come and go.
struct Information {
    inverse: DMatrix<f64>,
    ln_det: f64,
}

impl Information {
    fn new(model: &Model, points: &[Vec<f64>]) -> Self {
        let (matrix, size) = (model.matrix(points), model.columns.len());
        let factored = (matrix.tr_mul(&matrix) + DMatrix::identity(size, size) * RIDGE).cholesky();
        let factored = factored.expect("the ridge keeps X′X positive definite");
        Self { inverse: factored.inverse(), ln_det: factored.ln_determinant() }
    }

    fn leverage(&self, row: &DVector<f64>) -> f64 {
        row.dot(&(&self.inverse * row))
    }

    /// Adds a run with the weight 1, or removes one with −1.
    fn update(&mut self, row: &DVector<f64>, weight: f64) {
        let along = &self.inverse * row;
        self.inverse.ger(-weight / (1.0 + weight * row.dot(&along)), &along, &along, 1.0);
    }
}

struct Exchange<'a> {
    model: &'a Model,
    candidates: Vec<Vec<f64>>,
    /// For each factor, the columns that depend on it.
    touched: Vec<Vec<usize>>,
}

impl<'a> Exchange<'a> {
    fn new(space: &Space, model: &'a Model) -> Self {
        let touched = |factor: usize| {
            let has = |at: &usize| {
                model.columns[*at].product.iter().any(|&it| model.inputs[it].0 == factor)
            };
            (0..model.columns.len()).filter(has).collect()
        };
        let touched = (0..space.factors.len()).map(touched).collect();
        Self { model, candidates: space.all_candidates(), touched }
    }

    /// The value of a factor that would raise the determinant most, if any would.
    fn better(&self, information: &Information, point: &[f64], factor: usize) -> Option<f64> {
        let (model, touched) = (self.model, &self.touched[factor]);
        let row = DVector::from(model.row(point));
        let along = &information.inverse * &row;
        let leverage = row.dot(&along);
        let (mut inputs, mut changes) =
            (Coding::encode(&model.codings, point), vec![0.0; touched.len()]);
        let first = model.inputs.partition_point(|input| input.0 < factor);
        let mut best = (None, 1.0 + 1e-7);
        for &value in &self.candidates[factor] {
            for which in 0..model.codings[factor].inputs() {
                inputs[first + which] = model.codings[factor].input(value, which);
            }
            for (change, &at) in changes.iter_mut().zip(touched) {
                *change = model.columns[at].product.iter().map(|&it| inputs[it]).product::<f64>()
                    - row[at];
            }
            let weighted = |weights: &[f64]| {
                changes.iter().zip(touched).map(|(it, &at)| it * weights[at]).sum::<f64>()
            };
            let inverse_column = |at: usize| &information.inverse.as_slice()[at * row.len()..];
            let square: f64 = changes
                .iter()
                .zip(touched)
                .map(|(it, &at)| it * weighted(inverse_column(at)))
                .sum();
            // Fedorov's ratio of determinants, in terms of the change to the row.
            let gain = (1.0 + weighted(along.as_slice())).powi(2) + square * (1.0 - leverage);
            if gain > best.1 {
                best = (Some(value), gain);
            }
        }
        best.0
    }

    /// Improves a random design until no exchange helps. Returns its ln det X′X and its points.
    fn climb(
        &self,
        runs: usize,
        generator: &mut Generator,
        observer: &dyn Observer,
    ) -> Result<(f64, Vec<Vec<f64>>)> {
        let mut points: Vec<Vec<f64>> =
            (0..runs).map(|_| random_point(&self.candidates, generator)).collect();
        let mut reached = f64::NEG_INFINITY;
        for pass in 0.. {
            // Built afresh for each pass, so that the updates' rounding errors cannot pile up.
            let mut information = Information::new(self.model, &points);
            let rise = information.ln_det - std::mem::replace(&mut reached, information.ln_det);
            if rise < 1e-6 || pass == MOST_PASSES {
                observer.step(MOST_PASSES - pass)?;
                break;
            }
            observer.step(1)?;
            for point in &mut points {
                for factor in 0..point.len() {
                    if let Some(value) = self.better(&information, point, factor) {
                        let old = self.model.row(point).into();
                        point[factor] = value;
                        information.update(&self.model.row(point).into(), 1.0);
                        information.update(&old, -1.0);
                    }
                }
            }
        }
        Ok((reached, points))
    }

    fn best(&self, runs: usize, seed: Seed, observer: &dyn Observer) -> Result<Vec<Vec<f64>>> {
        let tries = self.candidates.iter().zip(&self.touched);
        let work = tries.map(|(values, touched)| {
            values.len() * (touched.len() + 8).pow(2) + self.model.columns.len().pow(2)
        });
        let starts = (BUDGET / (runs * work.sum::<usize>())).clamp(2, 2000) as u64;
        observer.begin("searching", starts * MOST_PASSES);
        let climb =
            |start| self.climb(runs, &mut seed.of("exchange").nth(start).generator(), observer);
        let ends: Vec<_> = (0..starts).into_par_iter().map(climb).collect::<Result<_>>()?;
        Ok(ends.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are starts").1)
    }

    /// Adds up to `count` points, each far from all others, where a wrong model would show most.
    fn add_remote(&self, points: &mut Vec<Vec<f64>>, count: usize, generator: &mut Generator) {
        let apart = |(coding, (&one, &other)): (&Coding, (&f64, &f64))| match coding {
            Coding::Levels(_) => f64::from(one != other),
            number => (number.input(one, 0) - number.input(other, 0)).powi(2),
        };
        let mut pool: Vec<(f64, Vec<f64>)> =
            (0..POOL).map(|_| (f64::INFINITY, random_point(&self.candidates, generator))).collect();
        let mut measured = 0;
        for _ in 0..count {
            for taken in &points[measured..] {
                for (clearance, point) in &mut pool {
                    let pairs = self.model.codings.iter().zip(point.iter().zip(taken));
                    *clearance = clearance.min(pairs.map(apart).sum());
                }
            }
            measured = points.len();
            let farthest = pool.iter().max_by(|a, b| a.0.total_cmp(&b.0));
            points.extend(farthest.filter(|it| it.0 > 0.0).map(|it| it.1.clone()));
        }
    }
}

pub(super) fn d_optimal(
    space: &Space,
    model: &Model,
    runs: Option<u32>,
    [lack_of_fit, replicates]: [usize; 2],
    seed: Seed,
    observer: &dyn Observer,
) -> Result<Vec<Run>> {
    let (needed, aside) = (model.columns.len(), lack_of_fit + replicates);
    let total = runs.map_or(needed + (aside + 2).max(SPARE_RUNS), |runs| runs as usize);
    model.check_runs(total)?;
    if total > MOST_RUNS {
        refuse!(PastLimit: "{total} runs are past a D-optimal design's limit of {MOST_RUNS}; ask for fewer");
    } else if total < needed + aside {
        refuse!(
            "too few runs: {needed} terms, {lack_of_fit} lack-of-fit runs and {replicates} replicates \
             need {} runs, not {total}; raise `runs`",
            needed + aside
        );
    }
    let exchange = Exchange::new(space, model);
    let mut points = exchange.best(total - aside, seed, observer)?;
    exchange.add_remote(&mut points, lack_of_fit, &mut seed.of("lack of fit").generator());
    let found = points.len() - (total - aside);
    if found < lack_of_fit {
        refuse!(
            "the levels leave room for only {found} lack-of-fit runs; ask for fewer, or add levels"
        );
    }
    // A replicate raises the determinant most where the leverage is highest.
    let mut information = Information::new(model, &points);
    let rows: Vec<DVector<f64>> = points.iter().map(|point| model.row(point).into()).collect();
    for _ in 0..replicates {
        let leverages = rows.iter().map(|row| information.leverage(row)).enumerate();
        let (run, _) = leverages.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are runs");
        information.update(&rows[run], 1.0);
        points.push(points[run].clone());
    }
    let role = |run: usize| match total - run {
        left if left <= replicates => Role::Replicate,
        left if left <= aside => Role::LackOfFit,
        _ => Role::Model,
    };
    Ok(points.into_iter().enumerate().map(|(run, point)| Run { point, role: role(run) }).collect())
}
