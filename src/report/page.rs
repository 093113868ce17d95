//! A simulation as one self-contained HTML page.

use askama::Template;

use super::chart::{Chart, WIDTH};
use super::figures;
use super::verdict::Verdict;
use super::words::{count, time};
use crate::study::ranking::Ranking;
use crate::study::timeline::Timeline;

struct Run {
    heading: String,
    charts: [Chart; 3],
}

#[derive(Template)]
#[template(path = "simulate.html")]
struct Page<'a> {
    /// What the user gave, and then what was assumed.
    scenario: &'a [(String, String)],
    summary: &'a str,
    verdict: &'a Verdict,
    distributions: Chart,
    runs: Vec<Run>,
}

/// Each timeline comes with the reason for showing it.
pub(crate) fn render(
    (summary, scenario, (tasks, workers)): (&str, &[(String, String)], (u32, u32)),
    verdict: &Verdict,
    ranking: &Ranking,
    timelines: &[(&str, Timeline)],
) -> String {
    let run = |(why, it): &(&str, Timeline)| Run {
        heading: format!(
            "{}, {why}: {} in {} chunks",
            it.technique.sized(tasks, workers),
            time(it.t_par),
            count(it.chunks.into())
        ),
        charts: [figures::gantt(it, workers), figures::busy(it), figures::sizes(it)],
    };
    let runs = timelines.iter().map(run).collect();
    Page { scenario, summary, verdict, distributions: figures::distributions(ranking), runs }
        .to_string()
}
