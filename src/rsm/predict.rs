//! What a fit predicts, how sure that is, and whether its runs cover the point.

use serde::Serialize;

use super::data::extent;
use super::factor::Factor;
use super::fit::Fit;
use crate::error::{Error, Result};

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

impl Fit {
    /// Predicts at each point, with intervals at a level of `confidence` such as 0.95.
    pub fn predict(&self, points: Vec<Vec<f64>>, confidence: f64) -> Result<Vec<Prediction>> {
        if !(1e-6..=0.999_999).contains(&confidence) {
            return Err(Error::input("give a share between 0 and 1").of_setting("confidence"));
        }
        let Self { surface, data, comparison, .. } = self;
        let reach = surface.student(confidence) * surface.mse().sqrt();
        let seen = |at: usize| extent(data.points.iter().map(|point| point[at]));
        let seen = Vec::from_iter((0..data.factors.len()).map(seen));
        let highest = extent(surface.leverages.iter().copied()).1;
        let predict = |point: Vec<f64>| {
            Factor::check_point(&data.factors, &point)?;
            let height = surface.scaled_value(&point);
            let leverage = surface.decomposition.leverage(surface.model.row(&point));
            let interval = |variance: f64| {
                let end = |side: f64| surface.power.undo(height + side * reach * variance.sqrt());
                if surface.is_saturated() {
                    [f64::NAN; 2]
                } else {
                    extent([-1.0, 1.0].map(end)).into()
                }
            };
            // In a lean design, points between the runs can have a little more leverage than any run.
            let remote = (leverage > 2.0 * highest).then(|| {
                format!("no run is near this combination: its leverage is {leverage:.2}, and the runs' at most {highest:.2}")
            });
            Ok(Prediction {
                predicted: surface.power.undo(height),
                confidence_interval: interval(leverage),
                prediction_interval: interval(1.0 + leverage),
                extrapolation: outside(&data.factors, &seen, &point).or(remote),
                at: Factor::json(&data.factors, &point),
                network: comparison.network.as_ref().map(|it| it.value(&point)),
                point,
            })
        };
        points.into_iter().map(predict).collect()
    }
}

/// Names the first factor that lies outside the range `seen` in the runs.
fn outside(factors: &[Factor], seen: &[(f64, f64)], point: &[f64]) -> Option<String> {
    let mut varied = (0..point.len()).filter(|&at| !factors[at].is_block);
    let at = varied.find(|&at| !(seen[at].0..=seen[at].1).contains(&point[at]))?;
    let [value, low, high] = [point[at], seen[at].0, seen[at].1].map(|it| factors[at].cell(it));
    Some(format!("{} = {value} is outside the runs' {low} to {high}", factors[at].name))
}
