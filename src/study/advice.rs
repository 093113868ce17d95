//! The `OMP_SCHEDULE` to use, how far that advice holds, and what reordering the loop would gain.

use serde::Serialize;

use super::draws::Draws;
use super::near_ties::NearTies;
use super::ranking::{Question, Ranking, rank};
use super::search::{Panel, Taus, best, candidates, named};
use crate::engine::Engine;
use crate::error::Result;
use crate::scenario::{Scenario, limits, units};
use crate::technique::Kind;
use crate::technique::Technique;
use crate::technique::openmp::{Runtime, lb4omp_caveat, lb4omp_weights};

const RUNTIMES: [Runtime; 2] = [Runtime::Libgomp, Runtime::Libomp];
/// Advice holds while it takes at most this much longer than the runtime's best schedule.
pub(crate) const MARGIN: f64 = 0.05;
/// A change that saves less than this is not worth making.
pub(crate) const WORTHWHILE: f64 = 0.01;
/// The overheads are not scanned where the candidates take more chunks than this on one draw.
const MOST_SCANNED_CHUNKS: u64 = 1 << 23;

/// A technique, with its means over all draws.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Pick {
    pub technique: Technique,
    pub t_par: f64,
    pub tau: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Schedule {
    pub omp_schedule: String,
    #[serde(flatten)]
    pub pick: Pick,
    /// The share of its time that the best of all techniques would save.
    pub gain_from_best: f64,
    pub overhead_range: Option<OverheadRange>,
}

/// The overheads in seconds between which a schedule holds; `high` is `None` if it always does.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct OverheadRange {
    pub low: f64,
    pub high: Option<f64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct LongestFirst {
    /// The best schedule that both runtimes have, as libgomp spells it.
    pub omp_schedule: String,
    #[serde(flatten)]
    pub pick: Pick,
    /// The share of time saved against the better runtime's schedule in the given order.
    pub gain: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Advice {
    /// Whether chunk sizes were searched, or only the ranked techniques were considered.
    pub searched: bool,
    pub best: Pick,
    /// The best technique as LB4OMP spells it, and what to know about that.
    pub lb4omp: Option<String>,
    pub lb4omp_caveat: Option<&'static str>,
    /// The value of `KMP_WEIGHTS`, for the first draw.
    pub lb4omp_weights: Option<String>,
    pub libgomp: Option<Schedule>,
    pub libomp: Option<Schedule>,
    pub longest_first: Option<LongestFirst>,
}

/// What the schedule that is in use takes, beside the advice.
#[derive(Debug, Serialize)]
pub(crate) struct Current {
    pub schedule: String,
    pub libgomp: Change,
    pub libomp: Change,
}

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    #[serde(flatten)]
    pub pick: Pick,
    /// The advised schedule, or `None` if the present one is fine.
    pub change_to: Option<String>,
    /// The share of its time that the advised one would save.
    pub saving: f64,
}

impl Current {
    /// `techniques` are what libgomp and libomp make of the schedule.
    pub fn of(
        engine: &mut Engine,
        draws: &Draws,
        advice: &Advice,
        (schedule, techniques): (String, [Technique; 2]),
    ) -> Result<Self> {
        let picks = measure(engine, draws, techniques.into())?;
        let change = |technique: Technique, advised: &Option<Schedule>| {
            let pick = *picks.iter().find(|it| it.technique == technique).expect("it was measured");
            let saving = advised.as_ref().map_or(0.0, |it| (1.0 - it.pick.tau / pick.tau).max(0.0));
            let worthwhile = advised.as_ref().filter(|_| saving >= WORTHWHILE);
            Change { pick, change_to: worthwhile.map(|it| it.omp_schedule.clone()), saving }
        };
        let (libgomp, libomp) =
            (change(techniques[0], &advice.libgomp), change(techniques[1], &advice.libomp));
        Ok(Self { schedule, libgomp, libomp })
    }
}

