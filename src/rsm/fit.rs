//! Both models of one response, and all that is known of their fit.

use serde::Serialize;
use serde_json::Value;

use super::analysis::{Analysis, Summary};
use super::box_cox::BoxCox;
use super::choice::{Dropped, Step, choose, drop_aliased_interactions, sequential};
use super::compare::Comparison;
use super::data::Data;
use super::factor::Factor;
use super::model::{Term, Terms};
use super::neural::Neural;
use super::options::FitOptions;
use super::surface::Surface;
use crate::disk::input;
use crate::error::Result;
use crate::learn::onnx;
use crate::learn::surface::Power;
use crate::observer::Observer;

/// A polynomial fitted to runs, and a network if one was asked for. It serialises as
/// `loopcast rsm fit` prints it, with the analysis of variance, the residuals and the scores.
#[derive(Debug, Serialize)]
pub struct Fit {
    response: String,
    runs: usize,
    factors: Vec<Factor>,
    /// The power of the response that the surface models; 0 for its logarithm.
    power: Power,
    #[serde(flatten)]
    pub(crate) analysis: Analysis,
    pub(crate) eliminated: Vec<Dropped>,
    pub(crate) sequential: Vec<Step>,
    /// The advice on transforms, unless the runs allow none.
    pub box_cox: Option<BoxCox>,
    /// Why there is no Box-Cox analysis.
    pub(crate) box_cox_note: Option<String>,
    #[serde(flatten)]
    pub(crate) comparison: Comparison,
    #[serde(skip)]
    pub(crate) data: Data,
    #[serde(skip)]
    pub(crate) surface: Surface,
}

impl Fit {
    /// Chooses, fits and scores the models.
    pub fn new(data: Data, options: &FitOptions, observer: &dyn Observer) -> Result<Self> {
        options.check(&data)?;
        let mut terms = options.terms.of(&data.factors)?;
        if let Terms::Order(_) = options.terms {
            drop_aliased_interactions(&mut terms, &data)
                .iter()
                .for_each(|note| observer.note(note));
        }
        observer.begin("training", options.steps(&data));
        match data.file.clone() {
            Some(file) => Self::of(data, &terms, options, observer).map_err(input::at_fault(&file)),
            None => Self::of(data, &terms, options, observer),
        }
    }

    /// As [`new`](Self::new), with these terms and with options that are known to be valid.
    pub(super) fn of(
        data: Data,
        terms: &[Term],
        options: &FitOptions,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (surface, eliminated) = choose(&data, terms, options)?;
        let box_cox = BoxCox::of(&surface, &data);
        Ok(Self {
            response: data.response.clone(),
            runs: data.runs(),
            factors: data.factors.clone(),
            power: surface.power,
            comparison: options.compare(&data, terms, &surface, observer)?,
            analysis: Analysis::of(&surface, &data),
            eliminated,
            sequential: sequential(&data, surface.power),
            box_cox_note: box_cox.as_ref().err().map(ToString::to_string),
            box_cox: box_cox.ok(),
            data,
            surface,
        })
    }

    /// How well the surface fits.
    pub fn summary(&self) -> &Summary {
        &self.analysis.summary
    }

    /// The polynomial in the factors' own units: each term, such as `x*y`, with its coefficient. The
    /// intercept comes first, and its term is empty.
    pub fn equation(&self) -> impl Iterator<Item = (&str, f64)> {
        let terms = self.analysis.actual_terms.iter().map(String::as_str);
        terms.zip(self.analysis.actual.0.iter().map(|it| it.1))
    }

    /// The surface as an ONNX file.
    pub fn surface_onnx(&self) -> Vec<u8> {
        let Surface { model, coefficients, power, .. } = &self.surface;
        let products: Vec<&[usize]> = model.columns.iter().map(|it| &it.product[..]).collect();
        onnx::polynomial(
            &model.codings,
            &products,
            coefficients.as_slice(),
            *power,
            &self.metadata(),
        )
    }

    /// The network as an ONNX file, if there is a network.
    pub fn network_onnx(&self) -> Option<Vec<u8>> {
        let Neural { codings, network, .. } = self.comparison.network.as_ref()?;
        Some(onnx::network(codings, network, &self.metadata()))
    }

    /// What an ONNX file says of its input and output.
    fn metadata(&self) -> [(&'static str, String); 3] {
        let names = Value::from_iter(self.factors.iter().map(|it| it.name.as_str()));
        let levels = self.factors.iter().filter_map(|it| Some((&it.name, it.levels()?)));
        let levels = Value::from_iter(levels).to_string();
        [("factors", names.to_string()), ("levels", levels), ("response", self.response.clone())]
    }
}
