//! The `OMP_SCHEDULE` to use, what it saves over the present one, and what reordering would gain.

use serde::Serialize;

use super::draws::Study;
use super::near_ties::NearTies;
use super::overheads::{self, OverheadRange};
use super::ranking::Ranking;
use super::search::{RUNTIMES, Sample, best, candidates, named};
use crate::engine::Engine;
use crate::error::{Result, refuse};
use crate::technique::Technique;
use crate::technique::openmp::{Runtime, lb4omp_caveat, lb4omp_weights};

/// A change that saves less than this is not worth making.
pub(crate) const WORTHWHILE: f64 = 0.01;

/// What to set `OMP_SCHEDULE` to, for a loop that is marked `schedule(runtime)`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// Whether chunk sizes were searched, or only the ranked techniques were considered.
    pub searched: bool,
    /// The best of all techniques, whether or not a runtime has it.
    pub best: Means,
    /// That technique as the research runtime LB4OMP spells it, if it has it.
    pub lb4omp: Option<String>,
    /// What else LB4OMP needs for it, or how its rule differs.
    pub lb4omp_caveat: Option<&'static str>,
    /// The value of `KMP_WEIGHTS` for the first draw, if the technique reads it.
    pub lb4omp_weights: Option<String>,
    /// The schedule for GCC's runtime. Without a search, no ranked technique may be one of its own.
    pub libgomp: Option<Schedule>,
    /// The same for LLVM's runtime.
    pub libomp: Option<Schedule>,
    /// Present after a search, if the costs are measured and not yet in that order.
    pub longest_first: Option<LongestFirst>,
}

/// A technique, with its means over all draws.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Means {
    /// The technique.
    pub technique: Technique,
    /// The mean T_par, in seconds.
    pub t_par: f64,
    /// The mean τ.
    pub tau: f64,
}

/// The advice for one runtime.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Schedule {
    /// The value of `OMP_SCHEDULE`.
    pub omp_schedule: String,
    /// How the loop does under it.
    #[serde(flatten)]
    pub means: Means,
    /// The share of its time that the best of all techniques would save.
    pub gain_from_best: f64,
    /// Present after a search, unless the loop is very large.
    pub overhead_range: Option<OverheadRange>,
}

/// What running the longest tasks first would gain.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LongestFirst {
    /// The best schedule for that order that both runtimes have, as libgomp spells it.
    pub omp_schedule: String,
    /// How the reordered loop does under it.
    #[serde(flatten)]
    pub means: Means,
    /// The share of time saved against the better runtime's schedule in the given order.
    pub gain: f64,
}

/// The schedule that a loop has now, beside the advice.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Current {
    /// The value of `OMP_SCHEDULE`, without blanks.
    pub schedule: String,
    /// Under GCC's runtime.
    pub libgomp: Change,
    /// Under LLVM's runtime.
    pub libomp: Change,
}

/// What following the advice would save under one runtime.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// How the loop does now.
    #[serde(flatten)]
    pub means: Means,
    /// The advised schedule, or `None` if it would save less than 1%.
    pub change_to: Option<String>,
    /// The share of the time that the advised schedule would save.
    pub saving: f64,
}

fn means(ranking: &Ranking) -> Vec<Means> {
    let results = ranking.results.iter();
    results.map(|it| Means { technique: it.technique, t_par: it.t_par, tau: it.tau }).collect()
}

