//! `loopcast rsm fit`

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::{NetworkFlags, TermFlags, assignment, settings};
use crate::cli::options::Common;
use crate::cli::print;
use crate::disk::input;
use crate::error::{Result, refuse};
use crate::files::output::claim;
use crate::files::runs::Mark;
use crate::report::rsm::{self as report, Answers};
use crate::rsm::choice::{Recipe, Transform};
use crate::rsm::compare::Contest;
use crate::rsm::data::Reading;
use crate::rsm::factor::{Factor, Spec};
use crate::rsm::optimum::{Bounds, Goal, optimum};
use crate::rsm::study::Fitted;
use crate::rsm::surface::Prediction;
use crate::scenario::random::Seed;

/// How many extrapolated points get a warning of their own.
const WARNINGS: usize = 5;

/// Fit a response surface, and a network beside it, to a table of runs
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast rsm fit runs.csv --response att --factor schedule_size --factor cluster_size \\
      --backward --at schedule_size=120,cluster_size=20 --report fit.html
  loopcast rsm fit dataset --where technique=GSS --response tau --factor workers:log \\
      --factor overhead_s:log --transform log --network --optimum min")]
pub(in crate::cli) struct Fit {
    /// A table with a header, a dataset's folder or a Parquet file; - is stdin
    file: PathBuf,
    /// The column to model
    #[arg(long, value_name = "NAME")]
    response: String,
    /// A column that varies; add :log or :categorical, or =LOW..HIGH to set its coding; repeatable
    #[arg(long, value_name = "NAME", required = true)]
    factor: Vec<Spec>,
    /// A column of blocks, such as days or machines, which gets a main effect only; repeatable
    #[arg(long, value_name = "NAME")]
    block: Vec<String>,
    /// Keep only the rows with this value, as in technique=GSS; repeatable
    #[arg(long = "where", value_name = "NAME=VALUE", value_parser = assignment)]
    keep: Vec<(String, String)>,
    /// The decimal mark of the files, where they leave it open
    #[arg(long, value_enum, ignore_case = true)]
    decimal: Option<Mark>,
    #[command(flatten)]
    model: TermFlags,
    /// Drop terms whose p-value is above P, one by one, but never a part of a term that stays
    #[arg(long, value_name = "P", num_args = 0..=1, default_missing_value = "0.05", value_parser = chance)]
    backward: Option<f64>,
    /// Model a power of the response: none, log, sqrt, inverse, a number, or box-cox for the advised one
    #[arg(long, default_value = "none", allow_negative_numbers = true)]
    transform: Transform,
    /// Predict at a point such as workers=8,load=1.2; repeatable
    #[arg(long, value_name = "POINT")]
    at: Vec<String>,
    /// Predict at each row of a table
    #[arg(long, value_name = "FILE")]
    predict: Option<PathBuf>,
    /// The level of the intervals
    #[arg(long, value_name = "LEVEL", default_value = "0.95", value_parser = chance)]
    confidence: f64,
    /// Find the settings with the lowest or highest response
    #[arg(long, value_enum, ignore_case = true)]
    optimum: Option<Goal>,
    /// Bound a factor for the optimum: NAME=LOW..HIGH[:int], or NAME=A,B; repeatable [default: its range]
    #[arg(long, value_name = "SPEC", requires = "optimum")]
    within: Vec<Spec>,
    /// Also train a network, and compare the two by cross-validation
    #[arg(long)]
    network: bool,
    #[command(flatten)]
    training: NetworkFlags,
    /// Score the models on further runs, which take no part in choosing or fitting them
    #[arg(long, value_name = "FILE")]
    validate: Option<PathBuf>,
    /// Write a page with contour, effect and residual plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the surface as an ONNX model
    #[arg(long, value_name = "FILE.onnx")]
    onnx: Option<PathBuf>,
    /// Write the network as an ONNX model
    #[arg(long, value_name = "FILE.onnx")]
    network_onnx: Option<PathBuf>,
    /// Replace those files if they are already there
    #[arg(long)]
    force: bool,
}

fn chance(text: &str) -> Result<f64> {
    match text.parse() {
        Ok(chance @ 1e-6..=0.999_999) => Ok(chance),
        _ => refuse!("give a share between 0 and 1, such as 0.05 or 0.95"),
    }
}

