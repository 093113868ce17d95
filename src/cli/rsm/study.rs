//! `loopcast rsm study`

use std::path::PathBuf;

use clap::Args;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{NetworkFlags, TermFlags, design};
use crate::cli::jobs::{WorkloadFlags, check_on_cpu};
use crate::cli::options::{Common, count_in};
use crate::cli::print;
use crate::error::{Result, refuse};
use crate::files::output::Output;
use crate::files::runs::Sheet;
use crate::jobs::Policy;
use crate::jobs::case::key_of;
use crate::report::rsm as report;
use crate::rsm::choice::{Recipe, Transform};
use crate::rsm::compare::Contest;
use crate::rsm::data::Data;
use crate::rsm::design::space::Space;
use crate::rsm::design::{Design, Method};
use crate::rsm::factor::Spec;
use crate::rsm::published::{self, Published};
use crate::rsm::study::{Experiment, Fitted};
use crate::scenario::random::Seed;

/// Run a whole study of job scheduling: design, simulate, fit both models, and compare them
///
/// By default it is the study of Chhabra and Singh: schedule sizes 66, 100, 134 and 168 on clusters of
/// 16 to 24 processors, under FCFS, FPFS and LJF.
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast rsm study --out study
  loopcast rsm study --log site.swf --factor processors=128..256 --factor load=0.8..1.4 \\
      --policy EASY --response mean_wait --transform log --out sizing")]
pub(in crate::cli) struct Study {
    /// A factor as for rsm design, named as a column of jobs --design; repeatable [default: the published two]
    #[arg(long, value_name = "SPEC")]
    factor: Vec<Spec>,
    /// A policy to model; repeatable [default: FCFS, FPFS and LJF]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    policy: Vec<Policy>,
    /// The measure to model, as jobs --json names it
    #[arg(long, value_name = "NAME", default_value = "mean_turnaround")]
    response: String,
    /// All the runs of the design [default: the coefficients, 2 more, and those set aside]
    #[arg(long, value_name = "N", value_parser = count_in::<u32>(0..=u32::MAX.into()))]
    runs: Option<u32>,
    /// Runs set aside to repeat others
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count_in::<u16>(0..=u16::MAX.into()))]
    replicates: u16,
    /// Runs set aside for the gaps between the others
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count_in::<u16>(0..=u16::MAX.into()))]
    lack_of_fit: u16,
    /// The most further runs, at new settings, on which to compare the models
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = count_in::<u16>(1..=1000))]
    validation_runs: u16,
    #[command(flatten)]
    model: TermFlags,
    /// Model a power of the response, as for rsm fit
    #[arg(long, default_value = "none", allow_negative_numbers = true)]
    transform: Transform,
    #[command(flatten)]
    training: NetworkFlags,
    /// Write the runs, and each policy's report and ONNX models, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace a study that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    workload: WorkloadFlags,
}

/// One policy's simulated runs.
struct Simulated {
    policy: Policy,
    training: Data,
    validation: Data,
}

const MEASURED: &str = "measured";
const FILES_OF_A_FIT: [&str; 3] = [".html", "-surface.onnx", "-network.onnx"];

fn is_study_file(name: &str) -> bool {
    let is_fit = |stem: &str| stem == MEASURED || stem.parse::<Policy>().is_ok();
    ["runs.csv", "validation.csv", "summary.html"].contains(&name)
        || FILES_OF_A_FIT.iter().any(|end| name.strip_suffix(end).is_some_and(is_fit))
}

