//! `loopcast rsm`

mod design;
mod fit;
mod study;

use clap::{Args, Subcommand};
use serde_json::Value;

use super::options::{Common, count_in};
use crate::error::{Result, refuse};
use crate::files::runs::Cell;
use crate::rsm::factor::Factor;
use crate::rsm::model::{Order, Term};
use crate::rsm::neural::SIZES;

/// Design an experiment, and fit response surfaces and networks to its runs
#[derive(Subcommand)]
#[command(after_help = "Examples:
  loopcast rsm study --out study
  loopcast rsm design --factor processors=64..256 --factor load=0.8..1.4 --out design.csv
  loopcast rsm fit results.csv --response mean_wait --factor processors --factor load")]
pub(super) enum Rsm {
    Design(design::DesignCommand),
    Fit(Box<fit::Fit>),
    Study(Box<study::Study>),
}

impl Rsm {
    pub fn run(self, common: &Common) -> Result<()> {
        match self {
            Self::Design(command) => command.run(common),
            Self::Fit(command) => command.run(common),
            Self::Study(command) => command.run(common),
        }
    }
}

#[derive(Args)]
struct TermFlags {
    /// The polynomial's order
    #[arg(long, value_enum, ignore_case = true, default_value = "quadratic", alias = "model")]
    order: Order,
    /// The terms instead, by the factors' letters or names, as in A,B,AB,A2 or x,y,x*y,x^2
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "order")]
    terms: Vec<String>,
}

impl TermFlags {
    fn terms(&self, factors: &[Factor]) -> Result<Vec<Term>> {
        if self.terms.is_empty() {
            return Ok(self.order.terms(factors));
        }
        let term = |text: &String| Term::parse(text, factors).map_err(|error| error.at("--terms"));
        let blocks = factors.iter().filter(|it| it.is_block).map(|it| &it.name);
        self.terms.iter().chain(blocks).map(term).collect()
    }
}

#[derive(Args)]
struct NetworkFlags {
    /// The sizes of the network's hidden layer to search [default: 1,2,3,5,8]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = count_in::<u8>(1..=32))]
    hidden: Vec<u8>,
    /// How many networks to train and score on validation runs; the median is reported
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = count_in::<u32>(1..=100))]
    seeds: u32,
}

impl NetworkFlags {
    fn sizes(&self) -> Vec<usize> {
        let given: Vec<usize> =
            (1..=u8::MAX).filter(|size| self.hidden.contains(size)).map(usize::from).collect();
        if given.is_empty() { SIZES.into() } else { given }
    }
}

fn assignment(text: &str) -> Result<(String, String)> {
    match text.split_once('=').filter(|it| !it.0.trim().is_empty()) {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None => refuse!("write a column and its value, as in workers=8"),
    }
}

/// A point as an object of the factors' names and values.
fn settings(factors: &[Factor], point: &[f64]) -> Value {
    let entry = |(factor, &value): (&Factor, &f64)| match factor.cell(value) {
        Cell::Number(number) => (factor.name.clone(), number.into()),
        Cell::Text(level) => (factor.name.clone(), level.into()),
    };
    Value::Object(factors.iter().zip(point).map(entry).collect())
}
