//! Job schedules in pictures.

use super::layout::{COLUMNS, Layout};
use super::summary::{Unit, at_load};
use crate::error::Result;
use crate::jobs::{Need, Policy, PolicyResult, Results, Simulation};
use crate::report::chart::{Axis, Chart, LEFT, Plot, RIGHT};
use crate::report::document::Document;
use crate::report::words::{count, round_figure};

/// Adds to the summary how the wait depends on what varies, and one setting's schedules.
pub(crate) fn page(
    mut document: Document,
    simulation: &Simulation,
    results: &Results,
) -> Result<Document> {
    let rows = results.rows();
    let (processors, load) =
        (|it: &PolicyResult| f64::from(it.processors), |it: &PolicyResult| it.load);
    let trends = [
        trend(rows, ("processors", processors), ("load", load)),
        trend(rows, ("load", load), ("processors", processors)),
    ];
    if simulation.design.is_none() {
        document.panels(trends.into_iter().flatten().flatten());
    }

    // The setting that is shown is the first that answers the target, or else the first of all.
    let answer = |need: &Need| {
        rows.iter().find(|it| (Some(it.processors), it.load) == (need.processors, need.load))
    };
    let setting = results.needs.iter().find_map(answer).map_or(1, |it| it.setting);
    let shown: Vec<&PolicyResult> = rows.iter().filter(|it| it.setting == setting).collect();
    let layout = |it: &&PolicyResult| Ok(Layout::of(&it.schedule()?, it.processors));
    let layouts: Vec<Layout> = shown.iter().map(layout).collect::<Result<_>>()?;
    let span_s = layouts.iter().map(|it| it.span_s).fold(0.0, f64::max);
    for (row, layout) in shown.into_iter().zip(&layouts) {
        let PolicyResult { policy, processors, load, .. } = *row;
        let load = at_load(load);
        document.heading(format!("{policy} on {} processors{load}", count(processors.into())));
        let timeline = Timeline { layout, span_s };
        document.wide(timeline.gantt(processors));
        document.wide(timeline.area("Share of the processors in use", &layout.busy, 1.0, |it| {
            format!("{}%", round_figure(100.0 * it))
        }));
        let most = layout.waiting.iter().copied().fold(1.0, f64::max);
        document.wide(timeline.area("Jobs waiting", &layout.waiting, most, round_figure));
    }
    document.hint(
        "The schedules are of one setting and replication. The model does not place jobs; each is drawn \
         on the lowest free processors. Jobs thinner than a pixel are sampled.",
    );
    Ok(document)
}

type Setting = (&'static str, fn(&PolicyResult) -> f64);

/// The wait against one setting, with the other held at its first value.
fn trend(
    rows: &[PolicyResult],
    (name, varied): Setting,
    (other, held): Setting,
) -> Option<[Chart; 2]> {
    let mut shown: Vec<&PolicyResult> =
        rows.iter().filter(|it| held(it) == held(&rows[0])).collect();
    shown.sort_by(|a, b| varied(a).total_cmp(&varied(b)));
    let (unit, policies) = (Unit::of_waits(rows), Policy::ALL);
    let plot = |(what, measure): (&str, &str)| {
        let point = |it: &&PolicyResult| (varied(it), it.measures.value(measure) / unit.seconds);
        let waits = || shown.iter().map(|it| point(it).1);
        let log = waits().fold(f64::MAX, f64::min) > 0.0;
        let (x, y) =
            (Axis::around(shown.iter().map(|it| varied(it)), false), Axis::around(waits(), log));
        let title = format!("{what}, with {other} = {}", round_figure(held(&rows[0])));
        let scale = format!("wait ({}){}", unit.name, if log { ", logarithmic" } else { "" });
        let mut plot = Plot::new(&title, (name, x), (&scale, y));
        let present =
            policies.into_iter().filter(|&policy| shown.iter().any(|it| it.policy == policy));
        let class = |kind: &str, policy: Policy| format!("{kind} hue{}", policy as usize);
        for policy in present.clone() {
            let points = || shown.iter().filter(|it| it.policy == policy).map(point);
            plot.path(&class("curve", policy), points());
            plot.dots(&class("point", policy), points());
        }
        plot.chart.legend(present.map(|policy| (class("curve", policy), policy.to_string())));
        plot.chart
    };
    let varies = varied(shown[0]) != varied(shown[shown.len() - 1]);
    varies.then(|| [("Mean wait", "mean_wait"), ("95th percentile", "p95_wait")].map(plot))
}

/// A layout on a time axis that all policies share.
struct Timeline<'a> {
    layout: &'a Layout,
    span_s: f64,
}

impl Timeline<'_> {
    fn edge(&self, column: usize) -> f64 {
        LEFT + (RIGHT - LEFT) * column as f64 / COLUMNS as f64 * self.layout.span_s / self.span_s
    }

    fn chart(
        &self,
        title: &str,
        height: f64,
        most: f64,
        name: impl Fn(f64) -> String,
    ) -> (Chart, Axis) {
        let (top, bottom, unit) = (8.0, 8.0 + height, Unit::suiting([self.span_s]));
        let mut chart = Chart::new(title.to_owned(), bottom + 24.0);
        let time = Axis {
            values: (0.0, self.span_s / unit.seconds),
            positions: (LEFT, RIGHT),
            log: false,
        };
        let up = Axis { values: (0.0, most), positions: (bottom, top), log: false };
        chart.columns(&time, (top, bottom), |tick| format!("{} {}", round_figure(tick), unit.name));
        let ticks = up.ticks(4).into_iter().filter(|tick| most <= 1.0 || tick.fract() == 0.0);
        chart.rows(&up, ticks.collect(), name);
        (chart, up)
    }

    fn gantt(&self, processors: u32) -> Chart {
        let title =
            "Jobs on the processors: blue if started in turn, orange if ahead of an earlier job";
        let (mut chart, up) = self.chart(title, 256.0, processors.into(), round_figure);
        let edge = |row: usize| up.at(f64::from(processors) * row as f64 / self.layout.rows as f64);
        for block in &self.layout.blocks {
            let class =
                format!("{}{}", if block.passed_another { "ahead" } else { "turn" }, block.job % 3);
            // A gap parts neighbours of one shade, where there is room for it.
            let gap = |cells: usize, least: usize| if cells >= least { 0.8 } else { 0.0 };
            let right = self.edge(block.columns.end) - gap(block.columns.len(), 8);
            let top = edge(block.rows.end) + gap(block.rows.len() * 256 / self.layout.rows, 8);
            chart.rectangle(
                &class,
                (self.edge(block.columns.start), right),
                (top, edge(block.rows.start)),
            );
        }
        chart
    }

    fn area(&self, title: &str, values: &[f64], most: f64, name: impl Fn(f64) -> String) -> Chart {
        let (mut chart, up) = self.chart(title, 70.0, most, name);
        let step =
            |(at, &value): (usize, &f64)| [at, at + 1].map(|it| (self.edge(it), up.at(value)));
        let floor = [COLUMNS, 0].map(|column| (self.edge(column), up.at(0.0)));
        chart.path("area", values.iter().enumerate().flat_map(step).chain(floor));
        chart
    }
}
