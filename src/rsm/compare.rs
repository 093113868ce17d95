//! The surface and the network, scored on runs that neither was fitted to.

use rayon::prelude::*;
use serde::Serialize;

use super::choice::choose;
use super::data::{Data, settings};
use super::model::Term;
use super::neural::{Folds, Neural};
use super::options::FitOptions;
use super::surface::Surface;
use crate::error::Result;
use crate::observer::Observer;
use crate::scenario::random::Seed;
use crate::study::standing::quantile;

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Errors {
    pub rmse: f64,
    /// None if a measured value is 0.
    pub mape_percent: Option<f64>,
    /// About the measured values' own mean; none if they are all the same.
    pub r2: Option<f64>,
}

impl Errors {
    pub fn of(predicted: &[f64], measured: &[f64]) -> Self {
        let count = measured.len() as f64;
        let mean = |part: &dyn Fn(f64, f64) -> f64| {
            predicted.iter().zip(measured).map(|(&guess, &y)| part(guess, y)).sum::<f64>() / count
        };
        let (mse, centre) = (mean(&|guess, y| (guess - y).powi(2)), mean(&|_, y| y));
        let varies = measured.iter().any(|&y| y != measured[0]);
        Self {
            rmse: mse.sqrt(),
            mape_percent: Some(100.0 * mean(&|guess, y| ((guess - y) / y).abs()))
                .filter(|it| it.is_finite()),
            r2: varies.then(|| 1.0 - mse / mean(&|_, y| (y - centre).powi(2))),
        }
    }

    fn median(all: &[Self]) -> Option<Self> {
        let median = |part: fn(&Self) -> Option<f64>| {
            let mut values: Vec<f64> = all.iter().filter_map(part).collect();
            values.sort_by(f64::total_cmp);
            (!values.is_empty()).then(|| quantile(&values, 0.5))
        };
        let rmse = median(|it| Some(it.rmse))?;
        Some(Self { rmse, mape_percent: median(|it| it.mape_percent), r2: median(|it| it.r2) })
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Score {
    pub method: &'static str,
    pub runs: usize,
    pub surface: Errors,
    /// The median over the seeds.
    pub network: Option<Errors>,
    pub network_rmse_by_seed: Vec<f64>,
    pub measured: Vec<f64>,
    pub surface_predicted: Vec<f64>,
    /// By the first seed's network.
    pub network_predicted: Option<Vec<f64>>,
}

impl Score {
    fn new(
        method: &'static str,
        measured: Vec<f64>,
        surface: Vec<f64>,
        networks: Vec<Vec<f64>>,
    ) -> Self {
        let by_seed: Vec<Errors> = networks.iter().map(|it| Errors::of(it, &measured)).collect();
        Self {
            method,
            runs: measured.len(),
            surface: Errors::of(&surface, &measured),
            network: Errors::median(&by_seed),
            network_rmse_by_seed: by_seed.iter().map(|it| it.rmse).collect(),
            measured,
            surface_predicted: surface,
            network_predicted: networks.into_iter().next(),
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    /// The first seed's, which is the one that predicts and is exported.
    pub network: Option<Neural>,
    pub validation: Option<Score>,
    pub cross_validation: Option<Score>,
    /// How many validation runs have the settings of a run that was fitted to.
    pub validation_settings_seen: usize,
    /// How many held-out runs could not be scored, since the surface cannot be fitted without them.
    pub runs_not_held_out: usize,
}

impl FitOptions {
    fn networks(&self) -> u32 {
        match self.validation {
            _ if self.hidden.is_empty() => 0,
            Some(_) => self.seeds,
            None => 1,
        }
    }

    fn folds(&self, data: &Data) -> Folds {
        let mut folds = Folds::new(data, Seed(self.seed).of("outer"));
        folds.seen.retain(|_| self.cross_validate);
        folds
    }

    /// How many steps of progress [`compare`](Self::compare) reports.
    pub(super) fn steps(&self, data: &Data) -> u64 {
        let fits = u64::from(self.networks()) + self.folds(data).seen.len() as u64;
        fits * (self.hidden.len() as u64 + 1)
    }

    /// Trains the networks, and scores them and the `surface` that was chosen among `terms`.
    pub(super) fn compare(
        &self,
        data: &Data,
        terms: &[Term],
        surface: &Surface,
        observer: &dyn Observer,
    ) -> Result<Comparison> {
        if self.networks() > 0 {
            Neural::check(data)?;
        }
        let seed = Seed(self.seed);
        let train =
            |at: u32| Neural::fit(data, &self.hidden, seed.of("network").nth(at.into()), observer);
        let networks: Vec<Neural> =
            (0..self.networks()).into_par_iter().map(train).collect::<Result<_>>()?;
        let validation = self.validation.as_ref().map(|Data { points, values, .. }| {
            let by_network = |neural: &Neural| points.iter().map(|it| neural.value(it)).collect();
            let by_networks = networks.iter().map(by_network).collect();
            let by_surface = points.iter().map(|point| surface.value(point)).collect();
            Score::new("validation runs", values.clone(), by_surface, by_networks)
        });

        let folds = self.folds(data);
        // Every choice of both models is made again without the held-out runs.
        let hold_out = |(fold, seen): (usize, &Vec<bool>)| {
            let (rest, seed) = (data.only(|run| seen[run]), seed.of("fold").nth(fold as u64));
            let surface = match choose(&rest, terms, self) {
                Ok((surface, _)) if !surface.is_saturated() => surface,
                _ => return Ok(Vec::new()),
            };
            let train = |_| Neural::fit(&rest, &self.hidden, seed, observer);
            let neural = networks.first().map(train).transpose()?;
            let predict = |(run, point): (usize, &Vec<f64>)| {
                (run, surface.value(point), neural.as_ref().map(|it| it.value(point)))
            };
            Ok(data.points.iter().enumerate().filter(|it| !seen[it.0]).map(predict).collect())
        };
        let each: Result<Vec<_>> = folds.seen.par_iter().enumerate().map(hold_out).collect();
        let mut held = each?.concat();
        held.sort_by_key(|it| it.0);
        let cross_validation = (!held.is_empty()).then(|| {
            let (measured, by_surface) = held.iter().map(|it| (data.values[it.0], it.1)).unzip();
            let by_network: Option<Vec<f64>> = held.iter().map(|it| it.2).collect();
            Score::new(folds.method, measured, by_surface, by_network.into_iter().collect())
        });
        let unseen = folds.seen.iter().flatten().filter(|seen| !**seen).count();
        Ok(Comparison {
            network: networks.into_iter().next(),
            validation,
            cross_validation,
            validation_settings_seen: self.validation.as_ref().map_or(0, |it| repeated(data, it)),
            runs_not_held_out: unseen - held.len(),
        })
    }
}

/// How many validation runs have the settings of a training run.
fn repeated(training: &Data, validation: &Data) -> usize {
    let settings = settings(&[&training.points[..], &validation.points].concat());
    let (fitted, others) = settings.split_at(training.runs());
    let last = fitted.iter().max();
    others.iter().filter(|&setting| Some(setting) <= last).count()
}
