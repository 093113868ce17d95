//! `loopcast rsm design`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::{TermFlags, assignment, settings};
use crate::cli::options::{Common, count_in};
use crate::cli::print;
use crate::error::{Result, quoted, refuse};
use crate::files::output::claim;
use crate::files::runs::{Cell, Mark, Sheet, same_name};
use crate::report::rsm as report;
use crate::rsm::design::space::Space;
use crate::rsm::design::{Alpha, Design, Method};
use crate::rsm::factor::Spec;
use crate::scenario::random::Seed;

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
    factor: Vec<Spec>,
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
    #[arg(long, value_parser = alpha)]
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

fn alpha(text: &str) -> Result<Alpha> {
    match (text, text.parse()) {
        ("face", _) => Ok(Alpha::Given(1.0)),
        ("rotatable", _) => Ok(Alpha::Rotatable),
        ("orthogonal", _) => Ok(Alpha::Orthogonal),
        (_, Ok(alpha @ 1.0..=10.0)) => Ok(Alpha::Given(alpha)),
        _ => refuse!("give face, rotatable, orthogonal, or a number from 1 to 10"),
    }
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
        let or = |flag: Option<u16>, usual: u16| usize::from(flag.unwrap_or(usual));
        Ok(match self.kind {
            Kind::DOptimal => Method::DOptimal {
                runs: self.runs.map(|runs| runs as usize),
                lack_of_fit: or(self.lack_of_fit, 0),
                replicates: or(self.replicates, 0),
            },
            Kind::Factorial => {
                Method::Factorial { levels: or(self.levels, 3), centre: or(self.centre, 0) }
            }
            Kind::CentralComposite => Method::CentralComposite {
                alpha: self.alpha.unwrap_or(Alpha::Given(1.0)),
                centre: or(self.centre, 3),
            },
            Kind::BoxBehnken => Method::BoxBehnken { centre: or(self.centre, 3) },
        })
    }

    pub fn run(self, common: &Common) -> Result<()> {
        let ([out], space) = (claim([&self.out], self.force)?, Space::new(&self.factor)?);
        let further = self.set.iter().map(|it| &it.0).chain(&self.response).cloned();
        let further: Vec<String> = further.collect();
        let header = header(&space, &further)?;
        let design = choose(&space, &self.model, self.method()?, Seed(common.seed))?;
        if let Some(out) = out {
            let mut sheet = Sheet::new(header);
            for (run, number) in design.runs.iter().zip(1..) {
                sheet.numbers([f64::from(number)]);
                space.cells(&run.point).iter().for_each(|cell| sheet.cell(cell));
                self.set.iter().for_each(|it| sheet.cell(&Cell::new(&it.1, Mark::Point)));
                self.response.iter().for_each(|_| sheet.text(""));
                sheet.end_row();
            }
            out.commit_file(&sheet.finish())?;
        }
        print::result(common, json(&design), || report::design(&space, &design).text())
    }
}

pub(super) fn choose(
    space: &Space,
    model: &TermFlags,
    method: Method,
    seed: Seed,
) -> Result<Design> {
    let (terms, lenient) = (model.terms(&space.factors)?, model.terms.is_empty());
    let bar = print::bar("searching", 1);
    let progress = move |steps, total| {
        bar.set_length(total);
        bar.inc(steps);
    };
    let design = Design::new(space, terms, lenient, method, seed, &progress)?;
    print::notes(&design.notes);
    Ok(design)
}

/// The columns of a file of runs: a counter, the factors, and then `results`.
pub(super) fn header<'a>(space: &'a Space, results: &'a [String]) -> Result<Vec<&'a str>> {
    let names = space.factors.iter().map(|factor| &factor.name).chain(results).map(String::as_str);
    let header: Vec<&str> = ["run"].into_iter().chain(names).collect();
    match (1..header.len()).find(|&at| header[..at].iter().any(|it| same_name(it, header[at]))) {
        Some(twice) => refuse!("two columns would be named {}; rename one", quoted(header[twice])),
        None => Ok(header),
    }
}

pub(super) fn json(design: &Design) -> Value {
    let factors = &design.model.factors;
    json!({
        "runs": design.runs.len(),
        "factors": factors,
        "terms": design.model.labels(),
        "ln_det_xtx": design.ln_det_xtx,
        "alpha": design.alpha,
        "design": design.runs.iter().map(|run| settings(factors, &run.point)).collect::<Value>(),
        "roles": design.runs.iter().map(|run| run.role).collect::<Vec<_>>(),
    })
}