fn picks(ranking: &Ranking) -> impl Iterator<Item = Pick> {
    ranking.results.iter().map(|it| Pick { technique: it.technique, t_par: it.t_par, tau: it.tau })
}

/// The techniques' means over all draws, the best first.
fn measure(engine: &mut Engine, draws: &Draws, techniques: Vec<Technique>) -> Result<Vec<Pick>> {
    let techniques = &crate::technique::or_portfolio(techniques);
    let question = Question { techniques, tolerance: 1.0, nominal: None, with_sizes: false };
    Ok(picks(&rank(engine, draws, &question, || {})?).collect())
}

pub(crate) fn advise(
    engine: &mut Engine,
    draws: &Draws,
    ranking: &Ranking,
    search: bool,
) -> Result<Advice> {
    let first = draws.scenario(0)?;
    let (tasks, workers) = (first.tasks(), first.workers());
    let mut known: Vec<Pick> = picks(ranking).collect();
    let panel = search.then(|| Panel::new(draws)).transpose()?;
    let taus = panel.as_ref().map(|it| it.search(engine)).transpose()?.unwrap_or_default();
    let mut near_ties = NearTies::new(&first)?;
    if search {
        let mut winners = Vec::new();
        for runtime in RUNTIMES {
            winners.extend(best(&taus, |it| runtime.runs(it)).map(|it| it.0));
            winners.extend(near_ties.choose(engine, &taus, &taus, runtime)?);
        }
        known.extend(measure(engine, draws, winners)?);
        known.sort_by(|a, b| a.tau.total_cmp(&b.tau).then(a.technique.cmp(&b.technique)));
    }
    let best = known[0];
    let known_taus = known.iter().map(|it| (it.technique, it.tau)).collect();
    let [gomp, omp] = RUNTIMES.map(|runtime| near_ties.choose(engine, &known_taus, &taus, runtime));
    let mut schedules = [(RUNTIMES[0], gomp?), (RUNTIMES[1], omp?)].map(|(runtime, advised)| {
        let advised = advised?;
        let pick = *known.iter().find(|it| it.technique == advised)?;
        let omp_schedule = runtime.schedule(advised, tasks, workers)?;
        Some(Schedule {
            omp_schedule,
            pick,
            gain_from_best: 1.0 - best.tau / pick.tau,
            overhead_range: None,
        })
    });
    let mut longest_first = None;
    if let (Some(panel), [Some(gomp), Some(omp)]) = (panel, &mut schedules) {
        if panel.chunks_per_draw <= MOST_SCANNED_CHUNKS {
            let ranges =
                overhead_ranges(engine, &panel, [gomp.pick.technique, omp.pick.technique])?;
            [gomp.overhead_range, omp.overhead_range] = ranges.map(Some);
        }
        drop(panel);
        longest_first = reordered(engine, draws, gomp.pick.tau.min(omp.pick.tau))?;
    }
    let lb4omp = Runtime::Lb4omp.schedule(best.technique, tasks, workers);
    let lb4omp_caveat = lb4omp.as_ref().and(lb4omp_caveat(best.technique));
    let [libgomp, libomp] = schedules;
    let lb4omp_weights = lb4omp.as_ref().and(lb4omp_weights(best.technique, &first));
    Ok(Advice {
        searched: search,
        best,
        lb4omp,
        lb4omp_caveat,
        lb4omp_weights,
        libgomp,
        libomp,
        longest_first,
    })
}

/// Only measured costs can be put in order.
fn reordered(
    engine: &mut Engine,
    draws: &Draws,
    tau_as_given: f64,
) -> Result<Option<LongestFirst>> {
    let Some(sorted) = draws.longest_first() else { return Ok(None) };
    let (tasks, workers) = (sorted.recipe.costs.tasks(), sorted.recipe.machine.workers());
    let mut common = candidates(tasks, workers);
    common.retain(|&it| RUNTIMES.iter().all(|runtime| runtime.runs(it)));
    let taus = Panel::new(&sorted)?.taus(engine, &common)?;
    let pick =
        measure(engine, &sorted, vec![best(&taus, |_| true).map_or(named("SS"), |it| it.0)])?[0];
    let spelt = Runtime::Libgomp.schedule(pick.technique, tasks, workers);
    Ok(spelt.map(|omp_schedule| LongestFirst {
        omp_schedule,
        pick,
        gain: 1.0 - pick.tau / tau_as_given,
    }))
}

