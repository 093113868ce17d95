//! The best technique at each number of workers, what that costs, and which number to ask for.

use std::collections::BTreeSet;

use serde::Serialize;

use super::draws::Study;
use super::means::Known;
use super::priced::Priced;
use super::ranking::Ranking;
use super::search::{RUNTIMES, named};
use super::sizing::{Sizing, Weights};
use super::standing::{Standing, worker_hours};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::technique::openmp::Runtime;
use crate::technique::{Technique, or_portfolio};

/// The answer to a [`Sizing`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Sizes {
    /// The tolerance that was used.
    pub tolerance: f64,
    /// From the fewest workers to the most.
    pub sizes: Vec<Size>,
    /// What to use.
    pub advice: SizingAdvice,
}

/// The best technique on one number of workers. Means are over the draws that finish.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Size {
    /// The number of workers.
    pub workers: u32,
    /// The technique's ranking there.
    #[serde(flatten)]
    pub standing: Standing,
    /// T_ideal / T_par.
    pub efficiency: f64,
    /// The workers times T_par, in hours.
    pub worker_hours: f64,
    /// Whether no other size is as good in time, worker-hours, energy and finishing, and better in one.
    pub pareto: bool,
    /// The share of draws that meet the deadline, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance_in_time: Option<f64>,
    /// The chance of finishing, times the weighted geometric mean of the least time, cost and energy
    /// of any size over this one's. It is at most 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utility: Option<f64>,
}

/// One schedule for all the sizes, and the sizes that the deadline and the weights pick.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SizingAdvice {
    /// The best of all techniques that were compared, unless each has a size at which it never finishes.
    pub best: Option<Compromise>,
    /// The best single value of `OMP_SCHEDULE` for GCC's runtime. There is none under failures or reissuing.
    pub libgomp: Option<Compromise>,
    /// The same for LLVM's runtime.
    pub libomp: Option<Compromise>,
    /// What meets the deadline in the fewest worker-hours, if anything does.
    pub deadline: Option<Cheapest>,
    /// The number of workers with the highest utility.
    pub by_utility: Option<u32>,
}

/// The technique whose worst loss over the sizes is least.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Compromise {
    /// The technique.
    pub technique: Technique,
    /// Its value of `OMP_SCHEDULE`, if it is advice for a runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omp_schedule: Option<String>,
    /// The most by which it is slower than a size's best technique, as a share of that one's time.
    /// Each time is first divided by its chance of finishing.
    pub worst_loss: f64,
}

/// A number of workers and a technique that meet a deadline.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Cheapest {
    /// The number of workers.
    pub workers: u32,
    /// The technique.
    pub technique: Technique,
    /// The share of draws that meet the deadline.
    pub chance: f64,
    /// The mean T_par, in seconds.
    pub t_par: f64,
    /// The workers times that, in hours.
    pub worker_hours: f64,
}

impl Size {
    fn new(workers: u32, standing: Standing, has_deadline: bool) -> Self {
        Self {
            workers,
            efficiency: standing.t_ideal / standing.t_par,
            worker_hours: worker_hours(workers, standing.t_par),
            pareto: false,
            chance_in_time: has_deadline.then_some(standing.chance_in_time),
            utility: None,
            standing,
        }
    }

    /// Less is better in each.
    fn aims(&self) -> [f64; 4] {
        let Standing { t_par, energy_j, chance_finished, .. } = self.standing;
        [t_par, self.worker_hours, energy_j.unwrap_or(0.0), -chance_finished]
    }
}

/// Marks the Pareto front, and works out the utilities.
fn compare(sizes: &mut [Size], weights: Option<Weights>) {
    let all = Vec::from_iter(sizes.iter().map(Size::aims));
    let least = [0, 1, 2].map(|aim| all.iter().map(|it| it[aim]).fold(f64::INFINITY, f64::min));
    for (size, own) in sizes.iter_mut().zip(&all) {
        let beats = |other: &[f64; 4]| other != own && other.iter().zip(own).all(|(a, b)| a <= b);
        let finishes = size.standing.chance_finished;
        size.pareto = finishes > 0.0 && !all.iter().any(beats);
        let factor = |aim: usize, weight| match own[aim] > least[aim] {
            true => libm::pow(least[aim] / own[aim], weight),
            false => 1.0,
        };
        size.utility =
            weights.map(|it| finishes * (0..3).map(|aim| factor(aim, it.0[aim])).product::<f64>());
    }
}

/// For the techniques that are still in the running, the worst loss so far.
struct Contest(Vec<Compromise>);

impl Contest {
    fn new(techniques: impl Iterator<Item = Technique>) -> Self {
        Self(
            techniques
                .map(|technique| Compromise { technique, omp_schedule: None, worst_loss: 0.0 })
                .collect(),
        )
    }

    fn add(&mut self, best_s: f64, time_s: impl Fn(Technique) -> f64) {
        for it in self.0.iter_mut().filter(|_| best_s.is_finite()) {
            it.worst_loss = it.worst_loss.max(time_s(it.technique) / best_s - 1.0);
        }
    }

    fn winner(self) -> Option<Compromise> {
        let sound = self.0.into_iter().filter(|it| it.worst_loss.is_finite());
        sound.min_by(|a, b| a.worst_loss.total_cmp(&b.worst_loss))
    }
}

