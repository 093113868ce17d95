//! The comparison of numbers of workers, for the terminal and the page alike.

use crate::report::chart::{Axis, Chart, Plot};
use crate::report::document::{Block, Cells, Document, Table};
use crate::report::words::{
    chance, count, energy, figure, or_unfinished, percent, round_time, time,
};
use crate::study::{Compromise, Size, Sizes, Sizing, SizingAdvice, Study};

/// A short table has about so many rows.
const FEW: usize = 12;
const PARETO: &str = "A size is on the Pareto front if no other is as good in time, worker-hours, any energy and \
    finishing, and better in one of them. Blue points are on it.";

pub(crate) struct Comparison<'a> {
    pub study: &'a Study,
    pub sizing: &'a Sizing,
    pub answer: &'a Sizes,
}

impl Comparison<'_> {
    /// `settings` are what the user gave, and then what was assumed.
    pub fn document(&self, shows_all: bool, settings: Vec<(String, String)>) -> Document {
        let sizes = &self.answer.sizes;
        let [fewest, most] =
            [&sizes[0], &sizes[sizes.len() - 1]].map(|it| count(it.workers.into()));
        let workers = if sizes.len() == 1 { most } else { format!("{fewest} to {most}") };
        let (tasks, draws) = (count(self.study.source.size().0.into()), self.study.draws());
        let draws =
            if draws == 1 { "1 draw".to_owned() } else { format!("{} draws", count(draws.into())) };
        let mut page = Document::new(format!("{tasks} tasks on {workers} workers, {draws}"));
        page.push(Block::Settings(String::new(), settings));
        page.blocks.extend(self.sentences().into_iter().map(Block::Answer));
        page.panels(self.charts());
        page.hint(PARETO);
        page.heading("The best technique on each number of workers");
        let SizingAdvice { deadline, by_utility, .. } = &self.answer.advice;
        let picked = [deadline.map(|it| it.workers), *by_utility];
        let is_shown = |&(at, it): &(usize, &Size)| {
            let is_round = it.workers.is_power_of_two() || at == 0 || at + 1 == sizes.len();
            let is_narrow = sizes[sizes.len() - 1].workers < 16 * sizes[0].workers;
            let is_spaced = is_narrow && at.is_multiple_of(sizes.len().div_ceil(FEW));
            shows_all
                || sizes.len() <= 2 * FEW
                || is_round
                || is_spaced
                || picked.contains(&Some(it.workers))
        };
        let shown =
            Vec::from_iter(sizes.iter().enumerate().filter(is_shown).map(|it| it.1.clone()));
        page.push(Block::Table(self.table(&shown)));
        if shown.len() < sizes.len() {
            page.say(format!("--all shows {} more.", sizes.len() - shown.len()));
        }
        if sizes.iter().any(|it| it.standing.chance_finished < 1.0) {
            page.say("Some draws are unfinished. Times, costs and energies are means over those that finish.");
        }
        page
    }

    fn sentences(&self) -> Vec<String> {
        let (Self { sizing, answer: Sizes { sizes, advice, .. }, .. }, mut all) =
            (self, Vec::new());
        if let Some(deadline_s) = sizing.deadline_s {
            let aim = format!(
                "within {} in {} of the draws",
                round_time(deadline_s),
                chance(sizing.chance)
            );
            all.push(match advice.deadline {
                Some(it) => format!(
                    "The cheapest way to end {aim} is {} workers under {}: {} and {} worker-hours.",
                    count(it.workers.into()),
                    it.technique,
                    time(it.t_par),
                    figure(it.worker_hours)
                ),
                None => format!("None of these numbers of workers ends {aim}."),
            });
        }
        all.extend(
            advice
                .by_utility
                .map(|it| format!("The utility is highest on {} workers.", count(it.into()))),
        );
        let finishing = sizes.iter().filter(|it| it.standing.chance_finished > 0.0);
        let Some(fastest) = finishing.min_by(|a, b| a.standing.t_par.total_cmp(&b.standing.t_par))
        else {
            return [
                all,
                vec!["No technique finishes: in every run, some task never ends.".to_owned()],
            ]
            .concat();
        };
        if sizes.len() == 1 {
            return all;
        }
        all.push(format!(
            "The fastest is {} workers: {}, at an efficiency of {}.",
            count(fastest.workers.into()),
            time(fastest.standing.t_par),
            percent(fastest.efficiency)
        ));
        let holds = |name: String, it: &Compromise| {
            format!("{name} is at most {} slower than each size's best.", percent(it.worst_loss))
        };
        let spelt = |it: &Compromise| it.omp_schedule.clone().unwrap_or_default();
        all.extend(
            advice
                .best
                .iter()
                .map(|it| holds(format!("Over the whole range, {}", it.technique), it)),
        );
        for (compiler, it) in [("GCC", &advice.libgomp), ("LLVM", &advice.libomp)] {
            all.extend(
                it.iter()
                    .map(|it| holds(format!("With {compiler}, OMP_SCHEDULE={}", spelt(it)), it)),
            );
        }
        all
    }

    fn table(&self, sizes: &[Size]) -> Table {
        let (recipe, robust) = (&self.study.source.recipe, format!("τ<{}", self.answer.tolerance));
        let columns: [(&str, Cells<Size>); 12] = [
            ("workers", &|it| Some(count(it.workers.into()))),
            ("<technique", &|it| Some(it.standing.technique.to_string())),
            ("finish", &|it| {
                recipe.hazards.can_fail().then(|| chance(it.standing.chance_finished))
            }),
            ("T_par", &|it| Some(or_unfinished(it.standing.t_par, time))),
            ("efficiency", &|it| {
                Some(or_unfinished(it.standing.t_par, |_| percent(it.efficiency)))
            }),
            ("worker-hours", &|it| Some(or_unfinished(it.worker_hours, figure))),
            ("cost", &|it| recipe.price.and(it.standing.cost).map(|it| or_unfinished(it, figure))),
            ("energy", &|it| it.standing.energy_j.map(|it| or_unfinished(it, energy))),
            (&robust, &|it| Some(chance(it.standing.chance_robust))),
            ("in time", &|it| it.chance_in_time.map(chance)),
            ("utility", &|it| it.utility.map(figure)),
            ("<Pareto", &|it| Some(if it.pareto { "yes" } else { "" }.to_owned())),
        ];
        Table::by_columns(sizes, &columns)
    }

    fn charts(&self) -> Vec<Chart> {
        type Measure = (&'static str, fn(&Size) -> f64);
        let workers: Measure = ("workers", |it| it.workers.into());
        let t_par: Measure = ("T_par in seconds", |it| it.standing.t_par);
        let mut pairs = vec![
            ("Time against workers", workers, t_par),
            ("Cost against time", t_par, ("worker-hours", |it| it.worker_hours)),
        ];
        if self.study.source.recipe.power.is_some() {
            pairs.push((
                "Energy against time",
                t_par,
                ("joules", |it| it.standing.energy_j.unwrap_or(0.0)),
            ));
        }
        let finishing = || self.answer.sizes.iter().filter(|it| it.standing.chance_finished > 0.0);
        let chart = |(title, x, y): (&str, Measure, Measure)| {
            let axis = |(name, of): Measure| (name, Axis::around(finishing().map(of), true));
            let (mut plot, point) = (Plot::new(title, axis(x), axis(y)), |it| (x.1(it), y.1(it)));
            plot.path("curve", finishing().map(point));
            plot.dots("point hue1", finishing().filter(|it| !it.pareto).map(point));
            plot.dots("point hue0", finishing().filter(|it| it.pareto).map(point));
            plot.chart
        };
        pairs.into_iter().map(chart).collect()
    }
}
