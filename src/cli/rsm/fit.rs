//! `loopcast rsm fit`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::flags::{NetworkFlags, TermFlags, assignment};
use crate::cli::options::Common;
use crate::cli::print;
use crate::error::{Result, refuse};
use crate::files::output::claim;
use crate::files::runs::Mark;
use crate::report::rsm::{self as report, Answers};
use crate::rsm::optimum::Bounds;
use crate::rsm::{Columns, Data, FactorSpec, Fit, FitOptions, Goal, Transform};

/// How many extrapolated points get a warning of their own.
const WARNINGS: usize = 5;

/// Fit a response surface, and a network beside it, to a table of runs
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast rsm fit runs.csv --response att --factor schedule_size --factor cluster_size \\
      --backward --at schedule_size=120,cluster_size=20 --report fit.html
  loopcast rsm fit dataset --where technique=GSS --response tau --factor workers:log \\
      --factor overhead_s:log --transform log --network --optimum min")]
pub(in crate::cli) struct FitCommand {
    /// A table with a header, a dataset's folder or a Parquet file; - is stdin
    file: PathBuf,
    /// The column to model
    #[arg(long, value_name = "NAME")]
    response: String,
    /// A column that varies; add :log or :categorical, or =LOW..HIGH to set its coding; repeatable
    #[arg(long, value_name = "NAME", required = true)]
    factor: Vec<FactorSpec>,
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
    within: Vec<FactorSpec>,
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

impl FitCommand {
    pub fn run(mut self, common: &Common) -> Result<()> {
        let [page, surface_out, network_out] =
            claim([&self.report, &self.onnx, &self.network_onnx], self.force)?;
        self.factor.extend(self.block.iter().map(|name| FactorSpec::block(name)));
        let columns = Columns {
            keep: self.keep,
            decimal: self.decimal,
            ..Columns::new(self.response, self.factor)
        };
        let terminal = print::progress();
        let data = Data::read(&self.file, &columns, &terminal)?;
        let validation = self.validate.map(|path| data.read_validation(path, &columns, &terminal));
        let validation = validation.transpose()?;
        let point = |text: &String| data.point(text).map_err(|error| error.of_setting("at"));
        let mut points: Vec<Vec<f64>> = self.at.iter().map(point).collect::<Result<_>>()?;
        if let Some(path) = &self.predict {
            points.extend(data.read_points(path, self.decimal)?);
        }
        // Wrong bounds are refused before any time goes into training.
        Bounds::all(&data, &self.within)?;

        let with_network =
            self.network || network_out.is_some() || !self.training.hidden.is_empty();
        let options = FitOptions {
            terms: self.model.terms(),
            transform: self.transform,
            backward: self.backward,
            hidden: if with_network { self.training.sizes() } else { Vec::new() },
            seeds: self.training.seeds,
            validation,
            cross_validate: with_network,
            seed: common.seed,
        };
        let fit = Fit::new(data, &options, &terminal)?;
        drop(terminal);
        let best = |goal| -> Result<_> {
            let point = fit.optimum(goal, &self.within, common.seed)?;
            Ok((goal, fit.predict(vec![point], self.confidence)?.remove(0)))
        };
        let answers = Answers {
            confidence: self.confidence,
            predictions: fit.predict(points, self.confidence)?,
            optimum: self.optimum.map(best).transpose()?,
        };
        warn(&answers);

        if let Some(out) = page {
            out.commit_file(&report::fit(&fit, Some(&answers), true).html())?;
        }
        if let Some(out) = surface_out {
            out.commit_file(&fit.surface_onnx())?;
        }
        if let Some((out, onnx)) = network_out.zip(fit.network_onnx()) {
            out.commit_file(&onnx)?;
        }
        let optimum = answers.optimum.as_ref().map(|it| &it.1);
        let asked = json!({"predictions": answers.predictions, "optimum": optimum});
        let text = || report::fit(&fit, Some(&answers), false).text();
        print::result(common, print::merged([json!(fit), asked]), text)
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
