//! How well a surface fits: the analysis of variance, the summary figures and the residuals.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use serde::{Serialize, Serializer};

use super::actual::Actual;
use super::data::{Data, extent, settings};
use super::least_squares::p_value;
use super::surface::Surface;

/// A run whose leverage is this close to 1 is fitted exactly, whatever its value.
const EXACT: f64 = 1e-9;

/// Values in order, each with a name. In JSON it is an object.
#[derive(Debug)]
pub(crate) struct Named<T>(pub Vec<(String, T)>);

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// A source of variation: a row of the analysis of variance.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Source {
    pub ss: f64,
    pub df: usize,
    pub ms: f64,
    pub f: Option<f64>,
    pub p: Option<f64>,
}

impl Source {
    pub(super) fn new(ss: f64, df: usize) -> Self {
        let ss = ss.max(0.0);
        Self { ss, df, ms: ss / df.max(1) as f64, f: None, p: None }
    }

    /// There is no test against an error of 0.
    pub(super) fn tested(self, error: Self) -> Self {
        let f = Some(self.ms / error.ms).filter(|f| f.is_finite() && self.df > 0);
        Self { f, p: f.map(|f| p_value(f, self.df, error.df)), ..self }
    }
}

/// The rise in the squared errors if these columns are dropped. `covariance` is (X′X)⁻¹.
pub(super) fn extra_ss(
    coefficients: &DVector<f64>,
    covariance: &DMatrix<f64>,
    columns: Range<usize>,
) -> Source {
    let (start, df) = (columns.start, columns.len());
    let (own, block) = (coefficients.rows(start, df), covariance.view((start, start), (df, df)));
    let weighted = block.into_owned().try_inverse().map(|inverse| inverse * own);
    Source::new(weighted.map_or(0.0, |weighted| own.dot(&weighted)), df)
}

/// The part of the residual that replicates cannot explain, and the part that they can.
pub(super) fn lack_of_fit(surface: &Surface, data: &Data) -> Result<[Source; 2], &'static str> {
    let mut groups: Vec<Vec<f64>> = Vec::new();
    for (setting, &value) in settings(&data.points).into_iter().zip(&surface.observed) {
        groups.resize(groups.len().max(setting + 1), Vec::new());
        groups[setting].push(value);
    }
    // Measured from a group's first value, identical replicates give exactly 0.
    let squares = |group: &Vec<f64>| {
        let mean = group.iter().map(|y| y - group[0]).sum::<f64>() / group.len() as f64;
        group.iter().map(|y| (y - group[0] - mean).powi(2)).sum::<f64>()
    };
    let pure = Source::new(groups.iter().map(squares).sum(), data.runs() - groups.len());
    let lack = Source::new(surface.sse() - pure.ss, surface.error_df() - pure.df);
    match (pure.df, lack.df) {
        (0, _) => Err("no lack-of-fit test: no run is replicated"),
        _ if pure.ss == 0.0 => Err("no lack-of-fit test: the replicates are identical"),
        (_, 0) => Err("no lack-of-fit test: there are only as many settings as coefficients"),
        _ => Ok([lack.tested(pure), pure]),
    }
}

/// How well a surface fits its runs, on the model's scale.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The standard deviation of the error. NaN if there are only as many runs as coefficients.
    pub std_dev: f64,
    /// The mean response.
    pub mean: f64,
    pub(crate) cv_percent: Option<f64>,
    /// The share of the variance that the surface explains.
    pub r2: f64,
    /// That share, adjusted for the number of coefficients.
    pub adjusted_r2: f64,
    /// That share for runs left out one at a time. None if the model cannot be fitted without one.
    pub predicted_r2: Option<f64>,
    pub(crate) press: Option<f64>,
    pub(crate) adequate_precision: Option<f64>,
    ln_det_xtx: f64,
}

pub(super) fn total(surface: &Surface) -> Source {
    let observed = &surface.observed;
    Source::new(observed.add_scalar(-observed.mean()).norm_squared(), observed.len() - 1)
}

