//! The kinds of design, and the runs that they make.

use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result, refuse};

/// How a design chooses its runs.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Method {
    /// The runs that fix the model's coefficients best.
    DOptimal {
        /// All the runs, those set aside included. By default the coefficients and at least 5 more.
        runs: Option<u32>,
        /// Runs set aside for the gaps between the others, which test the model.
        lack_of_fit: u16,
        /// Runs set aside to repeat others, which measure the noise.
        replicates: u16,
    },
    /// Every combination of values.
    Factorial {
        /// How many evenly spaced values a range gets. A list keeps its own.
        levels: u16,
        /// Further runs at the centre.
        centre: u16,
    },
    /// A cube, and two axial runs for each factor.
    CentralComposite {
        /// How much further out the axial runs lie than the cube.
        alpha: Alpha,
        /// Further runs at the centre.
        centre: u16,
    },
    /// Box and Behnken's design for 3 to 7 numeric factors.
    BoxBehnken {
        /// Further runs at the centre.
        centre: u16,
    },
}

/// The axial distance of a central composite design. It parses from `face` (the default),
/// `rotatable`, `orthogonal`, or a number from 1 to 10.
#[derive(Debug, Clone, Copy, Default)]
pub struct Alpha(pub(super) Distance);

#[derive(Debug, Clone, Copy, Default)]
pub(super) enum Distance {
    #[default]
    Face,
    Rotatable,
    /// The squared terms are estimated independently of each other.
    Orthogonal,
    Given(f64),
}

impl FromStr for Alpha {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self(match (text, text.parse()) {
            ("face", _) => Distance::Face,
            ("rotatable", _) => Distance::Rotatable,
            ("orthogonal", _) => Distance::Orthogonal,
            (_, Ok(alpha @ 1.0..=10.0)) => Distance::Given(alpha),
            _ => refuse!("give face, rotatable, orthogonal, or a number from 1 to 10"),
        }))
    }
}

/// What a run is there for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    Model,
    LackOfFit,
    Replicate,
    Axial,
    Centre,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub point: Vec<f64>,
    pub role: Role,
}
