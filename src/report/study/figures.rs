//! The charts of a simulation's page.

use crate::report::chart::{Axis, Chart, LEFT, RIGHT};
use crate::report::words::{count, round_figure, round_time};
use crate::study::ranking::{Ranking, quantile, sorted};
use crate::study::timeline::{SLICES, Timeline};

/// How many shades of availability the style sheet has.
const SHADES: f64 = 8.0;

/// A box plot of each technique's τ, with the bound and the tolerance.
pub(super) fn distributions(ranking: &Ranking) -> Chart {
    let (top, row_height) = (20.0, 17.0);
    let bottom = top + row_height * ranking.results.len() as f64;
    let mut chart = Chart::new("τ of each technique".to_owned(), bottom + 40.0);
    let sorted: Vec<Vec<f64>> = ranking.results.iter().map(|it| sorted(&it.taus)).collect();
    let tau_bound = ranking.t_bound / ranking.results[0].t_ideal;
    let low = sorted.iter().map(|taus| taus[0]).fold(tau_bound, f64::min);
    let high = ranking.results.iter().map(|it| it.tau_worst).fold(tau_bound, f64::max);
    let margin = (high / low).powf(0.03).max(1.002);
    let axis = Axis { values: (low / margin, high * margin), positions: (LEFT, RIGHT), log: true };
    chart.columns(&axis, (top, bottom), round_figure);
    let name = "τ = T_par / T_ideal, on a logarithmic scale";
    chart.label("middle", ((LEFT + RIGHT) / 2.0, bottom + 35.0), name);
    for (class, name, tau, other) in [
        ("bound", "T_bound", tau_bound, ranking.tolerance),
        ("tolerance", "tolerance", ranking.tolerance, tau_bound),
    ] {
        if (axis.values.0..=axis.values.1).contains(&tau) {
            // The two names point away from each other, and neither leaves the chart.
            let x = axis.at(tau);
            let (anchor, gap) =
                if tau < other || x > RIGHT - 40.0 { ("end", -4.0) } else { ("", 4.0) };
            chart.line(class, (x, 4.0), (x, bottom));
            chart.label(anchor, (x + gap, 14.0), name);
        }
    }
    for (row, (standing, taus)) in ranking.results.iter().zip(&sorted).enumerate() {
        let (y, at) =
            (top + row_height * (row as f64 + 0.5), |share| axis.at(quantile(taus, share)));
        chart.label("end", (LEFT - 8.0, y + 4.0), standing.technique.to_string());
        chart.line("grid", (LEFT, y), (at(0.0), y));
        chart.line("whisker", (at(0.0), y), (at(1.0), y));
        chart.rectangle("box", (at(0.25), at(0.75)), (y - 5.0, y + 5.0));
        chart.line("dot", (axis.at(standing.tau), y), (axis.at(standing.tau), y));
    }
    chart
}

fn time_axis(timeline: &Timeline) -> Axis {
    Axis { values: (0.0, timeline.t_par), positions: (LEFT, RIGHT), log: false }
}

fn slice_edge(slice: usize) -> f64 {
    LEFT + (RIGHT - LEFT) * slice as f64 / SLICES as f64
}

/// The sizes of the chunks against the time at which they start.
pub(super) fn sizes(timeline: &Timeline) -> Chart {
    let (top, bottom) = (10.0, 130.0);
    let mut chart = Chart::new("Chunk sizes over time".to_owned(), bottom + 24.0);
    let largest = timeline.sizes.iter().flatten().map(|range| range.1).max().unwrap_or(1);
    let values = (0.8, 1.3 * f64::from(largest.max(4)));
    let axis = Axis { values, positions: (bottom, top), log: true };
    chart.columns(&time_axis(timeline), (top, bottom), round_time);
    let whole_ticks = axis.ticks(4).into_iter().filter(|tick| tick.fract() == 0.0).collect();
    chart.rows(&axis, whole_ticks, |tasks| {
        count(tasks as u64) + if tasks == 1.0 { " task" } else { "" }
    });
    for (slice, &range) in timeline.sizes.iter().enumerate() {
        let Some((low, high)) = range else { continue };
        let x = (slice_edge(slice) + slice_edge(slice + 1)) / 2.0;
        chart.line("mark", (x, axis.at(low.into())), (x, axis.at(high.into())));
    }
    chart
}

/// Each shown worker's chunks over its availability.
pub(super) fn gantt(timeline: &Timeline, workers: u32) -> Chart {
    let (rows, axis) = (timeline.rows.len(), time_axis(timeline));
    let row_height = (480.0 / rows as f64).clamp(13.0, 34.0);
    let bottom = 4.0 + row_height * rows as f64;
    let title = match rows == workers as usize {
        true => "Each worker's chunks".to_owned(),
        false => format!(
            "{rows} of the {} workers, evenly spaced from the first to finish to the last",
            count(workers.into())
        ),
    };
    let mut chart = Chart::new(title, bottom + 24.0);
    let top = |row: usize| 4.0 + row_height * row as f64;
    for (at, row) in timeline.rows.iter().enumerate() {
        let shades: Vec<u8> =
            row.availability.iter().map(|it| ((1.0 - it) * SHADES).round() as u8).collect();
        let mut slice = 0;
        for run in shades.chunk_by(|a, b| a == b) {
            let span = (slice_edge(slice), slice_edge(slice + run.len()));
            chart.rectangle(&format!("shade shade{}", run[0]), span, (top(at), top(at + 1) - 1.0));
            slice += run.len();
        }
        let beside = (LEFT - 8.0, top(at) + row_height / 2.0 + 3.0);
        chart.label("end small", beside, format!("worker {}", row.worker));
    }
    chart.columns(&axis, (bottom, bottom), round_time);
    for (at, row) in timeline.rows.iter().enumerate() {
        for (index, &(start_s, end_s)) in row.bars.iter().enumerate() {
            let span = (axis.at(start_s), axis.at(end_s).max(axis.at(start_s) + 0.4));
            let height = (top(at) + 0.24 * row_height, top(at) + 0.7 * row_height);
            chart.rectangle(["chunk", "chunk other"][index % 2], span, height);
        }
    }
    chart
}

/// The share of all workers that are computing.
pub(super) fn busy(timeline: &Timeline) -> Chart {
    let (top, bottom) = (8.0, 78.0);
    let mut chart = Chart::new("Share of all workers that are computing".to_owned(), bottom + 24.0);
    let axis = Axis { values: (0.0, 1.0), positions: (bottom, top), log: false };
    chart.columns(&time_axis(timeline), (top, bottom), round_time);
    chart.rows(&axis, vec![0.0, 0.5, 1.0], |share| format!("{}%", 100.0 * share));
    for (slice, &share) in timeline.busy.iter().enumerate() {
        let span = (slice_edge(slice), slice_edge(slice + 1));
        chart.rectangle("area", span, (axis.at(share), bottom));
    }
    chart
}
