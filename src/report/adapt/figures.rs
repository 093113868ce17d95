//! The charts of a time-stepping application.

use std::ops::Range;

use crate::adapt::{Experiment, Standing, Standings, Step};
use crate::report::chart::{Axis, Chart, LEFT, RIGHT};
use crate::report::words::{count, round_time};
use crate::technique::Technique;

/// The style sheet has this many colours, and a grey for the rest.
const HUES: usize = 11;
const MOST_BINS: u64 = 200;

/// Consecutive steps of one contender.
#[derive(Clone)]
struct Bin {
    /// Their time, as a mean over the seeds.
    seconds: f64,
    /// How many loops ran with each technique.
    picks: Vec<u64>,
}

/// Every contender's steps, in memory that does not grow with their number.
pub(crate) struct Series<'a> {
    experiment: &'a Experiment,
    steps_per_bin: u64,
    bins: Vec<Vec<Bin>>,
}

impl<'a> Series<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        let steps_per_bin = experiment.steps.div_ceil(MOST_BINS);
        let bin = Bin { seconds: 0.0, picks: vec![0; experiment.techniques.len()] };
        let bins = vec![bin; experiment.steps.div_ceil(steps_per_bin) as usize];
        Self { experiment, steps_per_bin, bins: vec![bins; experiment.contenders()] }
    }

    pub fn add(&mut self, step: &Step) {
        let bin = &mut self.bins[step.contender][(step.index / self.steps_per_bin) as usize];
        bin.seconds += step.seconds() * step.seeds.len() as f64 / f64::from(self.experiment.seeds);
        step.loops.iter().for_each(|it| bin.picks[it.technique] += step.seeds.len() as u64);
    }

    /// The time per step, the regret and the picks.
    pub(super) fn charts(&self, standings: &Standings) -> Vec<Chart> {
        let seconds = |it: &Standing| self.bins[it.contender].iter().map(|bin| bin.seconds);
        let title = match self.steps_per_bin {
            1 => "Time per step, as a mean over the seeds".to_owned(),
            steps => format!("Time per step, as a mean over the seeds and {} steps", count(steps)),
        };
        let per_step = self.plot(&title, 1.5, standings, |it| {
            let level = |(bin, seconds): (usize, f64)| {
                [bin, bin + 1].map(|at| (at, seconds / (self.edge(bin + 1) - self.edge(bin))))
            };
            seconds(it).enumerate().flat_map(level).collect()
        });
        let title = "Cumulative regret: the time lost to the oracle so far";
        let regret = self.plot(title, 4.0, standings, |it| {
            let mut points = vec![(0, 0.0)];
            for (bin, (own, least)) in seconds(it).zip(seconds(&standings.oracle)).enumerate() {
                points.push((bin + 1, points[bin].1 + (own - least)));
            }
            points
        });
        vec![per_step, regret, self.picks(standings)]
    }

    /// The step at which a bin starts.
    fn edge(&self, bin: usize) -> f64 {
        (bin as u64 * self.steps_per_bin).min(self.experiment.steps) as f64
    }

    /// A chart with an axis of steps at the bottom of `span`.
    fn chart(&self, title: String, span: (f64, f64)) -> (Chart, Axis) {
        let values = (0.0, self.experiment.steps as f64);
        let axis = Axis { values, positions: (LEFT, RIGHT), log: false };
        let name = |step: f64| if step.fract() == 0.0 { count(step as u64) } else { String::new() };
        let mut chart = Chart::new(title, span.1 + 28.0);
        chart.columns(&axis, span, name);
        chart.label("end", (LEFT - 24.0, span.1 + 17.0), "step");
        (chart, axis)
    }

    /// `points` gives a contender's bins and times. The axis ends at `most` × the highest value of the
    /// best agent and fixed technique, so that one poor agent does not flatten the other curves.
    fn plot(
        &self,
        title: &str,
        most: f64,
        Standings { oracle, agents, fixed, best_fixed, .. }: &Standings,
        points: impl Fn(&Standing) -> Vec<(usize, f64)>,
    ) -> Chart {
        let mut curves = vec![
            ("curve oracle".to_owned(), oracle.name.clone(), points(oracle)),
            ("curve fixed".to_owned(), format!("{best_fixed}, the best fixed"), points(&fixed[0])),
        ];
        for (rank, agent) in agents.iter().take(HUES).enumerate() {
            let class = format!("curve hue{rank}{}", if rank == 0 { " lead" } else { "" });
            curves.push((class, agent.name.clone(), points(agent)));
        }
        let values = |of: Range<usize>| curves[of].iter().flat_map(|it| &it.2).map(|it| it.1);
        let ceiling = most * values(1..3).fold(0.0, f64::max);
        let low = values(0..curves.len()).fold(f64::MAX, f64::min);
        let high = values(0..curves.len()).fold(0.0, f64::max);
        let is_cut = ceiling > low && high > ceiling;
        let (high, cut) =
            if is_cut { (ceiling, "; higher values are cut off") } else { (high, "") };
        let (top, bottom) = (10.0, 250.0);
        let times = Axis { positions: (bottom, top), ..Axis::around([low, high], false) };
        let (mut chart, steps) = self.chart(format!("{title}{cut}"), (top, bottom));
        chart.rows(&times, times.ticks(6), round_time);
        // The worst agent is drawn first, so that the others cover it.
        for (class, _, points) in curves.iter().rev() {
            chart.path(class, points.iter().map(|it| (steps.at(self.edge(it.0)), times.at(it.1))));
        }
        chart.legend(curves.into_iter().map(|(class, name, _)| (class, name)));
        chart
    }

    /// A band for the oracle and each agent, in which the techniques' shares are stacked.
    fn picks(&self, Standings { oracle, agents, .. }: &Standings) -> Chart {
        let shown = Vec::from_iter([oracle].into_iter().chain(agents.iter().take(HUES)));
        // The picks of the oracle and the best agent matter most, so they get colours first.
        let weight = |technique: &Technique| -> f64 {
            let shares = shown.iter().map(|it| it.picks.get(technique).unwrap_or(&0.0));
            shares.enumerate().map(|(rank, share)| share * if rank < 2 { 10.0 } else { 1.0 }).sum()
        };
        let all = self.experiment.techniques.iter().enumerate();
        let mut picked = Vec::from_iter(all.filter(|it| weight(it.1) > 0.0));
        picked.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
        let others = (picked.len() > HUES).then(|| ("swatch".to_owned(), "others".to_owned()));
        picked.truncate(HUES);

        let (pitch, height) = (58.0, 38.0);
        let title = "Picks over time, as shares of the seeds and steps".to_owned();
        let (mut chart, steps) = self.chart(title, [pitch * shown.len() as f64; 2].into());
        for (row, standing) in shown.iter().enumerate() {
            let top = 18.0 + pitch * row as f64;
            chart.label("", (LEFT, top - 4.0), &standing.name);
            chart.rectangle("band", (LEFT, RIGHT), (top, top + height));
            for hue in 0..picked.len() {
                let y = |bin: &Bin, hues: usize| {
                    let above: u64 = picked[..hues].iter().map(|it| bin.picks[it.0]).sum();
                    (top + height * above as f64 / bin.picks.iter().sum::<u64>() as f64).round()
                };
                let bins = self.bins[standing.contender].iter().enumerate();
                let spans =
                    Vec::from_iter(bins.map(|(at, bin)| (at, (y(bin, hue), y(bin, hue + 1)))));
                // Neighbours with the same span share a rectangle.
                for run in spans.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1.0 < run[0].1.1) {
                    let sides = [0, run.len()].map(|at| steps.at(self.edge(run[0].0 + at)));
                    chart.rectangle(&format!("band hue{hue}"), sides.into(), run[0].1);
                }
            }
        }
        let named =
            (0..).zip(picked).map(|(hue, it)| (format!("swatch hue{hue}"), it.1.to_string()));
        chart.legend(named.chain(others));
        chart
    }
}
