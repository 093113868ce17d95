//! The `OMP_SCHEDULE` to use, what it saves over the present one, and what reordering would gain.

use std::collections::BTreeMap;

use serde::Serialize;

use super::draws::Study;
use super::means::{Known, Means};
use super::near_ties::NearTies;
use super::overheads::{self, OverheadRange};
use super::priced::Priced;
use super::ranking::Ranking;
use super::search::{RUNTIMES, Sample, Taus, best, candidates, named};
use crate::engine::Engine;
use crate::error::{Result, refuse};
use crate::scenario::Scenario;
use crate::technique::openmp::Runtime;
use crate::technique::{Technique, lb4omp_setup};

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
    /// The value of `OMP_SCHEDULE` for the research runtime LB4OMP.
    pub lb4omp: Option<String>,
    /// How the loop does under the rule that LB4OMP then really runs.
    pub lb4omp_means: Option<Means>,
    /// The other environment variables that it needs. Those with no value depend on the machine.
    pub lb4omp_variables: BTreeMap<&'static str, Option<String>>,
    /// What must be done first, or why there is no schedule for LB4OMP.
    pub lb4omp_caveat: Option<&'static str>,
    /// The value of `KMP_WEIGHTS` among those, which is for the first draw.
    pub lb4omp_weights: Option<String>,
    /// The schedule for GCC's runtime. Without a search, no ranked technique may be one of its own.
    pub libgomp: Option<Schedule>,
    /// The same for LLVM's runtime.
    pub libomp: Option<Schedule>,
    /// Present after a search, if the costs are measured and not yet in that order.
    pub longest_first: Option<LongestFirst>,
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

/// What a runtime may be advised to run, and the τ of all that its search has tried.
struct Contest {
    runtime: Runtime,
    contenders: Vec<Priced>,
    searched: Taus,
}

impl Advice {
    fn without_runtimes(best: Means) -> Self {
        Self {
            searched: false,
            best,
            lb4omp: None,
            lb4omp_means: None,
            lb4omp_variables: BTreeMap::new(),
            lb4omp_caveat: None,
            lb4omp_weights: None,
            libgomp: None,
            libomp: None,
            longest_first: None,
        }
    }
}

impl Study {
    /// Advises a schedule for each OpenMP runtime. `ranking` is this study's own. No runtime outlives a
    /// thread or reissues chunks, so under those the advice has only the best technique.
    pub fn advise(&self, engine: &mut Engine, ranking: &Ranking) -> Result<Advice> {
        let (first, (tasks, workers)) = (self.draw(0)?, self.source.size());
        let mut known = ranking.means(&first);
        if let Some(best) = ranking.results.first().filter(|_| first.tracks_chunks()) {
            return Ok(Advice::without_runtimes(
                known[&Priced::as_described(best.technique, &first)],
            ));
        }
        let mut sample = self.search.then(|| Sample::new(self)).transpose()?;
        let mut near_ties = NearTies::new(&first)?;
        let contests = contests(engine, ranking, &first, sample.as_mut(), &mut near_ties)?;
        self.measure(engine, contests.iter().flat_map(|it| it.contenders.clone()), &mut known)?;

        let mut advised = [None; 3];
        for (advised, Contest { runtime, contenders, searched }) in advised.iter_mut().zip(contests)
        {
            let taus = contenders.iter().map(|it| (it.technique, known[it].tau)).collect();
            let chosen = near_ties.choose(engine, &taus, &searched, runtime)?;
            *advised = chosen.map(|it| known[&Priced::under(runtime, it, &first)]);
        }
        // Without a search, only the ranked techniques count, and not what LB4OMP makes of them.
        let counts = |it: &&Means| {
            self.search || ranking.results.iter().any(|own| own.technique == it.technique)
        };
        let Some(&best) = known.values().filter(counts).min_by(|a, b| a.tau.total_cmp(&b.tau))
        else {
            refuse!("the ranking has no techniques");
        };
        let mut schedule = |runtime: Runtime, means: Option<Means>| -> Result<_> {
            let Some(means) = means else { return Ok(None) };
            let range =
                sample.as_mut().map(|it| overheads::range(engine, it, runtime, means.technique));
            let (overhead_range, gain_from_best) =
                (range.transpose()?.flatten(), 1.0 - best.tau / means.tau);
            let spelt = runtime.schedule(means.technique, tasks, workers);
            Ok(spelt.map(|omp_schedule| Schedule {
                omp_schedule,
                means,
                gain_from_best,
                overhead_range,
            }))
        };
        let [gomp, omp, lb4omp_means] = advised;
        let (libgomp, libomp) =
            (schedule(Runtime::Libgomp, gomp)?, schedule(Runtime::Libomp, omp)?);
        drop(sample);

        let theirs = lb4omp_means.map(|it| it.technique);
        let variables = theirs.map(|it| lb4omp_setup::variables(it, &first)).unwrap_or_default();
        let unsound = Runtime::Lb4omp.runs(best.technique).then_some(lb4omp_setup::UNSOUND);
        Ok(Advice {
            searched: self.search,
            best,
            lb4omp: theirs.and_then(|it| Runtime::Lb4omp.schedule(it, tasks, workers)),
            lb4omp_means,
            lb4omp_caveat: theirs.map_or(unsound, lb4omp_setup::caveat),
            lb4omp_weights: variables.get("KMP_WEIGHTS").cloned().flatten(),
            lb4omp_variables: variables,
            libgomp,
            libomp,
            longest_first: match gomp.zip(omp).filter(|_| self.search) {
                Some((gomp, omp)) => self.reordered(engine, gomp.tau.min(omp.tau))?,
                None => None,
            },
        })
    }

