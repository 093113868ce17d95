//! The charts of a selector's scores.

use crate::report::chart::{Axis, Chart, Plot, RIGHT};
use crate::report::words::{percent, round_figure};
use crate::train::scores::{Classes, Confusion};

const ROW: f64 = 17.0;

/// A named share.
pub(super) struct Bar {
    pub name: String,
    pub value: f64,
    pub interval: [f64; 2],
    pub stands_out: bool,
}

impl Bar {
    pub fn new(name: impl ToString, value: f64) -> Self {
        Self { name: name.to_string(), value, interval: [value; 2], stands_out: false }
    }

    pub fn within(self, interval: [f64; 2]) -> Self {
        Self { interval, ..self }
    }
}

/// Where rows start, after their names.
fn names_end(bars: &[Bar]) -> f64 {
    20.0 + 6.5 * bars.iter().map(|bar| bar.name.chars().count()).fold(10, usize::max) as f64
}

/// Names the rows and their values, and returns the height of each.
fn frame(title: &str, bars: &[Bar], axis: &Axis) -> (Chart, Vec<f64>) {
    let bottom = 6.0 + ROW * bars.len() as f64;
    let mut chart = Chart::new(title.to_owned(), bottom + 24.0);
    chart.columns(axis, (6.0, bottom), |share| round_figure(100.0 * share) + "%");
    let heights: Vec<f64> = (0..bars.len()).map(|row| 6.0 + ROW * (row as f64 + 0.5)).collect();
    for (bar, &y) in bars.iter().zip(&heights) {
        chart.label("end", (axis.positions.0 - 8.0, y + 4.0), &*bar.name);
        let end = axis.at(bar.interval[1].max(axis.values.0));
        chart.label("small", (end + 8.0, y + 3.5), percent(bar.value));
    }
    (chart, heights)
}

pub(super) fn bars(title: &str, shares: impl Iterator<Item = (impl ToString, f64)>) -> Chart {
    let bars: &[Bar] = &Vec::from_iter(shares.map(|(name, share)| Bar::new(name, share)));
    let highest = bars.iter().map(|bar| bar.value).fold(1e-3, f64::max);
    let axis =
        Axis { values: (0.0, highest), positions: (names_end(bars), RIGHT - 40.0), log: false };
    let (mut chart, heights) = frame(title, bars, &axis);
    for (bar, y) in bars.iter().zip(heights) {
        chart.rectangle("box", (axis.positions.0, axis.at(bar.value)), (y - 6.0, y + 6.0));
    }
    chart
}

/// On a logarithmic scale, which starts at 0.1% at the lowest.
pub(super) fn dots(title: &str, bars: &[Bar]) -> Chart {
    let low = bars.iter().map(|bar| bar.interval[0]).fold(1.0, f64::min).max(1.5e-3) / 1.5;
    let high = bars.iter().map(|bar| bar.interval[1]).fold(10.0 * low, f64::max);
    let axis = Axis { values: (low, high), positions: (names_end(bars), RIGHT - 50.0), log: true };
    let (mut chart, heights) = frame(title, bars, &axis);
    for (bar, y) in bars.iter().zip(heights) {
        let [from, to, at] =
            [bar.interval[0], bar.interval[1], bar.value].map(|it| (axis.at(it.max(low)), y));
        chart.line("whisker", from, to);
        chart.line(if bar.stands_out { "series2 thick" } else { "dot" }, at, at);
    }
    chart
}

pub(super) fn scatter(title: &str, points: &[(f64, f64)]) -> Chart {
    let axis = Axis::around(points.iter().flat_map(|point| [point.0, point.1]), true);
    let mut plot = Plot::new(title, ("true τ", axis), ("predicted τ", axis));
    plot.dots("mark", points.iter().copied());
    plot.path("limit", [axis.values.0, axis.values.1].map(|end| (end, end)));
    plot.chart
}

/// Each true class's row is shaded by the shares of the predicted classes.
pub(super) fn classes(names: &[String], classes: &Classes) -> Chart {
    let (left, top, width, height) = (130.0, 40.0, 100.0, 30.0);
    let mut chart =
        Chart::new("Where each true class of τ is put".to_owned(), top + 5.0 * height + 6.0);
    chart.label("middle", (left + 2.5 * width, 14.0), "predicted");
    for (row, (name, counts)) in names.iter().zip(classes.counts).enumerate() {
        let (y, total) = (top + height * row as f64, counts.iter().sum::<usize>().max(1) as f64);
        chart.label("middle", (left + width * (row as f64 + 0.5), top - 8.0), name);
        chart.label("end", (left - 8.0, y + 19.0), format!("truly {name}"));
        for (column, share) in counts.into_iter().map(|count| count as f64 / total).enumerate() {
            let (x, shade) = (left + width * column as f64, (7.0 * share).ceil());
            let class = format!("shade shade{shade}");
            chart.rectangle(&class, (x, x + width - 2.0), (y, y + height - 2.0));
            chart.label("middle", (x + width / 2.0, y + 19.0), percent(share));
        }
    }
    chart
}

pub(super) fn verdicts(confusions: &[Confusion]) -> Chart {
    let curve = |of: fn(&Confusion) -> Option<f64>| {
        Vec::from_iter(confusions.iter().filter_map(|it| Some((it.tolerance, 100.0 * of(it)?))))
    };
    let curves = [curve(|it| it.sensitivity), curve(|it| it.specificity)];
    let x = Axis::around(confusions.iter().map(|it| it.tolerance), false);
    let y = Axis::around(curves.iter().flatten().map(|it| it.1).chain([90.0, 100.0]), false);
    let mut plot = Plot::new("Is some technique robust?", ("τ_user", x), ("%", y));
    for (hue, (curve, name)) in curves.into_iter().zip(["sensitivity", "specificity"]).enumerate() {
        plot.path(&format!("curve hue{hue}"), curve.clone());
        plot.dots(&format!("point hue{hue}"), curve);
        plot.legend([(format!("curve hue{hue}"), name.to_owned())]);
    }
    plot.chart
}
