//! The charts of a selector's scores.

use crate::report::chart::{Axis, Chart, Plot, RIGHT};
use crate::report::words::{percent, round_figure};
use crate::train::scores::{Classes, Confusion, OfTechnique, Scores};

const ROW: f64 = 17.0;

/// The height of a row's middle.
fn middle(row: usize) -> f64 {
    6.0 + ROW * (row as f64 + 0.5)
}

/// Names each row, and writes its share after the value at which its shape ends.
fn frame(title: &str, rows: &[(String, f64, f64)], values: (f64, f64), log: bool) -> (Chart, Axis) {
    let longest = rows.iter().map(|row| row.0.chars().count()).fold(10, usize::max);
    let axis = Axis { values, positions: (20.0 + 6.5 * longest as f64, RIGHT - 50.0), log };
    let bottom = 6.0 + ROW * rows.len() as f64;
    let mut chart = Chart::new(title.to_owned(), bottom + 24.0);
    chart.columns(&axis, (6.0, bottom), |share| round_figure(100.0 * share) + "%");
    for (row, (name, share, end)) in rows.iter().enumerate() {
        chart.label("end", (axis.positions.0 - 8.0, middle(row) + 4.0), name);
        chart.label(
            "small",
            (axis.at(end.max(values.0)) + 8.0, middle(row) + 3.5),
            percent(*share),
        );
    }
    (chart, axis)
}

pub(super) fn bars(title: &str, shares: impl Iterator<Item = (impl ToString, f64)>) -> Chart {
    let rows = Vec::from_iter(shares.map(|(name, share)| (name.to_string(), share, share)));
    let highest = rows.iter().map(|row| row.1).fold(1e-3, f64::max);
    let (mut chart, axis) = frame(title, &rows, (0.0, highest), false);
    for (y, row) in (0..).map(middle).zip(rows) {
        chart.rectangle("box", (axis.positions.0, axis.at(row.1)), (y - 6.0, y + 6.0));
    }
    chart
}

/// On a logarithmic scale, which starts at 0.1% at the lowest.
pub(super) fn regrets(Scores { picks, techniques, .. }: &Scores) -> Chart {
    const OURS: &str = "the selector";
    let fixed =
        |it: &OfTechnique| (it.technique.to_string(), it.fixed.regret, it.fixed.regret_interval);
    let mut all = Vec::from_iter(techniques.iter().map(fixed));
    all.push((OURS.to_owned(), picks.regret, picks.regret_interval));
    all.sort_by(|a, b| a.1.total_cmp(&b.1));
    let low = all.iter().map(|it| it.2[0]).fold(1.0, f64::min).max(1.5e-3) / 1.5;
    let high = all.iter().map(|it| it.2[1]).fold(10.0 * low, f64::max);
    let title = "Regret of the selector and of each fixed technique, with 95% intervals";
    let rows = Vec::from_iter(all.iter().map(|it| (it.0.clone(), it.1, it.2[1])));
    let (mut chart, axis) = frame(title, &rows, (low, high), true);
    for (y, (name, regret, [from, to])) in (0..).map(middle).zip(all) {
        let [from, to, at] = [from, to, regret].map(|it| (axis.at(it.max(low)), y));
        chart.line("whisker", from, to);
        chart.line(if name == OURS { "series2 thick" } else { "dot" }, at, at);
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
        plot.chart.legend([(format!("curve hue{hue}"), name.to_owned())]);
    }
    plot.chart
}
