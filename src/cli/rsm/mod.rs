//! `loopcast rsm`

mod design;
mod fit;
mod flags;
mod study;

use clap::Subcommand;

use super::options::Common;
use crate::error::Result;

/// Design an experiment, and fit response surfaces and networks to its runs
#[derive(Subcommand)]
#[command(after_help = "Examples:
  loopcast rsm study --out study
  loopcast rsm design --factor processors=64..256 --factor load=0.8..1.4 --out design.csv
  loopcast rsm fit results.csv --response mean_wait --factor processors --factor load")]
pub(super) enum Rsm {
    Design(design::DesignCommand),
    Fit(Box<fit::FitCommand>),
    Study(Box<study::StudyCommand>),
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