impl Study {
    pub fn run(self, common: &Common) -> Result<()> {
        check_on_cpu(common)?;
        let out = self
            .out
            .as_ref()
            .map(|path| Output::folder(path, self.force, is_study_file))
            .transpose()?;
        let (seed, is_default) = (Seed(common.seed), self.factor.is_empty());
        let space = Space::new(&if is_default { published::specs() } else { self.factor.clone() })?;
        let design = self.design(&space, seed)?;
        let fresh = space.fresh_points(
            self.validation_runs.into(),
            &design.points(),
            &mut seed.of("fresh").generator(),
        );
        if fresh.is_empty() {
            refuse!(
                "the design takes every setting, and leaves none to compare the models on; add levels"
            );
        }

        let has_factor = |key| self.factor.iter().any(|it| key_of(&it.name) == Some(key));
        let generate = !self.workload.names_no_jobs() || has_factor("jobs");
        let (source, fixed) = (self.workload.source(generate)?, self.workload.one_setting()?);
        if !is_default && !generate {
            print::note("note: with no --log and no --jobs, the jobs are the 25 published ones");
        }
        let policies = Policy::given_or(&self.policy, &[Policy::Fcfs, Policy::Fpfs, Policy::Ljf]);
        let bar =
            print::bar("simulating", (policies.len() * (design.runs.len() + fresh.len())) as u64);
        let experiment =
            Experiment { space: &space, source: &source, fixed: &fixed, response: &self.response };
        let simulate = |policy| {
            let run = |points: &[Vec<f64>], purpose| {
                experiment.run(points, policy, seed.of(purpose), || bar.inc(1))
            };
            Ok(Simulated {
                policy,
                training: run(&design.points(), "design")?,
                validation: run(&fresh, "validation")?,
            })
        };
        let simulated: Vec<Simulated> =
            policies.into_iter().map(simulate).collect::<Result<_>>()?;
        bar.finish_and_clear();

        let sizes = &self.training.sizes();
        let contest = Contest {
            sizes,
            seeds: self.training.seeds,
            validation: None,
            cross_validate: true,
            seed,
        };
        let is_published =
            is_default && self.workload.is_plain() && self.response == "mean_turnaround";
        let own_steps = simulated.len() as u64 * u64::from(contest.seeds) * contest.steps_each();
        let bar = print::bar(
            "training",
            own_steps + if is_published { Published::steps(&contest)? } else { 0 },
        );
        let done = &|| bar.inc(1);
        let recipe = Recipe {
            terms: design.model.terms.clone(),
            transform: self.transform,
            eliminate: Some(0.05),
        };
        let fit = |Simulated { policy, training, validation }: &Simulated| {
            let contest =
                Contest { validation: Some(validation), cross_validate: false, ..contest };
            let fitted = Fitted::new(training.clone(), &recipe, &contest, done);
            fitted.map(|fitted| (*policy, fitted)).map_err(|error| error.at(policy))
        };
        let fits: Vec<(Policy, Fitted)> = simulated.par_iter().map(fit).collect::<Result<_>>()?;
        let under_ljf =
            |points: &[Vec<f64>]| Ok(experiment.run(points, Policy::Ljf, seed, || ())?.values);
        let published =
            is_published.then(|| Published::new(&contest, under_ljf, done)).transpose()?;
        bar.finish_and_clear();

        let mut summary = report::study(&fits, published.as_ref());
        if let Some((out, path)) = out.zip(self.out) {
            out.write("runs.csv", &runs(&space, &simulated, |it| &it.training)?)?;
            out.write("validation.csv", &runs(&space, &simulated, |it| &it.validation)?)?;
            out.write("summary.html", &summary.html())?;
            fits.iter()
                .try_for_each(|(policy, fitted)| write_fit(&out, &policy.to_string(), fitted))?;
            published.iter().try_for_each(|it| write_fit(&out, MEASURED, &it.refit))?;
            out.commit()?;
            summary.say(format!("Runs, reports and models: {}", path.display()));
        }
        let result = |(policy, fitted): &(Policy, Fitted)| {
            print::merged([json!({"policy": policy}), json!(fitted)])
        };
        let results: Value = fits.iter().map(result).collect();
        let json =
            json!({"design": design::json(&design), "results": results, "published": published});
        print::result(common, json, || summary.text())
    }

    fn design(&self, space: &Space, seed: Seed) -> Result<Design> {
        let (lack_of_fit, replicates) = (self.lack_of_fit.into(), self.replicates.into());
        let method =
            Method::DOptimal { runs: self.runs.map(|runs| runs as usize), lack_of_fit, replicates };
        design::choose(space, &self.model, method, seed)
    }
}

fn runs(space: &Space, simulated: &[Simulated], part: fn(&Simulated) -> &Data) -> Result<Vec<u8>> {
    let results = ["policy".to_owned(), simulated[0].training.response.clone()];
    let mut sheet = Sheet::new(design::header(space, &results)?);
    for (policy, data) in simulated.iter().map(|it| (it.policy, part(it))) {
        for ((point, &value), number) in data.points.iter().zip(&data.values).zip(1..) {
            sheet.numbers([f64::from(number)]);
            space.cells(point).iter().for_each(|cell| sheet.cell(cell));
            sheet.text(&policy.to_string());
            sheet.numbers([value]);
            sheet.end_row();
        }
    }
    Ok(sheet.finish())
}

fn write_fit(out: &Output, stem: &str, fitted: &Fitted) -> Result<()> {
    let files = [report::fit(fitted, None, true).html(), fitted.surface.onnx(&fitted.data)];
    let network = fitted.comparison.network.iter().map(|neural| neural.onnx(&fitted.data));
    let mut files = FILES_OF_A_FIT.iter().zip(files.into_iter().chain(network));
    files.try_for_each(|(end, bytes)| out.write(&format!("{stem}{end}"), &bytes))
}
