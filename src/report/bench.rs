//! The benchmark's throughput as one SVG picture.

use askama::Template;

use super::chart::{Axis, Chart, RIGHT};
use super::words::{count, scaled};
use crate::bench::TECHNIQUES;
use crate::bench::throughput::{BATCHES, ENGINES, Point, WORKERS};

#[derive(Template)]
#[template(path = "bench.svg", escape = "html")]
struct Picture {
    chart: Chart,
}

/// A panel for each technique and number of workers. `gpu` names the adapters.
pub(crate) fn plot(points: &[Point], cpu: &str, gpu: &str) -> String {
    let mut chart =
        Chart::new("Chunks per second, by the number of runs in a batch".to_owned(), 560.0);
    chart.label("", (10.0, 18.0), chart.title.clone());
    chart.label("", (10.0, 36.0), format!("CPU: {cpu}. GPU: {gpu}."));
    let rates = || points.iter().map(|point| point.chunks_per_s);
    let range = (rates().fold(f64::INFINITY, f64::min) / 1.5, rates().fold(0.0, f64::max) * 1.5);
    let (left, width) = (60.0, (RIGHT - 40.0) / WORKERS.len() as f64);
    for (series, engine) in
        ENGINES.iter().enumerate().filter(|it| points.iter().any(|p| p.engine == *it.1))
    {
        let x = 12.0 + 110.0 * series as f64;
        chart.line(&format!("series{series}"), (x, 52.0), (x + 20.0, 52.0));
        chart.label("", (x + 26.0, 56.0), *engine);
    }
    for (row, technique) in TECHNIQUES.iter().enumerate() {
        let (top, bottom) = (95.0 + 235.0 * row as f64, 280.0 + 235.0 * row as f64);
        let rate = Axis { values: range, positions: (bottom, top), log: true };
        for (column, workers) in WORKERS.into_iter().enumerate() {
            let (from, to) =
                (left + width * column as f64, left + width * (column + 1) as f64 - 30.0);
            let size = Axis { values: (1.0, 1e5), positions: (from, to), log: true };
            chart.label(
                "middle",
                ((from + to) / 2.0, top - 8.0),
                format!("{technique}, P = {}", count(workers.into())),
            );
            for batch in BATCHES.map(|batch| batch as f64) {
                chart.line("grid", (size.at(batch), top), (size.at(batch), bottom));
                chart.label("middle small", (size.at(batch), bottom + 14.0), scaled(batch));
            }
            for tick in rate.ticks(5) {
                chart.line("grid", (from, rate.at(tick)), (to, rate.at(tick)));
                if column == 0 {
                    chart.label("end small", (from - 6.0, rate.at(tick) + 3.0), scaled(tick));
                }
            }
            for (series, engine) in ENGINES.into_iter().enumerate() {
                let own = |p: &&Point| {
                    (p.engine, p.workers) == (engine, workers)
                        && p.technique.to_string() == *technique
                };
                let line: Vec<_> = points
                    .iter()
                    .filter(own)
                    .map(|p| (size.at(p.batch as f64), rate.at(p.chunks_per_s)))
                    .collect();
                let (class, thick) = (format!("series{series}"), format!("series{series} thick"));
                line.windows(2).for_each(|pair| chart.line(&class, pair[0], pair[1]));
                line.iter().for_each(|&point| chart.line(&thick, point, point));
            }
        }
    }
    // The grid goes behind the series.
    chart.paths.sort_by_key(|path| path.0 != "grid");
    Picture { chart }.to_string()
}
