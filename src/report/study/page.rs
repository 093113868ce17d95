//! A ranking, its advice and pictures of some runs, as a page.

use super::figures::{busy, distributions, gantt, resilience, sizes};
use super::verdict::Verdict;
use crate::engine::Engine;
use crate::error::Result;
use crate::report::document::{Block, Document};
use crate::report::words::{count, or_unfinished, time};
use crate::study::{Advice, Means, Runtime};

const BOX_PLOT: &str = "A dot is the mean. With several draws, a box holds the middle half and a line spans \
    them all. T_ideal is the time of a perfect split over workers of the highest peak speed.";
const GANTT: &str = "Neighbouring chunks alternate between two blues; chunks too short to see are merged. \
    The shade behind them is the worker's availability:";
const FAILURES: &str = "A cross is a failure, red is the chunk that was lost with it, and green is a copy of \
    another worker's chunk.";
const RESILIENCE: &str = "The failing ones are drawn uniformly, and their times uniformly up to T_ideal. They take \
    the place of any other failures. The resilience is where a curve on the right first falls below the dashes.";

impl Verdict<'_> {
    /// `settings` are what the user gave, and then what was assumed.
    pub fn page(&self, engine: &mut Engine, settings: Vec<(String, String)>) -> Result<Document> {
        let (mut page, (answer, findings)) = (Document::new(self.summary()), self.sentences());
        page.push(Block::Settings(String::new(), settings));
        page.heading("Advice");
        page.blocks.extend(answer.into_iter().map(Block::Answer));
        page.blocks.extend(self.schedules().map(Block::Table));
        page.push(Block::List(findings));
        page.heading("Ranking");
        page.wide(distributions(&self.ranking));
        page.hint(BOX_PLOT);
        page.push(Block::Table(self.standings()));
        if self.study.with_resilience {
            page.heading("Resilience");
            page.panels(resilience(&self.ranking, self.failing()));
            page.hint(RESILIENCE);
        }
        page.heading("The first draw, up close");
        if !self.has_runtimes() {
            page.hint(FAILURES);
        }
        page.push(Block::AvailabilityKey(GANTT.to_owned()));
        let Advice { best, libgomp, libomp, lb4omp_means, .. } = &self.advice;
        let [gomp, omp] = [libgomp, libomp].map(|it| it.as_ref().map(|it| it.means));
        let is_best = |it: Means| (it.technique, it.tau) == (best.technique, best.tau);
        let mut advised = Runtime::ALL.into_iter().zip([gomp, omp, *lb4omp_means]);
        let best_under = advised.find(|it| it.1.is_some_and(is_best)).map(|it| it.0);
        let runs = [
            ("the best", Some(best.technique), best_under),
            ("libgomp's best", gomp.map(|it| it.technique), Some(Runtime::Libgomp)),
            ("OpenMP's usual default", self.static_standing().map(|it| it.technique), None),
        ];
        let (tasks, workers) = self.study.source.size();
        for (at, &(why, technique, runtime)) in runs.iter().enumerate() {
            let is_new = runs[..at].iter().all(|shown| shown.1 != technique);
            let Some(technique) = technique.filter(|_| is_new) else { continue };
            let run = self.study.timeline_under(engine, technique, runtime)?;
            let name = technique.sized(tasks, workers);
            let (t_par, chunks) = (or_unfinished(run.t_par, time), count(run.chunks.into()));
            page.push(Block::Subheading(format!("{name}, {why}: {t_par} in {chunks} chunks")));
            page.blocks.extend([gantt(&run, workers), busy(&run), sizes(&run)].map(Block::Wide));
        }
        Ok(page)
    }
}
