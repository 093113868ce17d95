//! Choosing a model: its order, its terms and the scale of its response.

use serde::Serialize;

use super::analysis::{Source, Summary, extra_ss, lack_of_fit, total};
use super::box_cox::BoxCox;
use super::data::Data;
use super::model::{Model, Order, Term};
use super::options::FitOptions;
use super::surface::Surface;
use crate::error::Result;
use crate::learn::surface::Power;

pub(crate) const SIGNIFICANT: f64 = 0.05;

#[derive(Debug, Serialize)]
pub(crate) struct Dropped {
    pub term: String,
    pub p: f64,
}

/// Where the runs cannot estimate how categorical factors interact, as in a blocked design, those keep
/// only their main effects. Returns a note if so.
pub(super) fn drop_aliased_interactions(terms: &mut Vec<Term>, data: &Data) -> Option<String> {
    let is_categorical = |factor: usize| data.factors[factor].levels().is_some();
    let (dropped, kept): (Vec<Term>, Vec<Term>) =
        terms.iter().cloned().partition(|term| term.is_interaction_with(is_categorical));
    let fits = |terms: &[Term]| Surface::fit(data, terms.to_vec(), Power::PLAIN).is_ok();
    if dropped.is_empty() || fits(terms) || !fits(&kept) {
        return None;
    }
    *terms = kept;
    let labels: Vec<String> = dropped.iter().map(|term| term.label(&data.factors)).collect();
    Some(format!(
        "the runs cannot estimate all of {}, so categorical factors have only their main effects, \
         as with `block`",
        labels.join(", ")
    ))
}

/// Makes every choice that leads from runs to a surface, so that cross-validation can repeat them all.
pub(super) fn choose(
    data: &Data,
    terms: &[Term],
    options: &FitOptions,
) -> Result<(Surface, Vec<Dropped>)> {
    let power = match options.transform.0 {
        Some(power) => power,
        None => BoxCox::of(&Surface::fit(data, terms.to_vec(), Power::PLAIN)?, data)?.advised,
    };
    let full = Surface::fit(data, terms.to_vec(), power)?;
    let Some(alpha) = options.backward else { return Ok((full, Vec::new())) };
    full.model.check_runs(data.runs()).map_err(|error| error.of_setting("backward"))?;
    let (kept, dropped) = eliminate(&full, alpha);
    Ok((Surface::fit(data, kept, power)?, dropped))
}

/// Drops the least significant term that is part of no other, until all such terms are significant.
/// Each step updates the coefficients and (X′X)⁻¹, which spares a refit.
fn eliminate(surface: &Surface, alpha: f64) -> (Vec<Term>, Vec<Dropped>) {
    let (model, r_inverse) = (&surface.model, &surface.decomposition.r_inverse);
    let (mut coefficients, mut covariance) =
        (surface.coefficients.clone(), r_inverse * r_inverse.transpose());
    let mut error = Source::new(surface.sse(), surface.error_df());
    // In an exact fit, a term is needed unless it explains no more than rounding errors do.
    let negligible = 1e-24 * total(surface).ss;
    let (mut kept, mut dropped): (Vec<usize>, _) = ((0..model.terms.len()).collect(), Vec::new());
    loop {
        let is_free =
            |&term: &usize| !kept.iter().any(|&it| model.terms[term].is_part_of(&model.terms[it]));
        let tested = kept.iter().copied().filter(is_free).map(|term| {
            let source = extra_ss(&coefficients, &covariance, model.columns_of(term)).tested(error);
            (term, source, source.p.unwrap_or(f64::from(source.ss <= negligible)))
        });
        let Some((term, source, p)) =
            tested.max_by(|a, b| a.2.total_cmp(&b.2)).filter(|it| it.2 > alpha)
        else {
            return (kept.iter().map(|&term| model.terms[term].clone()).collect(), dropped);
        };
        for column in model.columns_of(term) {
            let along = covariance.column(column).into_owned();
            coefficients -= &along * (coefficients[column] / along[column]);
            covariance -= &along * along.transpose() / along[column];
        }
        error = Source::new(
            if error.ss > 0.0 { error.ss + source.ss } else { 0.0 },
            error.df + source.df,
        );
        kept.retain(|&it| it != term);
        dropped.push(Dropped { term: model.terms[term].label(&model.factors), p });
    }
}

/// What the terms of one order add to those of the order below.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Step {
    pub order: Order,
    #[serde(flatten)]
    pub added: Option<Source>,
    pub lack_of_fit_p: Option<f64>,
    pub adjusted_r2: Option<f64>,
    pub predicted_r2: Option<f64>,
    /// Whether it is the highest order whose new terms are significant.
    pub suggested: bool,
    /// Why it cannot be fitted.
    pub obstacle: Option<&'static str>,
}

pub(crate) fn sequential(data: &Data, power: Power) -> Vec<Step> {
    let (mut steps, mut below, mut terms_below) = (Vec::new(), None, 0);
    for order in Order::ALL {
        let terms = order.terms(&data.factors);
        if std::mem::replace(&mut terms_below, terms.len()) == terms.len() {
            continue;
        }
        let mut step = Step { order, ..Step::default() };
        match Surface::fit(data, terms.clone(), power) {
            Ok(surface) if !surface.is_saturated() => {
                let (error, summary) =
                    (Source::new(surface.sse(), surface.error_df()), Summary::of(&surface));
                let before = below.replace(error).unwrap_or_else(|| total(&surface));
                step.added =
                    Some(Source::new(before.ss - error.ss, before.df - error.df).tested(error));
                step.lack_of_fit_p = lack_of_fit(&surface, data).ok().and_then(|it| it[0].p);
                (step.adjusted_r2, step.predicted_r2) =
                    (Some(summary.adjusted_r2), summary.predicted_r2);
            }
            _ => step.obstacle = Some(obstacle(data, terms)),
        }
        steps.push(step);
    }
    let helps = |step: &&mut Step| {
        step.added.is_some_and(|it| it.p.map_or(it.ss > 0.0, |p| p < SIGNIFICANT))
    };
    if let Some(step) = steps.iter_mut().rev().find(helps) {
        step.suggested = true;
    }
    steps
}

fn obstacle(data: &Data, terms: Vec<Term>) -> &'static str {
    match Model::new(&data.factors, terms) {
        Ok(model) if model.check_runs(data.runs()).is_err() => "too few runs",
        Ok(model) if model.check_work(data.runs()).is_ok() => "aliased",
        _ => "too large",
    }
}