impl Study {
    /// Advises a schedule for each OpenMP runtime. `ranking` is this study's own.
    pub fn advise(&self, engine: &mut Engine, ranking: &Ranking) -> Result<Advice> {
        let (first, (tasks, workers)) = (self.draw(0)?, self.source.size());
        let sample = self.search.then(|| Sample::new(self)).transpose()?;
        let taus = sample.as_ref().map(|it| it.search(engine)).transpose()?.unwrap_or_default();
        let (mut known, mut near_ties) = (means(ranking), NearTies::new(&first)?);
        if self.search {
            let mut winners = Vec::new();
            for runtime in RUNTIMES {
                winners.extend(best(&taus, |it| runtime.runs(it)).map(|it| it.0));
                winners.extend(near_ties.choose(engine, &taus, &taus, runtime)?);
            }
            known.extend(self.measure(engine, winners)?);
            known.sort_by(|a, b| a.tau.total_cmp(&b.tau).then(a.technique.cmp(&b.technique)));
        }
        let Some(&best) = known.first() else { refuse!("the ranking has no techniques") };
        let known_taus = known.iter().map(|it| (it.technique, it.tau)).collect();
        let mut schedule = |runtime: Runtime| -> Result<_> {
            Ok(near_ties.choose(engine, &known_taus, &taus, runtime)?.and_then(|advised| {
                let means = *known.iter().find(|it| it.technique == advised)?;
                let omp_schedule = runtime.schedule(advised, tasks, workers)?;
                let gain_from_best = 1.0 - best.tau / means.tau;
                Some(Schedule { omp_schedule, means, gain_from_best, overhead_range: None })
            }))
        };
        let lb4omp = Runtime::Lb4omp.schedule(best.technique, tasks, workers);
        let mut advice = Advice {
            searched: self.search,
            best,
            lb4omp_caveat: lb4omp.as_ref().and(lb4omp_caveat(best.technique)),
            lb4omp_weights: lb4omp.as_ref().and(lb4omp_weights(best.technique, &first)),
            lb4omp,
            libgomp: schedule(Runtime::Libgomp)?,
            libomp: schedule(Runtime::Libomp)?,
            longest_first: None,
        };
        if let (Some(sample), Some(gomp), Some(omp)) =
            (sample, &mut advice.libgomp, &mut advice.libomp)
        {
            let advised = [gomp.means.technique, omp.means.technique];
            [gomp.overhead_range, omp.overhead_range] = overheads::ranges(engine, sample, advised)?;
            advice.longest_first = self.reordered(engine, gomp.means.tau.min(omp.means.tau))?;
        }
        Ok(advice)
    }

    /// Compares the advice with the value that `OMP_SCHEDULE` has now, such as `dynamic,4`.
    pub fn compare(&self, engine: &mut Engine, advice: &Advice, current: &str) -> Result<Current> {
        let [gomp, omp] = Technique::in_runtimes(current)?;
        let measured = self.measure(engine, vec![gomp, omp])?;
        let change = |own: Technique, advised: Option<&Schedule>| {
            let means = *measured.iter().find(|it| it.technique == own).expect("it was measured");
            let saving = advised.map_or(0.0, |it| (1.0 - it.means.tau / means.tau).max(0.0));
            let worthwhile = advised.filter(|_| saving >= WORTHWHILE);
            Change { means, change_to: worthwhile.map(|it| it.omp_schedule.clone()), saving }
        };
        Ok(Current {
            schedule: current.replace(char::is_whitespace, ""),
            libgomp: change(gomp, advice.libgomp.as_ref()),
            libomp: change(omp, advice.libomp.as_ref()),
        })
    }

    /// The techniques' means over all draws, the best first.
    fn measure(&self, engine: &mut Engine, techniques: Vec<Technique>) -> Result<Vec<Means>> {
        let mut others = self.clone();
        (others.techniques, others.with_sizes) = (techniques, false);
        Ok(means(&others.rank_at(engine, None, &())?))
    }

    fn reordered(&self, engine: &mut Engine, tau_as_given: f64) -> Result<Option<LongestFirst>> {
        let Some(sorted) = self.longest_first() else { return Ok(None) };
        let (tasks, workers) = self.source.size();
        let mut common = candidates(tasks, workers);
        common.retain(|&it| RUNTIMES.iter().all(|runtime| runtime.runs(it)));
        let taus = Sample::new(&sorted)?.taus(engine, &common)?;
        let winner = best(&taus, |_| true).map_or(named("SS"), |it| it.0);
        let means = sorted.measure(engine, vec![winner])?[0];
        let spelt = Runtime::Libgomp.schedule(winner, tasks, workers);
        let gain = 1.0 - means.tau / tau_as_given;
        Ok(spelt.map(|omp_schedule| LongestFirst { omp_schedule, means, gain }))
    }
}
