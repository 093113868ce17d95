//! The neural model of a response, with its size, weight decay and scale chosen by cross-validation.

use rayon::prelude::*;
use serde::Serialize;

use super::data::{Data, settings};
use super::factor::Factor;
use crate::error::{Result, refuse};
use crate::learn::regression::{Fit, Regressor, Samples, fit_all};
use crate::learn::surface::{Coding, Power};
use crate::observer::Observer;
use crate::scenario::random::{Seed, shuffle};

const DECAYS: [f64; 3] = [1e-3, 1e-2, 1e-1];
/// Few runs rank the candidates only roughly, so up to this many of the best are averaged, if their
/// error is within this factor of the lowest.
const MEMBERS: usize = 5;
const NEAR: f64 = 2.0;
/// Each member is trained from this many starts, and the lowest loss is kept.
const STARTS: u64 = 3;
const MOST_RUNS: usize = 10_000;
const FEWEST_SETTINGS: usize = 4;

/// Parts of the runs to hold out in turn. Replicates stay together, or a model would be asked about
/// a setting that it has seen.
pub(super) struct Folds {
    /// For each fold, whether each run is fitted to.
    pub seen: Vec<Vec<bool>>,
    pub method: &'static str,
}

impl Folds {
    pub fn new(data: &Data, seed: Seed) -> Self {
        let settings = settings(&data.points);
        let distinct = settings.iter().max().map_or(0, |last| last + 1);
        let (parts, used, method) = match distinct {
            ..=20 => (distinct, distinct, "leave-one-out"),
            21..=200 => (5, 5, "5-fold"),
            _ => (5, 1, "a fifth held out"),
        };
        let mut part_of: Vec<usize> = (0..distinct).map(|setting| setting % parts).collect();
        shuffle(&mut seed.of("folds").generator(), &mut part_of);
        let seen = |fold| settings.iter().map(|&setting| part_of[setting] != fold).collect();
        Self { seen: (0..used).map(seen).collect(), method }
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Candidate {
    pub hidden: usize,
    pub decay: f64,
    pub log_response: bool,
    /// Over the folds of the search. It is optimistic for the best candidate, which was chosen by it.
    pub search_rmse: f64,
}

impl Candidate {
    fn fit<'a>(&self, sees: &'a [bool], seed: Seed) -> Fit<'a> {
        let power = if self.log_response { Power::LOG } else { Power::PLAIN };
        Fit { sees, power, decay: self.decay, seed }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Neural {
    /// The mean of the members is itself one hidden layer, of all their units.
    pub hidden: usize,
    pub members: Vec<Candidate>,
    /// The best candidate of each size.
    pub search: Vec<Candidate>,
    #[serde(skip)]
    pub codings: Vec<Coding>,
    #[serde(skip)]
    pub network: Regressor,
}

impl Neural {
    /// Whether there are runs enough to hold some out twice over, and not too many.
    pub fn check(data: &Data) -> Result<()> {
        let runs = data.runs();
        if runs > MOST_RUNS {
            refuse!(PastLimit: "a network takes at most {MOST_RUNS} runs, and there are {runs}; keep fewer");
        } else if !settings(&data.points).contains(&(FEWEST_SETTINGS - 1)) {
            refuse!("too few runs: a network needs {FEWEST_SETTINGS} different settings; add some");
        }
        Ok(())
    }

    /// Reports a step of progress for each size, and one more at the end.
    pub fn fit(data: &Data, sizes: &[u8], seed: Seed, observer: &dyn Observer) -> Result<Self> {
        let codings: Vec<Coding> = data.factors.iter().map(Factor::coding).collect();
        let inputs = data.points.iter().map(|point| Coding::encode(&codings, point)).collect();
        let (samples, folds) =
            (Samples { inputs, responses: &data.values }, Folds::new(data, seed));
        let search = |&hidden: &u8| {
            let ranked = ranked(&samples, hidden.into(), &folds, seed);
            observer.step(1).map(|()| ranked)
        };
        let by_size: Vec<Vec<Candidate>> = sizes.par_iter().map(search).collect::<Result<_>>()?;
        let mut members = by_size.concat();
        members.sort_by(|a, b| a.search_rmse.total_cmp(&b.search_rmse));
        let (best, all) = (members[0], vec![true; data.runs()]);
        members.retain(|it| {
            it.log_response == best.log_response && it.search_rmse <= NEAR * best.search_rmse
        });
        members.truncate(MEMBERS);
        let trained = |(at, member): (usize, &Candidate)| {
            let start = |start| member.fit(&all, seed.of("member").nth(at as u64).nth(start));
            let ends = fit_all(&samples, member.hidden, &Vec::from_iter((0..STARTS).map(start)));
            ends.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).expect("there are starts")
        };
        let network =
            Regressor::mean(&members.par_iter().enumerate().map(trained).collect::<Vec<_>>());
        observer.step(1)?;
        let search = by_size.iter().map(|ranked| ranked[0]).collect();
        Ok(Self { hidden: network.hidden(), members, search, codings, network })
    }

    pub fn value(&self, point: &[f64]) -> f64 {
        self.network.predict(&Coding::encode(&self.codings, point))
    }
}

/// The candidates of one size, the best first.
fn ranked(samples: &Samples, hidden: usize, folds: &Folds, seed: Seed) -> Vec<Candidate> {
    let has_logs = samples.responses.iter().all(|&response| response > 0.0);
    let scales = [false, true].into_iter().filter(|&log| has_logs || !log);
    let mut candidates: Vec<Candidate> = scales
        .flat_map(|log_response| {
            DECAYS.map(|decay| Candidate { hidden, decay, log_response, search_rmse: 0.0 })
        })
        .collect();
    let seed = seed.of("search").nth(hidden as u64);
    let fits: Vec<Fit> = candidates
        .iter()
        .flat_map(|it| folds.seen.iter().zip(0..).map(|(sees, fold)| it.fit(sees, seed.nth(fold))))
        .collect();
    let networks = fit_all(samples, hidden, &fits);
    for (candidate, networks) in candidates.iter_mut().zip(networks.chunks(folds.seen.len())) {
        let mut squares = Vec::new();
        for (network, sees) in networks.iter().zip(&folds.seen) {
            let error = |run: usize| network.predict(&samples.inputs[run]) - samples.responses[run];
            squares.extend((0..sees.len()).filter(|&run| !sees[run]).map(|run| error(run).powi(2)));
        }
        candidate.search_rmse =
            (squares.iter().sum::<f64>() / squares.len() as f64).sqrt().min(f64::MAX);
    }
    candidates.sort_by(|a, b| a.search_rmse.total_cmp(&b.search_rmse));
    candidates
}
