//! `loopcast rsm design`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::flags::{TermFlags, assignment};
use crate::cli::options::{Common, count_in};
use crate::cli::print;
use crate::error::{Result, refuse};
use crate::files::output::claim;
use crate::report::rsm as report;
use crate::rsm::{Alpha, Design, FactorSpec, Method};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    DOptimal,
    #[value(alias = "full-factorial")]
    Factorial,
    #[value(alias = "ccd")]
    CentralComposite,
    BoxBehnken,
}

/// Choose the runs of an experiment
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast rsm design --factor schedule_size=66,100,134,168 --factor cluster_size=16..24 --runs 16
  loopcast rsm design --factor workers=4..64:log --factor overhead=1us..1ms:log \\
      --set tasks=10000 --set cost=exponential:mean=1ms --lack-of-fit 4 --out design.csv")]
pub(in crate::cli) struct DesignCommand {
    /// NAME=LOW..HIGH, with :int for whole numbers and :log for a log scale; or NAME=A,B,C; repeatable
    #[arg(long, value_name = "SPEC", required = true)]
    factor: Vec<FactorSpec>,
    /// The kind of design
    #[arg(
        long = "type",
        value_name = "TYPE",
        value_enum,
        ignore_case = true,
        default_value = "d-optimal"
    )]
    kind: Kind,
    #[command(flatten)]
    model: TermFlags,
    /// D-optimal: all the runs, those set aside included [default: the coefficients and at least 5 more]
    #[arg(long, value_name = "N", value_parser = count_in::<u32>(0..=u32::MAX.into()))]
    runs: Option<u32>,
    /// D-optimal: runs set aside to repeat others, which measure the noise [default: 0]
    #[arg(long, value_name = "N", value_parser = count_in::<u16>(0..=u16::MAX.into()))]
    replicates: Option<u16>,
    /// D-optimal: runs set aside for the gaps between the others, which test the model [default: 0]
    #[arg(long, value_name = "N", value_parser = count_in::<u16>(0..=u16::MAX.into()))]
    lack_of_fit: Option<u16>,
    /// Factorial: how many values each range gets [default: 3]
    #[arg(long, value_name = "N", value_parser = count_in::<u16>(2..=u16::MAX.into()))]
    levels: Option<u16>,
    /// Further runs at the centre [default: 0 for a factorial, 3 for the other textbook designs]
    #[arg(long, value_name = "N", alias = "center", value_parser = count_in::<u16>(0..=u16::MAX.into()))]
    centre: Option<u16>,
    /// Central composite: the axial runs' distance over the cube's: face, rotatable, orthogonal or 1 to 10 [default: face]
    #[arg(long)]
    alpha: Option<Alpha>,
    /// A column with one value in every run, such as tasks=10000; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, requires = "out")]
    set: Vec<(String, String)>,
    /// The name of an empty column for results; repeatable
    #[arg(long, value_name = "NAME", default_value = "response")]
    response: Vec<String>,
    /// Write the design, for jobs --design, for sweep, or to fill in by hand
    #[arg(long, value_name = "FILE.csv")]
    out: Option<PathBuf>,
    /// Replace that file if it is already there
    #[arg(long)]
    force: bool,
}

impl DesignCommand {
    fn method(&self) -> Result<Method> {
        let optimal = self.kind == Kind::DOptimal;
        for (flag, given, applies) in [
            ("--runs", self.runs.is_some(), optimal),
            ("--replicates", self.replicates.is_some(), optimal),
            ("--lack-of-fit", self.lack_of_fit.is_some(), optimal),
            ("--centre", self.centre.is_some(), !optimal),
            ("--levels", self.levels.is_some(), self.kind == Kind::Factorial),
            ("--alpha", self.alpha.is_some(), self.kind == Kind::CentralComposite),
        ] {
            if given && !applies {
                refuse!(
                    "{flag} does not apply to this --type of design; drop it, or change the type"
                );
            }
        }
        let centre = self.centre.unwrap_or(if self.kind == Kind::Factorial { 0 } else { 3 });
        let (lack_of_fit, replicates) =
            (self.lack_of_fit.unwrap_or(0), self.replicates.unwrap_or(0));
        Ok(match self.kind {
            Kind::DOptimal => Method::DOptimal { runs: self.runs, lack_of_fit, replicates },
            Kind::Factorial => Method::Factorial { levels: self.levels.unwrap_or(3), centre },
            Kind::CentralComposite => {
                Method::CentralComposite { alpha: self.alpha.unwrap_or_default(), centre }
            }
            Kind::BoxBehnken => Method::BoxBehnken { centre },
        })
    }

    pub fn run(mut self, common: &Common) -> Result<()> {
        let ([out], method) = (claim([&self.out], self.force)?, self.method()?);
        let design = Design::new(
            &self.factor,
            &self.model.terms(),
            method,
            common.seed,
            &print::progress(),
        )?;
        self.set.extend(self.response.into_iter().map(|name| (name, String::new())));
        let csv = design.to_csv(&self.set)?;
        out.map_or(Ok(()), |out| out.commit_file(&csv))?;
        print::result(common, &design, || report::design(&design).text())
    }
}
