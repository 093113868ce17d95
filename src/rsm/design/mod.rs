//! Which runs to make.

mod classic;
mod exchange;
pub(crate) mod space;

use serde::Serialize;

use self::space::Space;
use super::least_squares::Decomposition;
use super::model::{Model, Term};
use crate::error::{Result, refuse};
use crate::scenario::random::{Seed, shuffle};

const MOST_RUNS: usize = 100_000;

/// Hears that so many further steps are done, of so many in all.
type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

#[derive(Debug, Clone, Copy)]
pub(crate) enum Method {
    /// `runs` includes the runs that are set aside.
    DOptimal {
        runs: Option<usize>,
        lack_of_fit: usize,
        replicates: usize,
    },
    /// A range gets `levels` evenly spaced values, and a list all of its own.
    Factorial {
        levels: usize,
        centre: usize,
    },
    /// `alpha` is how much further out the axial runs lie than the cube.
    CentralComposite {
        alpha: Alpha,
        centre: usize,
    },
    BoxBehnken {
        centre: usize,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Alpha {
    Rotatable,
    /// The squared terms are estimated independently of each other.
    Orthogonal,
    Given(f64),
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

pub(crate) struct Run {
    pub point: Vec<f64>,
    pub role: Role,
}

pub(crate) struct Design {
    /// In random order, so that drift over time is not mistaken for an effect.
    pub runs: Vec<Run>,
    pub model: Model,
    /// None if the runs cannot estimate the model, which a note then explains.
    pub ln_det_xtx: Option<f64>,
    /// Of a central composite design.
    pub alpha: Option<f64>,
    pub notes: Vec<String>,
}

impl Design {
    /// With `lenient`, powers that a factor has too few levels for are left out of the model.
    pub fn new(
        space: &Space,
        mut terms: Vec<Term>,
        lenient: bool,
        method: Method,
        seed: Seed,
        progress: Progress,
    ) -> Result<Self> {
        let levels = |factor: usize| match method {
            Method::Factorial { levels, .. } => space.spaced(factor, levels).len(),
            _ => space.candidates(factor).len(),
        };
        let mut notes = Vec::new();
        let is_beyond =
            |term: &mut Term| term.powers().any(|(factor, power)| power >= levels(factor));
        let beyond: Vec<String> = terms
            .extract_if(.., is_beyond)
            .map(|term| format!("{} ({})", term.label(&space.factors), term.spelt(&space.factors)))
            .collect();
        if !beyond.is_empty() {
            let cause = format!(
                "with so few levels, {} would be aliased with lower terms",
                beyond.join(", ")
            );
            if !lenient {
                refuse!("{cause}; add levels, or drop those terms");
            }
            notes.push(cause + ", and the model goes without");
        }
        let model = Model::new(&space.factors, terms)?;
        let mut axial_distance = None;
        let mut runs = match method {
            Method::DOptimal { runs, lack_of_fit, replicates } => {
                exchange::d_optimal(space, &model, runs, lack_of_fit, replicates, seed, progress)?
            }
            Method::Factorial { levels, centre } => classic::factorial(space, levels, centre)?,
            Method::CentralComposite { alpha, centre } => {
                let alpha = *axial_distance.insert(classic::alpha(space, alpha, centre));
                classic::central_composite(space, alpha, centre)?
            }
            Method::BoxBehnken { centre } => classic::box_behnken(space, centre)?,
        };
        shuffle(&mut seed.of("order").generator(), &mut runs);
        let mut design = Self { runs, model, ln_det_xtx: None, alpha: axial_distance, notes };
        if design.runs.len() == design.model.columns.len() {
            design
                .notes
                .push("no run is spare, so a fit will have no tests or intervals".to_owned());
        }
        match Decomposition::new(&design.model, &design.points()) {
            Ok(decomposition) => design.ln_det_xtx = Some(decomposition.ln_det_xtx()),
            Err(error) if matches!(method, Method::DOptimal { .. }) => return Err(error),
            Err(error) => design.notes.push(error.to_string()),
        }
        Ok(design)
    }

    pub fn points(&self) -> Vec<Vec<f64>> {
        self.runs.iter().map(|run| run.point.clone()).collect()
    }
}