    /// Compares the advice with the value that `OMP_SCHEDULE` has now, such as `dynamic,4`.
    pub fn compare(&self, engine: &mut Engine, advice: &Advice, current: &str) -> Result<Current> {
        if self.source.recipe.hazards.matter() {
            refuse!(
                "no OpenMP runtime outlives a thread or reissues chunks; drop `current`, or the failures and the recovery"
            );
        }
        let (own, first) =
            (self.source.description.catalog()?.in_runtimes(current)?, self.draw(0)?);
        let [gomp, omp] = [0, 1].map(|at| Priced::under(RUNTIMES[at], own[at], &first));
        let mut known = Known::new();
        self.measure(engine, [gomp, omp], &mut known)?;
        let change = |means: Means, advised: Option<&Schedule>| {
            let saving = advised.map_or(0.0, |it| (1.0 - it.means.tau / means.tau).max(0.0));
            let worthwhile = advised.filter(|_| saving >= WORTHWHILE);
            Change { means, change_to: worthwhile.map(|it| it.omp_schedule.clone()), saving }
        };
        Ok(Current {
            schedule: current.replace(char::is_whitespace, ""),
            libgomp: change(known[&gomp], advice.libgomp.as_ref()),
            libomp: change(known[&omp], advice.libomp.as_ref()),
        })
    }

    fn reordered(&self, engine: &mut Engine, tau_as_given: f64) -> Result<Option<LongestFirst>> {
        let Some(sorted) = self.longest_first() else { return Ok(None) };
        let ((tasks, workers), gomp) = (self.source.size(), Runtime::Libgomp);
        let (mut common, mut sample) = (candidates(tasks, workers), Sample::new(&sorted)?);
        common.retain(|&it| RUNTIMES.iter().all(|runtime| runtime.runs(it)));
        let first = sample.scenarios[0].clone();
        let taus = sample.taus(engine, (gomp, gomp.overhead_s(&first)), &common)?;
        let winner = Priced::under(gomp, best(&taus).map_or(named("SS"), |it| it.0), &first);
        let mut known = Known::new();
        sorted.measure(engine, [winner], &mut known)?;
        let (means, spelt) = (known[&winner], gomp.schedule(winner.technique, tasks, workers));
        let gain = 1.0 - means.tau / tau_as_given;
        Ok(spelt.map(|omp_schedule| LongestFirst { omp_schedule, means, gain }))
    }
}

/// For each runtime: the ranked techniques that it has, and the winners of the searches. With no
/// search, LB4OMP gets its own form of each ranked technique.
fn contests(
    engine: &mut Engine,
    ranking: &Ranking,
    first: &Scenario,
    mut sample: Option<&mut Sample>,
    near_ties: &mut NearTies,
) -> Result<Vec<Contest>> {
    let mut pool = Vec::from_iter(ranking.results.iter().map(|it| it.technique));
    let mut contests = Vec::new();
    for runtime in Runtime::ALL {
        let searched = sample.as_mut().map(|it| it.search(engine, runtime)).transpose()?;
        let searched = searched.unwrap_or_default();
        pool.extend(best(&searched).map(|it| it.0));
        pool.extend(near_ties.choose(engine, &searched, &searched, runtime)?);
        contests.push(Contest { runtime, contenders: Vec::new(), searched });
    }
    for Contest { runtime, contenders, .. } in &mut contests {
        let as_run = |&it: &Technique| match runtime {
            Runtime::Lb4omp => {
                lb4omp_setup::nearest(it, first).filter(|&theirs| sample.is_none() || theirs == it)
            }
            _ => runtime.runs(it).then_some(it),
        };
        contenders
            .extend(pool.iter().filter_map(as_run).map(|it| Priced::under(*runtime, it, first)));
    }
    Ok(contests)
}
