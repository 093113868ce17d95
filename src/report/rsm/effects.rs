//! Main-effect and interaction plots: slices through the surface.

use crate::report::chart::{Axis, Chart, Plot, tick_name};
use crate::rsm::Fit;
use crate::rsm::factor::Factor;

const STEPS: usize = 40;
/// How many pairs of factors get a picture of each kind, and how many curves a picture has.
pub(super) const MOST_PAIRS: usize = 6;
const MOST_CURVES: usize = 6;

/// Where the factors are held that a picture does not show.
pub(super) fn reference(fitted: &Fit) -> Vec<f64> {
    let centre = |it: &Factor| match it.levels() {
        Some(_) => it.mean_block().unwrap_or(0.0),
        None => it.between(it.ends(), 0.5),
    };
    fitted.data.factors.iter().map(centre).collect()
}

/// All pairs of factors, those with the strongest interaction first, each with that strength.
pub(super) fn pairs(fitted: &Fit) -> Vec<([usize; 2], f64)> {
    let terms = &fitted.surface.model.terms;
    let strength = |pair: [usize; 2]| {
        // The analysis of variance starts with the whole model, and then has the terms in order.
        let rows = terms.iter().zip(&fitted.analysis.anova.0[1..]);
        let own =
            rows.filter(|it| pair.iter().all(|&factor| it.0.powers().any(|part| part.0 == factor)));
        own.map(|it| it.1.1.ss).sum::<f64>()
    };
    let all =
        (0..fitted.data.factors.len()).flat_map(|other| (0..other).map(move |one| [one, other]));
    let mut pairs: Vec<([usize; 2], f64)> = all.map(|pair| (pair, strength(pair))).collect();
    pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    pairs
}

fn values(factor: &Factor, steps: usize) -> Vec<f64> {
    let value = |step: usize| factor.between(factor.ends(), step as f64 / steps as f64);
    factor.level_values().unwrap_or_else(|| (0..=steps).map(value).collect())
}

/// The points at which one factor takes each of its values, and the others stay at `held`.
fn slice(fitted: &Fit, at: usize, held: &[f64]) -> Vec<Vec<f64>> {
    let point = |value: f64| [&held[..at], &[value], &held[at + 1..]].concat();
    values(&fitted.data.factors[at], STEPS).into_iter().map(point).collect()
}

fn plot(fitted: &Fit, title: String, at: usize, heights: impl IntoIterator<Item = f64>) -> Plot {
    let (factor, (low, high)) = (&fitted.data.factors[at], fitted.data.factors[at].ends());
    let x = match factor.levels() {
        Some(_) => Axis::exactly((low - 0.5, high + 0.5), false),
        None => Axis::around([low, high], factor.is_log()),
    };
    let y = Axis::around(heights, fitted.surface.power.0 == 0.0);
    Plot::with_levels(&title, (&factor.name, x), (&fitted.data.response, y), factor.levels())
}

pub(super) fn all(fitted: &Fit) -> Vec<Chart> {
    let interacting = pairs(fitted).into_iter().filter(|pair| pair.1 > 0.0).take(MOST_PAIRS);
    let mut charts: Vec<Chart> = interacting.map(|pair| interaction(fitted, pair.0)).collect();
    charts.extend(main_effects(fitted));
    charts
}

/// All share one vertical axis, so that their sizes compare.
fn main_effects(fitted: &Fit) -> Vec<Chart> {
    let (factors, held) = (&fitted.data.factors, reference(fitted));
    let predict =
        |at| fitted.predict(slice(fitted, at, &held), 0.95).expect("the points are valid");
    let mut slices: Vec<_> = (0..factors.len()).map(predict).collect();
    let mut band = ", with its 95% confidence band";
    if fitted.surface.is_saturated() {
        slices.iter_mut().flatten().for_each(|it| it.confidence_interval = [it.predicted; 2]);
        band = "";
    }
    let chart = |at: usize| {
        let title = format!("Main effect of {}{band}", factors[at].name);
        let mut plot =
            plot(fitted, title, at, slices.iter().flatten().flat_map(|it| it.confidence_interval));
        let edge = |side: usize| {
            slices[at].iter().map(move |it| (it.point[at], it.confidence_interval[side]))
        };
        let means = slices[at].iter().map(|it| (it.point[at], it.predicted));
        if factors[at].levels().is_some() {
            edge(0).zip(edge(1)).for_each(|(low, high)| plot.path("curve hue4", [low, high]));
            plot.dots("point hue0", means);
        } else {
            plot.path("ribbon", edge(0).chain(edge(1).rev()));
            plot.path("curve hue0", means);
        }
        plot.chart
    };
    (0..factors.len()).map(chart).collect()
}

fn interaction(fitted: &Fit, [one, other]: [usize; 2]) -> Chart {
    let factors = &fitted.data.factors;
    let (along, across) = if factors[one].levels().is_some() { (other, one) } else { (one, other) };
    let levels: Vec<f64> = values(&factors[across], 2).into_iter().take(MOST_CURVES).collect();
    let curve = |&level: &f64| -> Vec<(f64, f64)> {
        let mut held = reference(fitted);
        held[across] = level;
        slice(fitted, along, &held).iter().map(|it| (it[along], fitted.surface.value(it))).collect()
    };
    let curves: Vec<_> = levels.iter().map(curve).collect();
    let title =
        format!("Interaction: {}, at values of {}", factors[along].name, factors[across].name);
    let mut plot = plot(fitted, title, along, curves.iter().flatten().map(|it| it.1));
    let class = |hue: usize| format!("curve hue{hue}");
    curves.into_iter().enumerate().for_each(|(hue, curve)| plot.path(&class(hue), curve));
    let name = |level: f64| {
        factors[across].levels().map_or(tick_name(level), |it| it[level as usize].clone())
    };
    plot.chart.legend(levels.into_iter().enumerate().map(|(hue, level)| (class(hue), name(level))));
    plot.chart
}
