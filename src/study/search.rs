//! Searches the chunk sizes of OpenMP's schedules, on a sample of draws that stays in memory.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::draws::Study;
use super::priced::Priced;
use crate::engine::Engine;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::technique::openmp::Runtime;
use crate::technique::{Technique, lb4omp_setup, or_portfolio};

/// The runtimes that compilers come with.
pub(super) const RUNTIMES: [Runtime; 2] = [Runtime::Libgomp, Runtime::Libomp];
/// The kinds that take a chunk size, in the order in which ties are settled.
const SIZED: [&str; 4] = ["STATIC", "SS", "GSS", "GSS-LLVM"];
/// The sample ends at 32 draws, or when it would take more than this.
const SAMPLE_BYTES: u64 = 256 << 20;
const SAMPLE_CHUNKS: u64 = 1 << 23;

/// Each technique's mean τ.
pub(super) type Taus = BTreeMap<Technique, f64>;

/// The lowest τ; of equal ones, the first in the portfolio's order.
pub(super) fn best(taus: &Taus) -> Option<(Technique, f64)> {
    taus.iter().map(|(&it, &tau)| (it, tau)).min_by(|a, b| a.1.total_cmp(&b.1))
}

pub(super) fn named(name: &str) -> Technique {
    name.parse().expect("the catalog has OpenMP's techniques")
}

/// `kind` with a chunk size. A least size of 1 is the plain technique, except for STATIC.
fn sized(kind: &str, size: u32) -> Technique {
    if size == 1 && kind != "STATIC" { named(kind) } else { named(&format!("{kind},{size}")) }
}

/// What would make more chunks than this is not tried.
fn most_chunks(workers: u32) -> u32 {
    (64 * workers).max(1 << 20)
}

/// 1, 2, 3, 4, 6, 8, 12, … up to one block for each worker, and the portfolio's shares.
fn coarse_sizes(tasks: u32, workers: u32) -> Vec<u32> {
    let (least, share) = (tasks.div_ceil(most_chunks(workers)), tasks.div_ceil(workers));
    let powers = (0..31).flat_map(|power| [1 << power, 3 << power >> 1]);
    let mut sizes: Vec<u32> = powers.chain([1, 4, 16, 64].map(|d| share.div_ceil(d))).collect();
    sizes.retain(|size| (least..=share).contains(size));
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

/// What OpenMP's runtimes offer for a loop of this size.
pub(super) fn candidates(tasks: u32, workers: u32) -> Vec<Technique> {
    let sizes = coarse_sizes(tasks, workers).into_iter();
    let all = sizes.flat_map(|size| SIZED.map(|kind| sized(kind, size)));
    or_portfolio(all.chain(["STATIC", "GSS", "GSS-LLVM", "TSS"].map(named)).collect())
}

/// The first draws of a scenario.
pub(super) struct Sample {
    pub scenarios: Vec<Scenario>,
    /// About what the candidates take on one draw.
    pub chunks_per_draw: u64,
    /// The mean τ of all that has been simulated on it.
    known: BTreeMap<Priced, f64>,
}

impl Sample {
    pub fn new(study: &Study) -> Result<Self> {
        study.check()?;
        let (first, bytes) = (study.draw(0)?, study.source.recipe.bytes());
        let chunks = |it: Technique| u64::from(it.plan(&first).expected_chunks);
        let chunks_per_draw =
            candidates(first.tasks(), first.workers()).into_iter().map(chunks).sum();
        let room = (SAMPLE_BYTES / bytes.max(1)).min(SAMPLE_CHUNKS / chunks_per_draw);
        let most = if study.source.is_random() { room.clamp(1, 32) as u32 } else { 1 };
        let draws = 0..study.draws().min(most);
        let scenarios = draws.into_par_iter().map(|it| study.draw(it)).collect::<Result<_>>()?;
        Ok(Self { scenarios, chunks_per_draw, known: BTreeMap::new() })
    }

    pub fn mean(&self, of: impl Fn(&Scenario) -> f64) -> f64 {
        self.scenarios.iter().map(of).sum::<f64>() / self.scenarios.len() as f64
    }

    /// The τ of those of the techniques that the runtime has, if it had this overhead.
    pub fn taus(
        &mut self,
        engine: &mut Engine,
        (runtime, overhead_s): (Runtime, f64),
        techniques: &[Technique],
    ) -> Result<Taus> {
        let priced = |&it| Priced::at_overhead(runtime, it, &self.scenarios[0], overhead_s);
        let wanted = Vec::from_iter(techniques.iter().filter(|it| runtime.runs(**it)).map(priced));
        let new = BTreeSet::from_iter(wanted.iter().filter(|it| !self.known.contains_key(it)));
        let runs = |scenario| new.iter().map(move |it| it.run(scenario));
        let outcomes = engine.run(&self.scenarios.iter().flat_map(runs).collect::<Vec<_>>())?;
        for (at, &&priced) in new.iter().enumerate() {
            let own = outcomes[at..].iter().step_by(new.len()).zip(&self.scenarios);
            let sum: f64 = own.map(|(outcome, scenario)| outcome.t_par / scenario.t_ideal()).sum();
            self.known.insert(priced, sum / self.scenarios.len() as f64);
        }
        Ok(wanted.iter().map(|it| (it.technique, self.known[it])).collect())
    }

    /// Tries the coarse sizes, then up to eight sizes between the neighbours of each kind's best.
    /// For LB4OMP it also tries that runtime's further rules.
    pub fn search(&mut self, engine: &mut Engine, runtime: Runtime) -> Result<Taus> {
        let first = self.scenarios[0].clone();
        let (tasks, workers, costs) =
            (first.tasks(), first.workers(), (runtime, runtime.overhead_s(&first)));
        let mut taus = self.taus(engine, costs, &candidates(tasks, workers))?;
        let (coarse, mut further) = (coarse_sizes(tasks, workers), Vec::new());
        for kind in SIZED.into_iter().filter(|kind| runtime.runs(named(kind))) {
            let tau = |&at: &usize| taus[&sized(kind, coarse[at])];
            let best = (0..coarse.len()).min_by(|a, b| tau(a).total_cmp(&tau(b))).unwrap_or(0);
            let [low, high] =
                [best.saturating_sub(1), (best + 1).min(coarse.len() - 1)].map(|at| coarse[at]);
            let sizes = (low..high).step_by((high - low).div_ceil(9).max(1) as usize);
            further.extend(sizes.filter(|it| !coarse.contains(it)).map(|it| sized(kind, it)));
        }
        if runtime == Runtime::Lb4omp {
            let is_short = |it: &Technique| it.plan(&first).expected_chunks <= most_chunks(workers);
            further.extend(lb4omp_setup::rules(&first).filter(is_short));
        }
        taus.extend(self.taus(engine, costs, &further)?);
        Ok(taus)
    }
}