impl Study {
    /// Ranks the techniques on each number of workers. With [`search`](Self::search), it adds `dynamic`
    /// with each power of two as its size, since a schedule's size stays when the workers change.
    pub fn size(
        &self,
        engine: &mut Engine,
        sizing: &Sizing,
        observer: &dyn Observer,
    ) -> Result<Sizes> {
        let fault = |key, what| Err(Error::input(what).of_setting(key));
        if !(sizing.chance > 0.0 && sizing.chance <= 1.0) {
            return fault("chance", "give a share of the draws that is above 0 and at most 1");
        } else if sizing.weights.is_some_and(|it| it.0[2] > 0.0)
            && self.source.recipe.power.is_none()
        {
            return fault(
                "weights",
                "the energy has a weight, but the workers have no power; give `power`",
            );
        }
        let counts = BTreeSet::from_iter(sizing.workers.iter().copied());
        let at = |&count| self.source.with_workers(count);
        let mut sources = counts.iter().map(at).collect::<Result<Vec<_>>>()?;
        sources.extend(counts.is_empty().then(|| self.source.clone()));
        let (tasks, most) = sources[sources.len() - 1].size();
        let powers =
            (1..31).map(|it| 1 << it).take_while(|&size| self.search && size <= tasks / most);
        let mut techniques = or_portfolio(self.techniques.clone());
        techniques.extend(powers.map(|size: u32| named(&format!("SS,{size}"))));
        let techniques = or_portfolio(techniques);

        let has_runtimes = !self.source.recipe.hazards.matter();
        let mut contests = RUNTIMES.map(|runtime: Runtime| {
            let is_one_value = |&it: &Technique| {
                let spelt =
                    sources.iter().map(|own| runtime.schedule(it, own.size().0, own.size().1));
                has_runtimes && runtime.runs(it) && BTreeSet::from_iter(spelt).len() == 1
            };
            Contest::new(techniques.iter().copied().filter(is_one_value))
        });
        let mut overall = Contest::new(techniques.iter().copied());
        let (mut sizes, mut in_time, mut tolerance) = (Vec::new(), Vec::new(), 0.0);
        observer.begin("simulating", sources.len() as u64);
        for source in sources {
            let (workers, mut study) = (source.size().1, self.of(source));
            study.techniques.clone_from(&techniques);
            let ranking =
                study.rank_with_deadline(engine, &(), sizing.deadline_s.unwrap_or(f64::MAX))?;
            study.compete(engine, &ranking, &mut overall, &mut contests)?;
            let met = ranking.results.iter().filter(|it| it.chance_in_time >= sizing.chance);
            let cheapest = met.min_by(|a, b| a.t_par.total_cmp(&b.t_par));
            in_time.extend(cheapest.map(
                |&Standing { technique, t_par, chance_in_time: chance, .. }| Cheapest {
                    workers,
                    technique,
                    chance,
                    t_par,
                    worker_hours: worker_hours(workers, t_par),
                },
            ));
            tolerance = ranking.tolerance;
            sizes.push(Size::new(workers, ranking.results[0].clone(), sizing.deadline_s.is_some()));
            observer.step(1)?;
        }
        compare(&mut sizes, sizing.weights);
        let mut winners = RUNTIMES.into_iter().zip(contests).map(|(runtime, contest)| {
            let it = contest.winner()?;
            Some(Compromise { omp_schedule: runtime.schedule(it.technique, tasks, most), ..it })
        });
        let cheapest = in_time.into_iter().min_by(|a, b| a.worker_hours.total_cmp(&b.worker_hours));
        let useful =
            sizes.iter().filter_map(|it| Some((it.workers, it.utility.filter(|&it| it > 0.0)?)));
        let advice = SizingAdvice {
            best: overall.winner(),
            libgomp: winners.next().flatten(),
            libomp: winners.next().flatten(),
            deadline: sizing.deadline_s.and(cheapest),
            by_utility: useful.min_by(|a, b| b.1.total_cmp(&a.1)).map(|it| it.0),
        };
        Ok(Sizes { tolerance, sizes, advice })
    }

    /// Adds this study's size to the contests. Those of the runtimes are at each runtime's own costs.
    fn compete(
        &self,
        engine: &mut Engine,
        ranking: &Ranking,
        overall: &mut Contest,
        of_runtimes: &mut [Contest; 2],
    ) -> Result<()> {
        let time_s = |it: &Standing| it.t_par / it.chance_finished;
        let best_s = ranking.results.iter().map(time_s).fold(f64::INFINITY, f64::min);
        let standing = |technique| ranking.results.iter().find(|it| it.technique == technique);
        overall.add(best_s, |technique| standing(technique).map_or(f64::INFINITY, time_s));
        let first = self.draw(0)?;
        let mut known: Known = ranking.means(&first);
        for (runtime, contest) in RUNTIMES.into_iter().zip(of_runtimes) {
            let priced = |technique| Priced::under(runtime, technique, &first);
            self.measure(engine, contest.0.iter().map(|it| priced(it.technique)), &mut known)?;
            contest.add(best_s, |technique| known[&priced(technique)].t_par);
        }
        Ok(())
    }
}