/// Walks down and up from the given overhead, over 1, 3, 10, 30, … ns, until each schedule fails.
fn overhead_ranges(
    engine: &mut Engine,
    panel: &Panel,
    advised: [Technique; 2],
) -> Result<[OverheadRange; 2]> {
    let (first, t_bound) = (&panel.scenarios[0], panel.mean(Scenario::t_bound));
    let steps = (-9..12).flat_map(|power| [1.0, 3.0].map(|digit| units::shifted(digit, power)));
    // Below the first, all requests together cannot matter. Above the last, only their number does.
    let useful =
        1e-3 * t_bound / f64::from(first.tasks())..=(100.0 * t_bound).min(limits::TIME.most);
    let steps: Vec<f64> = [0.0].into_iter().chain(steps.filter(|it| useful.contains(it))).collect();
    let scan = Scan { panel, advised, tau_bound: panel.mean(|it| it.t_bound() / it.t_ideal()) };
    let lower =
        scan.walk(engine, steps.iter().rev().copied().filter(|&it| it < first.overhead_s))?;
    let higher = scan.walk(engine, steps.iter().copied().filter(|&it| it > first.overhead_s))?;
    Ok([0, 1].map(|at| OverheadRange { low: lower[at].unwrap_or(0.0), high: higher[at] }))
}

struct Scan<'a> {
    panel: &'a Panel,
    advised: [Technique; 2],
    tau_bound: f64,
}

impl Scan<'_> {
    /// For each runtime, the last overhead before its advice fails, if it does.
    fn walk(
        &self,
        engine: &mut Engine,
        overheads: impl Iterator<Item = f64>,
    ) -> Result<[Option<f64>; 2]> {
        let (mut last_s, mut ends) = (self.panel.scenarios[0].overhead_s, [None; 2]);
        for overhead_s in overheads {
            let holds = self.holds_at(engine, overhead_s)?;
            for (end, holds) in ends.iter_mut().zip(holds) {
                *end = end.or((!holds).then_some(last_s));
            }
            if ends.iter().all(Option::is_some) {
                break;
            }
            last_s = overhead_s;
        }
        Ok(ends)
    }

    fn holds_at(&self, engine: &mut Engine, overhead_s: f64) -> Result<[bool; 2]> {
        let panel = self.panel.with_overhead(overhead_s);
        let own: Taus =
            panel.taus(engine, &crate::technique::or_portfolio(self.advised.to_vec()))?;
        let to_beat = self.advised.map(|it| own[&it] / (1.0 + MARGIN));
        // A rival is simulated only if neither T_bound nor the master's time already rules it out.
        let (first, per_ideal) = (&panel.scenarios[0], panel.mean(|it| 1.0 / it.t_ideal()));
        let mut rivals = candidates(first.tasks(), first.workers());
        rivals.retain(|&rival| {
            let size = rival.least_tasks(first.tasks(), first.workers()).unwrap_or(1);
            let requests = if rival.kind() == Kind::Ss { first.tasks().div_ceil(size) } else { 1 };
            let floor = self.tau_bound.max(f64::from(requests) * overhead_s * per_ideal);
            (0..2).any(|at| RUNTIMES[at].runs(rival) && floor < to_beat[at])
        });
        let taus = panel.taus(engine, &rivals)?;
        Ok([0, 1]
            .map(|at| best(&taus, |it| RUNTIMES[at].runs(it)).is_none_or(|it| it.1 >= to_beat[at])))
    }
}
