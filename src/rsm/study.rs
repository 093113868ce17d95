//! A whole study of job scheduling: design the runs, simulate them, and fit each policy.

use rayon::prelude::*;
use serde::Serialize;

use super::data::Data;
use super::design::space::Space;
use super::design::{Design, Method};
use super::factor::FactorSpec;
use super::fit::Fit;
use super::options::FitOptions;
use super::published::{self, Published};
use crate::error::{Result, refuse};
use crate::files::runs::Cell;
use crate::jobs::case::Case;
use crate::jobs::keys::key_of;
use crate::jobs::log::Skip;
use crate::jobs::plan::Plan;
use crate::jobs::{Measures, Policy, Simulation, Source};
use crate::observer::Observer;
use crate::scenario::random::Seed;

/// A study of how a measure of the job simulator depends on its keys. By default it is the study of
/// Chhabra and Singh.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Study {
    /// The factors, named as the keys of a [`Simulation`]. Empty means the published two.
    pub factors: Vec<FactorSpec>,
    /// The measure to model, one of [`Measures::NAMES`]; `mean_turnaround` by default.
    pub response: String,
    /// The design; by default D-optimal, with 4 replicates and 4 lack-of-fit runs.
    pub method: Method,
    /// The most further runs, at new settings, on which to compare the models; 24 by default.
    pub validation_runs: u16,
    /// How to fit each policy; by default with backward elimination and a network. The study supplies
    /// the validation runs, and takes the seed from the simulation.
    pub fit: FitOptions,
}

/// What a [`Study`] has found. It serialises as `loopcast rsm study` prints it.
#[derive(Debug, Serialize)]
pub struct StudyResults {
    /// The runs that were simulated for each policy.
    pub design: Design,
    /// The models of each policy.
    #[serde(rename = "results")]
    pub fits: Vec<PolicyFit>,
    pub(crate) published: Option<Published>,
}

/// The models of one policy in a [`Study`].
#[derive(Debug, Serialize)]
pub struct PolicyFit {
    /// The policy.
    pub policy: Policy,
    /// Its models.
    #[serde(flatten)]
    pub fit: Fit,
    #[serde(skip)]
    validation: Data,
}

impl Default for Study {
    fn default() -> Self {
        let hidden = FitOptions::HIDDEN.to_vec();
        Self {
            factors: Vec::new(),
            response: "mean_turnaround".to_owned(),
            method: Method::DOptimal { runs: None, lack_of_fit: 4, replicates: 4 },
            validation_runs: 24,
            fit: FitOptions { backward: Some(0.05), hidden, ..FitOptions::default() },
        }
    }
}

impl Study {
    /// Runs the study. The policies default to FCFS, FPFS and LJF. If nothing says how many jobs to
    /// generate, they are the published ones.
    pub fn run(&self, simulation: &Simulation, observer: &dyn Observer) -> Result<StudyResults> {
        if simulation.design.is_some() || simulation.target.is_some() {
            refuse!("a study takes no `design` and no `target`; drop them");
        }
        let (seed, is_default) = (Seed(simulation.seed), self.factors.is_empty());
        let factors = if is_default { &published::specs() } else { &self.factors };
        let design = Design::new(factors, &self.fit.terms, self.method, seed.0, observer)?;
        let (points, generator) = (design.points(), &mut seed.of("fresh").generator());
        let fresh = design.space.fresh_points(self.validation_runs.into(), &points, generator);
        if fresh.is_empty() {
            refuse!(
                "the design takes every setting, and leaves none to compare the models on; add levels"
            );
        }
        let mut simulation = Simulation { keys: simulation.keys.single()?, ..simulation.clone() };
        if simulation.lacks_jobs() && !factors.iter().any(|it| key_of(&it.name) == Some("jobs")) {
            simulation.source = Source::Published;
            if !is_default {
                observer.note("with no `log` and no `jobs`, the jobs are the 25 published ones");
            }
        }

        let policies =
            Policy::given_or(&simulation.policies, &[Policy::Fcfs, Policy::Fpfs, Policy::Ljf]);
        let runs = (policies.len() * (points.len() + fresh.len())) as u64;
        observer.begin("simulating", runs * u64::from(simulation.replications));
        let simulate = |points: &[Vec<f64>], policy, seed, observer: &dyn Observer| {
            self.simulate(&simulation, &design.space, points, (policy, seed), observer)
        };
        let (mut simulated, mut steps) = (Vec::new(), 0);
        let options = FitOptions { seed: seed.0, ..self.fit.clone() };
        for policy in policies {
            let data = simulate(&points, policy, seed.of("design"), observer)?;
            let validation = Some(simulate(&fresh, policy, seed.of("validation"), observer)?);
            let options = FitOptions { validation, ..options.clone() };
            options.check(&data)?;
            steps += options.steps(&data);
            simulated.push((policy, data, options));
        }

        observer.begin("training", steps);
        let fit = |(policy, data, options): (Policy, Data, FitOptions)| {
            let fit = Fit::of(data, &design.model.terms, &options, observer);
            let validation = options.validation.expect("it was simulated");
            Ok(PolicyFit { policy, fit: fit.map_err(|error| error.at(policy))?, validation })
        };
        let fits = simulated.into_par_iter().map(fit).collect::<Result<_>>()?;
        let is_plain =
            matches!(simulation.source, Source::Published) && simulation.keys.0.is_empty();
        let under_ljf = |points: &_| simulate(points, Policy::Ljf, seed, &());
        let published = (is_default && is_plain && self.response == "mean_turnaround")
            .then(|| Published::new(&options, under_ljf, observer));
        Ok(StudyResults { published: published.transpose()?, design, fits })
    }