impl Summary {
    pub(super) fn of(surface: &Surface) -> Self {
        let (total, mean, std_dev) =
            (total(surface), surface.observed.mean(), surface.mse().sqrt());
        let left_out = |(e, h): (&f64, &f64)| (1.0 - h > EXACT).then(|| (e / (1.0 - h)).powi(2));
        let press: Option<f64> =
            surface.residuals.iter().zip(&surface.leverages).map(left_out).sum();
        let (low, high) = extent((&surface.observed - &surface.residuals).iter().copied());
        let noise =
            std_dev * (surface.coefficients.len() as f64 / surface.observed.len() as f64).sqrt();
        let finite = |value: f64| value.is_finite().then_some(value);
        Self {
            std_dev,
            mean,
            cv_percent: finite(100.0 * std_dev / mean.abs()),
            r2: 1.0 - surface.sse() / total.ss,
            adjusted_r2: 1.0 - surface.mse() / total.ms,
            predicted_r2: press.map(|press| 1.0 - press / total.ss),
            press,
            adequate_precision: finite((high - low) / noise),
            ln_det_xtx: surface.decomposition.ln_det_xtx(),
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Analysis {
    pub terms: Vec<String>,
    pub coded: Named<f64>,
    pub coded_standard_errors: Named<f64>,
    pub actual: Named<f64>,
    pub actual_standard_errors: Named<f64>,
    /// What each of the actual coefficients multiplies, by the factors' names.
    #[serde(skip)]
    pub actual_terms: Vec<String>,
    pub anova: Named<Source>,
    /// Why the analysis of variance has no row for the lack of fit.
    pub lack_of_fit_note: Option<&'static str>,
    #[serde(flatten)]
    pub summary: Summary,
    /// Run by run, on the model's scale. A studentised residual is none where its scale is 0.
    pub fitted: Vec<f64>,
    pub leverage: Vec<f64>,
    pub internally_studentised: Vec<Option<f64>>,
    pub externally_studentised: Vec<Option<f64>>,
}

impl Analysis {
    pub fn of(surface: &Surface, data: &Data) -> Self {
        let (model, r_inverse) = (&surface.model, &surface.decomposition.r_inverse);
        let covariance = r_inverse * r_inverse.transpose();
        let (residual, total) = (Source::new(surface.sse(), surface.error_df()), total(surface));
        let explained = Source::new(total.ss - residual.ss, total.df - residual.df);
        let mut anova = vec![("model".to_owned(), explained.tested(residual))];
        for (term, label) in model.labels().into_iter().enumerate() {
            let source = extra_ss(&surface.coefficients, &covariance, model.columns_of(term));
            anova.push((label, source.tested(residual)));
        }
        anova.push(("residual".to_owned(), residual));
        let split = lack_of_fit(surface, data);
        let names = ["lack_of_fit", "pure_error"].map(str::to_owned);
        anova.extend(names.into_iter().zip(split.into_iter().flatten()));
        anova.push(("total".to_owned(), total));

        let internal = |(e, h): (&f64, &f64)| {
            (residual.ms > 0.0 && 1.0 - h > EXACT).then(|| e / (residual.ms * (1.0 - h)).sqrt())
        };
        let internal: Vec<_> =
            surface.residuals.iter().zip(&surface.leverages).map(internal).collect();
        let df = residual.df as f64;
        let external = |r: f64| {
            (df - r * r > EXACT * df && df > 1.0).then(|| r * ((df - 1.0) / (df - r * r)).sqrt())
        };

        let actual = Actual::of(surface, data);
        let coded: Vec<Vec<usize>> = model.columns.iter().map(|it| it.product.clone()).collect();
        let named = |products: &[Vec<usize>], values: &[f64]| {
            Named(products.iter().map(|it| model.label(it)).zip(values.iter().copied()).collect())
        };
        let coded_errors = covariance.diagonal().map(|variance| (variance * surface.mse()).sqrt());
        Self {
            terms: model.labels(),
            coded: named(&coded, surface.coefficients.as_slice()),
            coded_standard_errors: named(&coded, coded_errors.as_slice()),
            actual: named(&actual.products, actual.coefficients.as_slice()),
            actual_standard_errors: named(&actual.products, &actual.standard_errors),
            actual_terms: actual.products.iter().map(|it| model.spelt(it)).collect(),
            anova: Named(anova),
            lack_of_fit_note: split.err(),
            summary: Summary::of(surface),
            fitted: (&surface.observed - &surface.residuals).as_slice().to_vec(),
            leverage: surface.leverages.clone(),
            externally_studentised: internal.iter().map(|it| it.and_then(external)).collect(),
            internally_studentised: internal,
        }
    }
}
