//! The search for a transform of the response.

use nalgebra::DVector;
use serde::Serialize;

use super::data::Data;
use super::golden_section::golden_section;
use super::surface::Surface;
use crate::error::{Result, refuse};
use crate::learn::surface::Power;

const REACH: f64 = 3.0;
const STEPS: usize = 120;

/// Which power of the response the polynomial fits best (Box and Cox, 1964).
#[derive(Debug, Clone, Serialize)]
pub struct BoxCox {
    /// The best power, from −3 to 3, where 0 stands for the logarithm.
    pub lambda: f64,
    /// Its 95% interval, within that range.
    pub interval: [f64; 2],
    /// The plainest power in the interval.
    pub(crate) advised: Power,
    /// Powers, each with the logarithm of its scaled sum of squared errors.
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
    /// The height of that curve at the ends of the interval.
    #[serde(skip)]
    pub threshold: f64,
}

impl BoxCox {
    /// Uses the surface's terms, on the response as it was measured.
    pub(super) fn of(surface: &Surface, data: &Data) -> Result<Self> {
        data.check_positive("Box-Cox")?;
        if surface.is_saturated() {
            refuse!("Box-Cox needs more runs than coefficients");
        }
        let logs = DVector::from_iterator(data.runs(), data.values.iter().map(|&y| libm::log(y)));
        let (log_mean, relative) = (logs.mean(), logs.add_scalar(-logs.mean()));
        // The intercept absorbs the constant by which this differs from the usual formula.
        let ln_sse = |lambda: f64| {
            let scaled = relative
                .map(|it| if lambda == 0.0 { it } else { libm::expm1(lambda * it) / lambda });
            let sse = surface.decomposition.residuals(&scaled).norm_squared();
            libm::log(if sse.is_finite() { sse.max(1e-300) } else { f64::MAX }) + 2.0 * log_mean
        };
        let lambda_at = |step: usize| REACH * (2.0 * step as f64 - STEPS as f64) / STEPS as f64;
        let curve: Vec<(f64, f64)> =
            (0..=STEPS).map(lambda_at).map(|it| (it, ln_sse(it))).collect();
        let lowest = (0..=STEPS).min_by(|&a, &b| curve[a].1.total_cmp(&curve[b].1)).unwrap_or(0);
        let refined = golden_section(
            lambda_at(lowest.saturating_sub(1)),
            lambda_at(STEPS.min(lowest + 1)),
            ln_sse,
        );
        let lambda = if ln_sse(refined) < curve[lowest].1 { refined } else { curve[lowest].0 };
        // The likelihood ratio's χ² would make the interval too narrow where few runs are spare.
        let rise = surface.student(0.95).powi(2) / surface.error_df() as f64;
        let threshold = ln_sse(lambda) + libm::log1p(rise);
        let interval = [-REACH, REACH].map(|mut outside| {
            let mut inside = if ln_sse(outside) <= threshold { outside } else { lambda };
            for _ in 0..30 {
                let middle = (inside + outside) / 2.0;
                *(if ln_sse(middle) <= threshold { &mut inside } else { &mut outside }) = middle;
            }
            inside
        });
        let plain = [1.0, 0.0, 0.5, -1.0, -0.5, 2.0]
            .into_iter()
            .find(|it| (interval[0]..=interval[1]).contains(it));
        let advised = Power(plain.unwrap_or((lambda * 100.0).round() / 100.0 + 0.0));
        Ok(Self { lambda, interval, advised, curve, threshold })
    }
}
