//! The charts of a simulation's page.

use crate::report::chart::{Axis, Chart, LEFT, Plot, RIGHT};
use crate::report::words::{chance, count, round_figure, round_time};
use crate::study::ranking::Ranking;
use crate::study::standing::{Standing, UnderFailures, quantile, sorted};
use crate::study::timeline::{SLICES, Timeline};

/// How many shades of availability the style sheet has.
const SHADES: f64 = 8.0;

/// A box plot of each technique's τ, with the bound and the tolerance.
pub(super) fn distributions(ranking: &Ranking) -> Chart {
    let (top, row_height) = (20.0, 17.0);
    let bottom = top + row_height * ranking.results.len() as f64;
    let mut chart = Chart::new("τ of each technique".to_owned(), bottom + 40.0);
    let mut sorted: Vec<Vec<f64>> = ranking.results.iter().map(|it| sorted(&it.taus)).collect();
    sorted.iter_mut().for_each(|taus| taus.retain(|tau| tau.is_finite()));
    let names = Vec::from_iter(ranking.results.iter().map(|it| match it.chance_finished {
        1.0 => it.technique.to_string(),
        share => format!("{} ({} finish)", it.technique, chance(share)),
    }));
    let longest = names.iter().map(|it| it.chars().count()).max().unwrap_or(0);
    let left = (16.0 + 7.5 * longest as f64).clamp(LEFT, 3.0 * LEFT);
    let tau_bound = ranking.t_bound / ranking.results[0].t_ideal;
    let low = sorted.iter().flatten().copied().fold(tau_bound, f64::min);
    let high = sorted.iter().flatten().copied().fold(tau_bound, f64::max);
    let margin = (high / low).powf(0.03).max(1.002);
    let axis = Axis { values: (low / margin, high * margin), positions: (left, RIGHT), log: true };
    chart.columns(&axis, (top, bottom), round_figure);
    let name = "τ = T_par / T_ideal, on a logarithmic scale";
    chart.label("middle", ((left + RIGHT) / 2.0, bottom + 35.0), name);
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
        chart.label("end", (left - 8.0, y + 4.0), &names[row]);
        if taus.is_empty() {
            continue;
        }
        chart.line("grid", (left, y), (at(0.0), y));
        chart.line("whisker", (at(0.0), y), (at(1.0), y));
        chart.rectangle("box", (at(0.25), at(0.75)), (y - 5.0, y + 5.0));
        chart.line("dot", (axis.at(standing.tau), y), (axis.at(standing.tau), y));
    }
    chart
}

/// τ against the number of failures, and the share of draws that stay robust. They show the most
/// resilient techniques, the best ranked and the usual ones.
pub(super) fn resilience(ranking: &Ranking, failing: &str) -> [Chart; 2] {
    let mut by_resilience = Vec::from_iter(&ranking.results);
    by_resilience.sort_by_key(|it| std::cmp::Reverse(it.resilience));
    let is_usual =
        |it: &&Standing| ["STATIC", "SS", "GSS", "FAC2"].contains(&&*it.technique.to_string());
    let wanted = by_resilience.iter().copied().take(2).chain(&ranking.results[..1]);
    let mut shown: Vec<&Standing> = Vec::new();
    for standing in wanted.chain(ranking.results.iter().filter(is_usual)).chain(&ranking.results) {
        if shown.len() < 7 && shown.iter().all(|it| it.technique != standing.technique) {
            shown.push(standing);
        }
    }
    let points = || shown.iter().flat_map(|it| &it.by_failures);
    let most = points().map(|it| it.failures).max().unwrap_or(0).max(1);
    let x = (&*format!("{failing} that fail"), Axis::exactly((0.0, most.into()), false));
    let plot = |title, y, limit: f64, of: fn(&UnderFailures) -> f64| {
        let mut plot = Plot::new(title, x, y);
        plot.path("limit", [(0.0, limit), (most.into(), limit)]);
        for (hue, standing) in shown.iter().enumerate() {
            let points = standing.by_failures.iter().map(|it| (it.failures.into(), of(it)));
            let finite = points.filter(|it: &(f64, f64)| it.1.is_finite());
            plot.path(&format!("curve hue{hue}"), finite.clone());
            plot.dots(&format!("point hue{hue}"), finite.take(1));
        }
        let entry =
            |(hue, it): (usize, &&Standing)| (format!("swatch hue{hue}"), it.technique.to_string());
        plot.chart.legend(shown.iter().enumerate().map(entry));
        plot.chart
    };
    let taus = Axis::around(points().map(|it| it.tau).chain([ranking.tolerance]), true);
    [
        plot(
            "The mean τ of the draws that finish; the dashes are the tolerance",
            ("τ", taus),
            ranking.tolerance,
            |it| it.tau,
        ),
        plot(
            "The draws that finish with τ below the tolerance; the dashes are 95%",
            ("% of draws", Axis::around([0.0, 100.0], false)),
            95.0,
            |it| 100.0 * it.chance_robust,
        ),
    ]
}

fn time_axis(timeline: &Timeline) -> Axis {
    Axis { values: (0.0, timeline.span_s), positions: (LEFT, RIGHT), log: false }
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
pub(in crate::report) fn gantt(timeline: &Timeline, workers: u32) -> Chart {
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
        let own = row.bars.iter().zip(["chunk", "chunk other"].into_iter().cycle());
        let copies = row.copies.iter().zip(["copy", "copy again"].into_iter().cycle());
        for (&(start_s, end_s), class) in own.chain(copies).chain(row.lost.iter().zip(["lost"])) {
            let span = (axis.at(start_s), axis.at(end_s).max(axis.at(start_s) + 0.4));
            let height = (top(at) + 0.24 * row_height, top(at) + 0.7 * row_height);
            chart.rectangle(class, span, height);
        }
    }
    for (at, row) in timeline.rows.iter().enumerate() {
        let Some(x) = row.fails_s.map(|it| axis.at(it)) else { continue };
        let y = top(at) + 0.47 * row_height;
        [-5.0, 5.0]
            .into_iter()
            .for_each(|it| chart.line("failure", (x - 5.0, y - it), (x + 5.0, y + it)));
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
