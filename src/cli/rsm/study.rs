//! `loopcast rsm study`

use std::path::PathBuf;

use clap::Args;

use super::flags::{NetworkFlags, TermFlags};
use crate::cli::jobs::WorkloadFlags;
use crate::cli::options::{Common, count_in};
use crate::cli::print;
use crate::error::Result;
use crate::files::output::Output;
use crate::jobs::Policy;
use crate::report::rsm as report;
use crate::rsm::{FactorSpec, Fit, FitOptions, Method, Study, Transform};

/// Run a whole study of job scheduling: design, simulate, fit both models, and compare them
///
/// By default it is the study of Chhabra and Singh: schedule sizes 66, 100, 134 and 168 on clusters of
/// 16 to 24 processors, under FCFS, FPFS and LJF.
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast rsm study --out study
  loopcast rsm study --log site.swf --factor processors=128..256 --factor load=0.8..1.4 \\
      --policy EASY --response mean_wait --transform log --out sizing")]
pub(in crate::cli) struct StudyCommand {
    /// A factor as for rsm design, named as a column of jobs --design; repeatable [default: the published two]
    #[arg(long, value_name = "SPEC")]
    factor: Vec<FactorSpec>,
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

const MEASURED: &str = "measured";
const FILES_OF_A_FIT: [&str; 3] = [".html", "-surface.onnx", "-network.onnx"];

fn is_study_file(name: &str) -> bool {
    let is_fit = |stem: &str| stem == MEASURED || stem.parse::<Policy>().is_ok();
    ["runs.csv", "validation.csv", "summary.html"].contains(&name)
        || FILES_OF_A_FIT.iter().any(|end| name.strip_suffix(end).is_some_and(is_fit))
}

impl StudyCommand {
    pub fn run(self, common: &Common) -> Result<()> {
        let out = self.out.as_ref().map(|path| Output::folder(path, self.force, is_study_file));
        let out = out.transpose()?;
        let Self { runs, lack_of_fit, replicates, transform, .. } = self;
        let (hidden, seeds) = (self.training.sizes(), self.training.seeds);
        let study = Study {
            factors: self.factor,
            response: self.response,
            method: Method::DOptimal { runs, lack_of_fit, replicates },
            validation_runs: self.validation_runs,
            fit: FitOptions {
                terms: self.model.terms(),
                transform,
                hidden,
                seeds,
                ..Study::default().fit
            },
        };
        let results =
            study.run(&self.workload.simulation(self.policy, common)?, &print::progress())?;
        let mut summary = report::study(&results);
        if let Some((out, path)) = out.zip(self.out) {
            let [runs, validation] = results.to_csv()?;
            out.write("runs.csv", &runs)?;
            out.write("validation.csv", &validation)?;
            out.write("summary.html", &summary.html())?;
            results
                .fits
                .iter()
                .try_for_each(|it| write_fit(&out, &it.policy.to_string(), &it.fit))?;
            results.published.iter().try_for_each(|it| write_fit(&out, MEASURED, &it.refit))?;
            out.commit()?;
            summary.say(format!("Runs, reports and models: {}", path.display()));
        }
        print::result(common, &results, || summary.text())
    }
}

fn write_fit(out: &Output, stem: &str, fit: &Fit) -> Result<()> {
    let files = [report::fit(fit, None, true).html(), fit.surface_onnx()];
    let mut files = FILES_OF_A_FIT.iter().zip(files.into_iter().chain(fit.network_onnx()));
    files.try_for_each(|(end, bytes)| out.write(&format!("{stem}{end}"), &bytes))
}