    /// The response at each point. Each point has its own draws, which are the same for every policy.
    fn simulate(
        &self,
        simulation: &Simulation,
        space: &Space,
        points: &[Vec<f64>],
        (policy, seed): (Policy, Seed),
        observer: &dyn Observer,
    ) -> Result<Data> {
        let (Simulation { source, keys, replications, .. }, factors) = (simulation, &space.factors);
        Measures::index(&self.response)?;
        let names: Vec<String> = factors.iter().map(|it| it.name.clone()).collect();
        if let Some(idle) = names.iter().find(|name| !keys.uses(name)) {
            refuse!(
                "the factor {idle} sets nothing; name it processors, load, jobs or schedule_size, or use it \
                 in a flag, as in `runtime = exponential:mean={{{idle}}}`"
            );
        }
        let case = |(point, run): (&Vec<f64>, u64)| {
            Case::new(source, keys, (&names, &space.cells(point)), seed.nth(run))
        };
        let mut cases: Vec<Case> = points.iter().zip(0..).map(case).collect::<Result<_>>()?;
        if cases.iter().any(|case| case.policy.is_some()) {
            refuse!(
                "a study fits each policy on its own; name them with `policy`, not as a factor"
            );
        }
        // Validation runs may miss the smallest cluster, and must still have the design's widths.
        let sizes = factors.iter().find(|it| key_of(&it.name) == Some("processors"));
        if let Some(smallest) = sizes.map(|it| it.ends().0 as u32).filter(|&it| it > 0) {
            cases.iter_mut().for_each(|case| case.fit_widths_to(smallest));
        }
        let rows = Plan::new(cases, vec![policy], *replications)?.run(observer)?;
        let mut too_wide =
            rows.iter().map(|row| (row.skipped.count(Skip::TooWide), row.processors));
        if let Some((jobs, processors)) = too_wide.find(|it| it.0 > 0) {
            refuse!(
                "{jobs} jobs are wider than the cluster of {processors} processors, so the runs would not be \
                 of the same jobs; start from a cluster that holds the widest"
            );
        }
        let values = rows.iter().map(|row| row.measures.value(&self.response)).collect();
        Ok(Data::of(&self.response, factors, points.to_vec(), values))
    }
}

impl StudyResults {
    /// Two CSV files: every policy's runs of the design, and its validation runs.
    pub fn to_csv(&self) -> Result<[Vec<u8>; 2]> {
        let file = |part: fn(&PolicyFit) -> &Data| {
            let rows = self.fits.iter().flat_map(|it| {
                let Data { points, values, .. } = part(it);
                let cells =
                    move |value| vec![Cell::Text(it.policy.to_string()), Cell::Number(value)];
                points.iter().enumerate().map(move |(at, point)| (at, point, cells(values[at])))
            });
            let response = self.fits.first().map_or("response", |it| &it.fit.data.response);
            self.design.space.to_csv(&["policy", response], rows)
        };
        Ok([file(|it| &it.fit.data)?, file(|it| &it.validation)?])
    }
}
