//! A polynomial fitted to runs by least squares.

use nalgebra::DVector;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::data::Data;
use super::least_squares::Decomposition;
use super::model::{Model, Term};
use crate::error::{Result, refuse};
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
        let leverages = decomposition.leverages();
        Ok(Self { model, power, decomposition, coefficients, observed, residuals, leverages })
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
}
