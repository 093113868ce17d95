//! Which runs to make.

mod classic;
mod exchange;
mod method;
pub(crate) mod space;

use serde::{Serialize, Serializer};

use self::method::Run;
pub use self::method::{Alpha, Method};
use self::space::Space;
use super::factor::{Factor, FactorSpec};
use super::least_squares::Decomposition;
use super::model::{Model, Term, Terms};
use crate::error::{Result, refuse};
use crate::files::runs::{Cell, Mark};
use crate::observer::Observer;
use crate::scenario::random::{Seed, shuffle};

/// The runs of an experiment, before they are made. It serialises as `loopcast rsm design` prints it.
#[derive(Debug)]
pub struct Design {
    pub(crate) space: Space,
    pub(crate) runs: Vec<Run>,
    pub(crate) model: Model,
    /// None if the runs cannot estimate the model, which a note then explains.
    pub(crate) ln_det_xtx: Option<f64>,
    /// Of a central composite design.
    pub(crate) alpha: Option<f64>,
}

impl Design {
    /// Chooses runs for a model with these terms. Each factor must state its range or levels. Of an
    /// order's terms, powers that a factor has too few levels for are left out, with a note.
    pub fn new(
        factors: &[FactorSpec],
        terms: &Terms,
        method: Method,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        if let Method::Factorial { levels: levels @ ..2, .. } = method {
            refuse!("`levels` is {levels}; give 2 or more");
        }
        let (space, seed) = (Space::new(factors)?, Seed(seed));
        let (lenient, mut terms) = (matches!(terms, Terms::Order(_)), terms.of(&space.factors)?);
        let levels = |factor: usize| match method {
            Method::Factorial { levels, .. } => space.spaced(factor, levels.into()).len(),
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
                let aside = [lack_of_fit, replicates].map(usize::from);
                exchange::d_optimal(&space, &model, runs, aside, seed, observer)?
            }
            Method::Factorial { levels, centre } => classic::factorial(&space, levels, centre)?,
            Method::CentralComposite { alpha, centre } => {
                let alpha = *axial_distance.insert(classic::alpha(&space, alpha, centre));
                classic::central_composite(&space, alpha, centre)?
            }
            Method::BoxBehnken { centre } => classic::box_behnken(&space, centre)?,
        };
        shuffle(&mut seed.of("order").generator(), &mut runs);
        if runs.len() == model.columns.len() {
            notes.push("no run is spare, so a fit will have no tests or intervals".to_owned());
        }
        let mut design = Self { space, runs, model, ln_det_xtx: None, alpha: axial_distance };
        match Decomposition::new(&design.model, &design.points()) {
            Ok(decomposition) => design.ln_det_xtx = Some(decomposition.ln_det_xtx()),
            Err(error) if matches!(method, Method::DOptimal { .. }) => return Err(error),
            Err(error) => notes.push(error.to_string()),
        }
        notes.iter().for_each(|note| observer.note(note));
        Ok(design)
    }

    /// The runs. Their order is random, so that drift over time is not mistaken for an effect.
    pub fn points(&self) -> Vec<Vec<f64>> {
        self.runs.iter().map(|run| run.point.clone()).collect()
    }

    /// The runs as a CSV file. Each of `further` names a column and gives its value in every run,
    /// which is empty for a result that is yet to be filled in.
    pub fn to_csv(&self, further: &[(String, String)]) -> Result<Vec<u8>> {
        let (names, cells): (Vec<&str>, Vec<Cell>) =
            further.iter().map(|(name, value)| (&name[..], Cell::new(value, Mark::Point))).unzip();
        let rows = self.runs.iter().enumerate().map(|(at, run)| (at, &run.point, cells.clone()));
        self.space.to_csv(&names, rows)
    }
}

impl Serialize for Design {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (factors, runs) = (&self.model.factors, || self.runs.iter());
        let json = serde_json::json!({
            "runs": self.runs.len(),
            "factors": factors,
            "terms": self.model.labels(),
            "ln_det_xtx": self.ln_det_xtx,
            "alpha": self.alpha,
            "design": Vec::from_iter(runs().map(|run| Factor::json(factors, &run.point))),
            "roles": Vec::from_iter(runs().map(|run| run.role)),
        });
        json.serialize(serializer)
    }
}