impl Fit {
    pub fn run(self, common: &Common) -> Result<()> {
        let [page, surface_out, network_out] =
            claim([&self.report, &self.onnx, &self.network_onnx], self.force)?;
        let (reading, mut notes) = (
            Reading { response: &self.response, keep: &self.keep, mark: self.decimal },
            Vec::new(),
        );
        let blocks = self.block.iter().map(|name| Spec::block(name));
        let specs: Vec<Spec> = self.factor.iter().cloned().chain(blocks).collect();
        let data = reading.training(&self.file, &specs, &mut notes)?;
        let validation =
            self.validate.as_ref().map(|path| reading.validation(path, &data.factors, &mut notes));
        let validation = validation.transpose()?;
        print::notes(&notes);
        let points = self.points(&reading, &data.factors)?;
        let bounds = Bounds::all(&data, &self.within).map_err(|error| error.at("--within"))?;

        let mut recipe = Recipe {
            terms: self.model.terms(&data.factors)?,
            transform: self.transform,
            eliminate: self.backward,
        };
        if self.model.terms.is_empty() {
            print::notes(recipe.drop_aliased_interactions(&data).as_slice());
        }
        let with_network =
            self.network || network_out.is_some() || !self.training.hidden.is_empty();
        let contest = Contest {
            sizes: &if with_network { self.training.sizes() } else { Vec::new() },
            seeds: self.training.seeds,
            validation: validation.as_ref(),
            cross_validate: with_network,
            seed: Seed(common.seed),
        };
        let bar = print::bar("training", contest.steps(&data));
        let fitted = Fitted::new(data, &recipe, &contest, &move || bar.inc(1));
        let fitted = fitted.map_err(|error| error.at(input::name(&self.file)))?;

        let predict = |points| fitted.surface.predict(points, self.confidence);
        let best = |goal| {
            (goal, predict(vec![optimum(&fitted.surface, &bounds, goal, contest.seed)]).remove(0))
        };
        let answers = Answers {
            confidence: self.confidence,
            predictions: predict(points),
            optimum: self.optimum.map(best),
        };
        warn(&answers);

        if let Some(out) = page {
            out.commit_file(&report::fit(&fitted, Some(&answers), true).html())?;
        }
        if let Some(out) = surface_out {
            out.commit_file(&fitted.surface.onnx(&fitted.data))?;
        }
        if let Some((out, neural)) = network_out.zip(fitted.comparison.network.as_ref()) {
            out.commit_file(&neural.onnx(&fitted.data))?;
        }
        print::result(common, json(&fitted, &answers), || {
            report::fit(&fitted, Some(&answers), false).text()
        })
    }

    fn points(&self, reading: &Reading, factors: &[Factor]) -> Result<Vec<Vec<f64>>> {
        let point = |text: &String| Factor::point(factors, text).map_err(|error| error.at("--at"));
        let mut points: Vec<Vec<f64>> = self.at.iter().map(point).collect::<Result<_>>()?;
        if let Some(path) = &self.predict {
            points.extend(reading.points(path, factors)?);
        }
        Ok(points)
    }
}

fn warn(answers: &Answers) {
    let all = answers.optimum.iter().map(|it| &it.1).chain(&answers.predictions);
    let mut reasons = all.filter_map(|it| it.extrapolation.as_ref());
    reasons
        .by_ref()
        .take(WARNINGS)
        .for_each(|why| print::note(&format!("warning: extrapolating: {why}")));
    if let more @ 1.. = reasons.count() {
        print::note(&format!("warning: extrapolating at {more} more points"));
    }
}

fn json(fitted: &Fitted, answers: &Answers) -> Value {
    let prediction = |it: &Prediction| {
        let network = fitted.comparison.network.as_ref().map(|neural| neural.value(&it.point));
        let at = settings(&fitted.data.factors, &it.point);
        print::merged([json!({"at": at}), json!(it), json!({"network": network})])
    };
    let asked = json!({
        "predictions": answers.predictions.iter().map(prediction).collect::<Value>(),
        "optimum": answers.optimum.as_ref().map(|it| prediction(&it.1)),
    });
    print::merged([json!(fitted), asked])
}
