//! A fitted polynomial, and what it predicts.

use nalgebra::DVector;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::data::{Data, extent};
use super::factor::Factor;
use super::least_squares::Decomposition;
use super::model::{Model, Term};
use crate::error::{Result, refuse};
use crate::learn::onnx;
use crate::learn::surface::Power;

/// Residuals below this share of the responses are rounding errors, and the fit is exact.
const ROUNDING: f64 = 1e-14;

#[derive(Debug, Clone)]
pub(crate) struct Surface {
    pub model: Model,
    pub power: Power,
    pub(super) decomposition: Decomposition,
    pub(super) coefficients: DVector<f64>,
    /// The responses on the model's scale.
    pub(super) observed: DVector<f64>,
    pub(super) residuals: DVector<f64>,
    pub(super) leverages: Vec<f64>,
    highest_leverage: f64,
    /// Each factor's least and greatest value among the runs.
    seen: Vec<(f64, f64)>,
}

/// What a fit predicts at one point, in the response's own unit.
#[derive(Debug, Clone, Serialize)]
pub struct Prediction {
    at: serde_json::Value,
    /// The point.
    #[serde(skip)]
    pub point: Vec<f64>,
    /// The surface's value.
    pub predicted: f64,
    /// The interval for the mean response. NaN if there are only as many runs as coefficients.
    pub confidence_interval: [f64; 2],
    /// The interval for one further run, likewise.
    pub prediction_interval: [f64; 2],
    /// Why the runs do not cover the point, if they do not.
    pub extrapolation: Option<String>,
    /// The network's value, if there is a network.
    pub network: Option<f64>,
}

impl Surface {
    pub fn fit(data: &Data, terms: Vec<Term>, power: Power) -> Result<Self> {
        let model = Model::new(&data.factors, terms)?;
        let decomposition = Decomposition::new(&model, &data.points)?;
        if power != Power::PLAIN {
            data.check_positive("a transform")?;
        }
        let observed =
            DVector::from_iterator(data.runs(), data.values.iter().map(|&y| power.apply(y)));
        if observed.min() == observed.max() {
            let (response, value) = (&data.response, data.values[0]);
            refuse!(
                "{response} is constant at {value}, so there is nothing to fit; vary the factors more"
            );
        } else if !(1e-100..1e100).contains(&observed.amax()) {
            refuse!(
                "{} is too small or large to be squared; give it in another unit",
                data.response
            );
        }
        // Without its mean, a response with a large offset keeps its digits.
        let (mean, centred) = (observed.mean(), observed.add_scalar(-observed.mean()));
        let mut coefficients = decomposition.solve(&centred);
        coefficients[0] += mean;
        let mut residuals = decomposition.residuals(&centred);
        if residuals.norm() <= ROUNDING * observed.norm() || data.runs() == coefficients.len() {
            residuals.fill(0.0);
        }
        let seen =
            (0..data.factors.len()).map(|at| extent(data.points.iter().map(|it| it[at]))).collect();
        let leverages = decomposition.leverages();
        let highest_leverage = extent(leverages.iter().copied()).1;
        Ok(Self {
            model,
            power,
            decomposition,
            coefficients,
            observed,
            residuals,
            leverages,
            highest_leverage,
            seen,
        })
    }

    pub(super) fn error_df(&self) -> usize {
        self.observed.len() - self.coefficients.len()
    }

    pub(super) fn sse(&self) -> f64 {
        self.residuals.norm_squared()
    }

    /// Whether there are only as many runs as coefficients. The error is then unknown, and whatever
    /// depends on it is NaN.
    pub fn is_saturated(&self) -> bool {
        self.error_df() == 0
    }

    pub(super) fn mse(&self) -> f64 {
        self.sse() / self.error_df() as f64
    }

    /// How many standard errors an interval of this confidence reaches to either side.
    pub(super) fn student(&self, confidence: f64) -> f64 {
        let student = StudentsT::new(0.0, 1.0, self.error_df() as f64);
        student.map_or(f64::NAN, |it| it.inverse_cdf(0.5 + confidence / 2.0))
    }

    /// The value on the model's scale.
    pub(super) fn scaled_value(&self, point: &[f64]) -> f64 {
        self.model.row(point).iter().zip(&self.coefficients).map(|(x, b)| x * b).sum()
    }

    pub fn value(&self, point: &[f64]) -> f64 {
        self.power.undo(self.scaled_value(point))
    }

    /// `confidence` is the chance that an interval holds its target.
    pub fn predict(&self, points: Vec<Vec<f64>>, confidence: f64) -> Vec<Prediction> {
        let reach = self.student(confidence) * self.mse().sqrt();
        let predict = |point: Vec<f64>| {
            let (height, leverage) =
                (self.scaled_value(&point), self.decomposition.leverage(self.model.row(&point)));
            let interval = |variance: f64| {
                let ends = [-1.0, 1.0]
                    .map(|side| self.power.undo(height + side * reach * variance.sqrt()));
                if self.is_saturated() { [f64::NAN; 2] } else { extent(ends).into() }
            };
            Prediction {
                predicted: self.power.undo(height),
                confidence_interval: interval(leverage),
                prediction_interval: interval(1.0 + leverage),
                extrapolation: self.extrapolation(&point, leverage),
                at: Factor::json(&self.model.factors, &point),
                network: None,
                point,
            }
        };
        points.into_iter().map(predict).collect()
    }

    fn extrapolation(&self, point: &[f64], leverage: f64) -> Option<String> {
        let mut varied = (0..point.len()).filter(|&at| !self.model.factors[at].is_block);
        let outside = varied.find(|&at| !(self.seen[at].0..=self.seen[at].1).contains(&point[at]));
        if let Some(at) = outside {
            let factor = &self.model.factors[at];
            let [value, low, high] =
                [point[at], self.seen[at].0, self.seen[at].1].map(|it| factor.cell(it));
            return Some(format!("{} = {value} is outside the runs' {low} to {high}", factor.name));
        }
        // In a lean design, points between the runs can have a little more leverage than any run.
        (leverage > 2.0 * self.highest_leverage).then(|| {
            format!(
                "no run is near this combination: its leverage is {leverage:.2}, and the runs' at most {:.2}",
                self.highest_leverage
            )
        })
    }

    pub fn onnx(&self, data: &Data) -> Vec<u8> {
        let products: Vec<&[usize]> = self.model.columns.iter().map(|it| &it.product[..]).collect();
        let coefficients = self.coefficients.as_slice();
        onnx::polynomial(&self.model.codings, &products, coefficients, self.power, &metadata(data))
    }
}

/// What an ONNX file says of its input and output.
pub(super) fn metadata(data: &Data) -> [(&'static str, String); 3] {
    let names: Vec<&str> = data.factors.iter().map(|factor| factor.name.as_str()).collect();
    let levels = data.factors.iter().filter_map(|it| Some((it.name.clone(), it.levels()?.into())));
    [
        ("factors", serde_json::json!(names).to_string()),
        ("levels", serde_json::Value::Object(levels.collect()).to_string()),
        ("response", data.response.clone()),
    ]
}
