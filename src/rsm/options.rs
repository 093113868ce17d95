//! The choices that a fit leaves to its user.

use std::str::FromStr;

use super::data::Data;
use super::model::Terms;
use crate::error::{Error, Result, quoted, refuse};
use crate::learn::surface::Power;

/// The scale on which the response is modelled. It parses from `none` (the default), `log`, `sqrt`,
/// `inverse`, a power from −3 to 3, or `box-cox` for the power that Box and Cox's method advises.
#[derive(Debug, Clone, Copy)]
pub struct Transform(pub(super) Option<Power>);

impl FromStr for Transform {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let power = match (text.to_lowercase().as_str(), text.parse::<f64>()) {
            ("box-cox" | "boxcox", _) => return Ok(Self(None)),
            ("none", _) => 1.0,
            ("log" | "ln", _) => 0.0,
            ("sqrt", _) => 0.5,
            ("inverse", _) => -1.0,
            (_, Ok(power)) if power == 0.0 || (0.01..=3.0).contains(&power.abs()) => power,
            _ => refuse!(
                "{} is not a transform; use none, log, sqrt, inverse, box-cox, or a power from -3 to 3",
                quoted(text)
            ),
        };
        Ok(Self(Some(Power(power))))
    }
}

/// How to fit and score the models. By default there is a full quadratic alone.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FitOptions {
    /// The terms of the polynomial.
    pub terms: Terms,
    /// The scale of its response.
    pub transform: Transform,
    /// The p-value above which backward elimination drops a term.
    pub backward: Option<f64>,
    /// The sizes of the network's hidden layer to search, from 1 to 32. With none there is no network.
    pub hidden: Vec<u8>,
    /// How many networks to score on the validation runs, from 1 to 100; 5 by default.
    pub seeds: u32,
    /// Runs to score the models on, which take no part in choosing or fitting them.
    pub validation: Option<Data>,
    /// Whether to score the models by cross-validation as well.
    pub cross_validate: bool,
    /// Fixes all randomness; 1 by default.
    pub seed: u64,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            terms: Terms::default(),
            transform: Transform(Some(Power::PLAIN)),
            backward: None,
            hidden: Vec::new(),
            seeds: 5,
            validation: None,
            cross_validate: false,
            seed: 1,
        }
    }
}

impl FitOptions {
    /// The usual sizes for [`hidden`](Self::hidden).
    pub const HIDDEN: &[u8] = &[1, 2, 3, 5, 8];

    pub(super) fn check(&self, data: &Data) -> Result<()> {
        let faults = [
            ("backward", self.backward.is_some_and(|p| !(0.0..=1.0).contains(&p)), "give 0 to 1"),
            ("hidden", self.hidden.iter().any(|it| !(1..=32).contains(it)), "give 1 to 32"),
            ("seeds", !(1..=100).contains(&self.seeds), "give 1 to 100"),
            (
                "validation",
                self.validation.iter().any(|it| it.factors != data.factors),
                "its factors differ",
            ),
        ];
        let fault = faults.into_iter().find(|fault| fault.1);
        fault.map_or(Ok(()), |(key, _, what)| Err(Error::input(what).of_setting(key)))
    }
}
