//! Designs and response surfaces.

use std::path::PathBuf;
use std::sync::Arc;

use loopcast::pages;
use loopcast::rsm::{
    self, Columns, Data, Design, FactorSpec, FitOptions, Goal, Method, Order, Study, Terms,
};
use pyo3::prelude::*;

use crate::answer::{Answer, to_json};
use crate::error::Result;
use crate::job::Job;
use crate::jobs::{MARKS, simulation};
use crate::keys::Keys;

fn terms(keys: &mut Keys) -> loopcast::Result<Terms> {
    let orders = [
        ("linear", Order::Linear),
        ("2fi", Order::Interactions),
        ("quadratic", Order::Quadratic),
        ("cubic", Order::Cubic),
    ];
    let (order, listed) = (keys.choice("order", &orders)?.unwrap_or_default(), keys.texts("terms"));
    Ok(if listed.is_empty() { Terms::Order(order) } else { Terms::Listed(listed) })
}

/// `extra` is the default number of replicates, and of runs for the lack of fit.
fn optimal(keys: &mut Keys, extra: u16) -> loopcast::Result<Method> {
    let [lack_of_fit, replicates] = ["lack_of_fit", "replicates"].map(|key| keys.take(key));
    Ok(Method::DOptimal {
        runs: keys.take("runs")?,
        lack_of_fit: lack_of_fit?.unwrap_or(extra),
        replicates: replicates?.unwrap_or(extra),
    })
}

fn set_options(keys: &mut Keys, options: &mut FitOptions) -> loopcast::Result<()> {
    (options.terms, options.backward) = (terms(keys)?, keys.take("backward")?.or(options.backward));
    if let sizes @ [_, ..] = &keys.list("hidden")?[..] {
        options.hidden = sizes.to_vec();
    }
    keys.set("transform", &mut options.transform)?;
    keys.set("seeds", &mut options.seeds)
}

#[pyfunction]
pub fn design(job: Job, mut keys: Keys) -> Result<Answer> {
    job.run(move |_, watch| {
        type Read = fn(&mut Keys) -> loopcast::Result<Method>;
        let kinds: [(&str, Read); 4] = [
            ("d-optimal", |keys| optimal(keys, 0)),
            ("factorial", |keys| {
                Ok(Method::Factorial {
                    levels: keys.take("levels")?.unwrap_or(3),
                    centre: keys.take("centre")?.unwrap_or(0),
                })
            }),
            ("central-composite", |keys| {
                let alpha = keys.take("alpha")?.unwrap_or_default();
                Ok(Method::CentralComposite { alpha, centre: keys.take("centre")?.unwrap_or(3) })
            }),
            ("box-behnken", |keys| {
                Ok(Method::BoxBehnken { centre: keys.take("centre")?.unwrap_or(3) })
            }),
        ];
        let method = keys.choice("kind", &kinds)?.unwrap_or(kinds[0].1)(&mut keys)?;
        let (factors, terms, seed) = (keys.list("factors")?, terms(&mut keys)?, keys.seed()?);
        keys.finish("it does not apply to this `kind` of design")?;
        Design::new(&factors, &terms, method, seed, watch).map(Answer::of)
    })
}

#[pyclass(frozen, module = "loopcast._native")]
pub struct Fit {
    fit: Arc<rsm::Fit>,
    /// Its runs, by which points are read.
    data: Arc<Data>,
}

#[pymethods]
impl Fit {
    #[new]
    fn new(job: Job, runs: PathBuf, mut keys: Keys) -> Result<Self> {
        job.run(move |_, watch| {
            let mut factors = keys.list("factors")?;
            factors.extend(keys.texts("blocks").iter().map(|name| FactorSpec::block(name)));
            let mut columns =
                Columns::new(keys.take::<String>("response")?.unwrap_or_default(), factors);
            let pair =
                |text: &String| text.split_once('=').map(|it| (it.0.to_owned(), it.1.to_owned()));
            (columns.keep, columns.decimal) = (
                keys.texts("where").iter().filter_map(pair).collect(),
                keys.choice("decimal", &MARKS)?,
            );
            let (data, mut options) = (Data::read(runs, &columns, watch)?, FitOptions::default());
            options.hidden =
                if keys.flag("network")? { FitOptions::HIDDEN.to_vec() } else { Vec::new() };
            set_options(&mut keys, &mut options)?;
            let validation = keys
                .take::<PathBuf>("validate")?
                .map(|it| data.read_validation(it, &columns, watch));
            (options.validation, options.cross_validate, options.seed) =
                (validation.transpose()?, !options.hidden.is_empty(), keys.seed()?);
            Ok(Self {
                fit: rsm::Fit::new(data.clone(), &options, watch)?.into(),
                data: data.into(),
            })
        })
    }

    fn answer(&self) -> Answer {
        Answer::with_page(self.fit.clone(), |fit| to_json(&**fit), |fit, _| Ok(pages::fit(fit)))
    }

    fn predict(&self, job: Job, points: PathBuf, confidence: f64) -> Result<Answer> {
        let (fit, data) = (self.fit.clone(), self.data.clone());
        job.run(move |_, _| {
            fit.predict(data.read_points(points, Some(MARKS[0].1))?, confidence).map(Answer::of)
        })
    }

    fn optimum(&self, job: Job, confidence: f64, mut keys: Keys) -> Result<Answer> {
        let fit = self.fit.clone();
        job.run(move |_, _| {
            let goal = keys
                .choice("goal", &[("min", Goal::Min), ("max", Goal::Max)])?
                .unwrap_or(Goal::Min);
            let point = fit.optimum(goal, &keys.list("within")?, keys.seed()?)?;
            fit.predict(vec![point], confidence).map(Answer::of)
        })
    }

    fn onnx(&self, network: bool) -> Option<Vec<u8>> {
        if network { self.fit.network_onnx() } else { Some(self.fit.surface_onnx()) }
    }
}

#[pyfunction]
pub fn rsm_study(job: Job, mut keys: Keys) -> Result<Answer> {
    job.run(move |_, watch| {
        let mut study = Study::default();
        (study.factors, study.method) = (keys.list("factors")?, optimal(&mut keys, 4)?);
        keys.set("response", &mut study.response)?;
        keys.set("validation_runs", &mut study.validation_runs)?;
        set_options(&mut keys, &mut study.fit)?;
        let results = study.run(&simulation(keys, watch)?, watch)?;
        Ok(Answer::with_page(results, to_json, |results, _| Ok(pages::surfaces(results))))
    })
}
