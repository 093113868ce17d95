//! Plots that show whether a fit can be trusted.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::tables::scale;
use crate::report::chart::{Axis, Chart, Plot};
use crate::rsm::{BoxCox, Fit};

pub(super) fn all(fitted: &Fit) -> Vec<Chart> {
    let analysis = &fitted.analysis;
    let runs = fitted.data.runs();
    let predicted = (format!("predicted {}", scale(fitted)), analysis.fitted.clone());
    let order = ("run, in the file's order".to_owned(), (1..=runs).map(|run| run as f64).collect());
    // Bonferroni's limit: all the runs of a sound fit stay within it 95 times in 100.
    let student = StudentsT::new(0.0, 1.0, (runs - analysis.coded.0.len()) as f64 - 1.0).ok();
    let limit = student.map(|it| it.inverse_cdf(1.0 - 0.025 / runs as f64));
    let (internal, external) = (&analysis.internally_studentised, &analysis.externally_studentised);
    let charts = [
        Some(against_actual(fitted)),
        normal(internal),
        residuals("Internally", internal, &predicted, None),
        residuals("Externally", external, &predicted, limit),
        residuals("Externally", external, &order, limit),
        fitted.box_cox.as_ref().map(box_cox),
    ];
    charts.into_iter().flatten().collect()
}

fn against_actual(fitted: &Fit) -> Chart {
    let (data, comparison) = (&fitted.data, &fitted.comparison);
    let paired = |measured: &[f64], predicted: &[f64]| -> Vec<(f64, f64)> {
        measured.iter().copied().zip(predicted.iter().copied()).collect()
    };
    let own: Vec<f64> = data.points.iter().map(|point| fitted.surface.value(point)).collect();
    let mut series = vec![("surface, fitted", paired(&data.values, &own))];
    if let Some(score) = comparison.validation.as_ref().or(comparison.cross_validation.as_ref()) {
        series.push(("surface, unseen", paired(&score.measured, &score.surface_predicted)));
        let by_network = score.network_predicted.iter();
        series.extend(by_network.map(|it| ("network, unseen", paired(&score.measured, it))));
    }
    let values = series.iter().flat_map(|it| &it.1).flat_map(|it| [it.0, it.1]);
    let axis = Axis::around(values, fitted.surface.power.0 == 0.0);
    let actual = format!("actual {}", data.response);
    let mut plot = Plot::new("Predicted against actual", (&actual, axis), ("predicted", axis));
    plot.path("guide", [axis.values.0, axis.values.1].map(|end| (end, end)));
    let class = |hue: usize| format!("point hue{hue}");
    series.iter().enumerate().for_each(|(hue, it)| plot.dots(&class(hue), it.1.iter().copied()));
    plot.chart.legend(series.iter().enumerate().map(|(hue, it)| (class(hue), it.0.to_owned())));
    plot.chart
}

fn normal(residuals: &[Option<f64>]) -> Option<Chart> {
    let mut sorted: Vec<f64> = residuals.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    // Blom's approximation of the expected order statistics.
    let expected = |rank: usize| {
        Normal::standard().inverse_cdf((rank as f64 + 0.625) / (sorted.len() as f64 + 0.25))
    };
    let reach = -expected(sorted.first().map(|_| 0)?);
    let y = Axis::around(sorted.iter().copied().chain([-reach, reach]), false);
    let x = ("expected of a normal sample", Axis::around([-reach, reach], false));
    let mut plot = Plot::new("Normal plot of the residuals", x, ("internally studentised", y));
    plot.path("guide", [(-reach, -reach), (reach, reach)]);
    plot.dots("point hue0", sorted.iter().enumerate().map(|(rank, &it)| (expected(rank), it)));
    Some(plot.chart)
}

fn residuals(
    how: &str,
    values: &[Option<f64>],
    (name, along): &(String, Vec<f64>),
    limit: Option<f64>,
) -> Option<Chart> {
    let points: Vec<(f64, f64)> =
        along.iter().zip(values).filter_map(|(&x, &y)| Some((x, y?))).collect();
    let largest = points.iter().map(|it| it.1.abs()).reduce(f64::max)?;
    // With few spare runs the limit is so far out that it would flatten the picture.
    let limit = limit.filter(|&limit| limit < 5.0 * largest);
    let reach = largest.max(limit.unwrap_or(2.0));
    let (x, y) = (Axis::around(along.iter().copied(), false), Axis::around([-reach, reach], false));
    let mut plot = Plot::new(&format!("{how} studentised residuals"), (name, x), ("residual", y));
    let limits = limit.into_iter().flat_map(|limit| [("limit", -limit), ("limit", limit)]);
    for (class, height) in limits.chain([("guide", 0.0)]) {
        plot.path(class, [(x.values.0, height), (x.values.1, height)]);
    }
    plot.dots("point hue0", points);
    Some(plot.chart)
}

fn box_cox(it: &BoxCox) -> Chart {
    let x = Axis::around(it.curve.iter().map(|point| point.0), false);
    let y = Axis::around(it.curve.iter().map(|point| point.1).chain([it.threshold]), false);
    let title = format!("Box-Cox: the best λ is {:.2}, and red marks its 95% interval", it.lambda);
    let (x, y) = (("λ, the power of the response", x), ("ln(residual sum of squares)", y));
    let (mut plot, [low, high]) = (Plot::new(&title, x, y), it.interval);
    for (class, lambda) in [("guide", it.lambda), ("limit", low), ("limit", high)] {
        plot.path(class, [(lambda, y.1.values.0), (lambda, y.1.values.1)]);
    }
    plot.path("curve hue0", it.curve.iter().copied());
    plot.chart
}
