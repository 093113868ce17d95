//! The three ways in which Auto4OMP selects a technique (Mohammed et al. 2022), as its source has
//! them. They are baselines for `adapt`, and are told each step's load imbalance too.

mod fuzzy;

use serde::{Deserialize, Serialize};

use self::fuzzy::Seen;
use super::policy::CountingRng;
use super::reward::Observation;
use crate::error::Result;
use crate::technique::{AUTO4OMP, Catalog, Technique};

/// The exhaustive search starts again when the imbalance rises by so many points in one step.
const RISE: f64 = 10.0;
/// From this imbalance on, the random selection always jumps.
const CERTAIN_JUMP: f64 = 10.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    Random,
    Exhaustive,
    Expert,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Auto4omp {
    pub pick: usize,
    method: Method,
    techniques: usize,
    workers: u32,
    rng: CountingRng,
    last: Option<Seen>,
    /// The exhaustive search's trials that are still to report, and its best pick and time so far.
    trials_left: usize,
    best: Option<(usize, f64)>,
    /// The technique that stands for each of Auto4OMP's own, and the expert's place among those.
    ranked: Vec<usize>,
    rank: usize,
}

/// For each of Auto4OMP's techniques, the one of these that has the nearest kind in its order, and of
/// those the least size nearest to its expert chunk. If none is of its kinds, they keep their order.
fn stand_ins(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Vec<usize>> {
    let own = AUTO4OMP.iter().map(|name| Catalog::new().parse(&format!("{name},expert")));
    let own = own.collect::<Result<Vec<_>>>()?;
    let log_size = |it: Technique| libm::log(it.least_tasks(tasks, workers).unwrap_or(1).into());
    let stand_in = |rank: usize| {
        let distance = |(at, &technique): (usize, &Technique)| {
            let alike = (0..own.len()).filter(|&it| own[it].kind() == technique.kind());
            let sizes = (log_size(technique) - log_size(own[rank])).abs();
            Some((alike.map(|it| it.abs_diff(rank)).min()?, sizes.to_bits(), at))
        };
        let nearest = techniques.iter().enumerate().filter_map(distance).min();
        nearest.map_or(rank * techniques.len() / own.len(), |it| it.2)
    };
    Ok((0..own.len()).map(stand_in).collect())
}

impl Auto4omp {
    pub fn new(
        method: Method,
        techniques: &[Technique],
        (tasks, workers): (u32, u32),
        seed: u64,
    ) -> Result<Self> {
        let ranked = stand_ins(techniques, tasks, workers)?;
        let mut agent = Self {
            pick: if method == Method::Expert { ranked[0] } else { 0 },
            method,
            techniques: techniques.len(),
            workers,
            rng: CountingRng::new(seed),
            last: None,
            trials_left: techniques.len(),
            best: None,
            ranked,
            rank: 0,
        };
        if method == Method::Random {
            agent.jump();
        }
        Ok(agent)
    }

    fn jump(&mut self) {
        self.pick = (self.rng.unit() * self.techniques as f64) as usize;
    }

    pub fn observe(&mut self, step: Observation) {
        let scale = f64::from(self.workers) / f64::from(self.workers.max(2) - 1);
        let seen = Seen { seconds: step.seconds, imbalance: 100.0 * scale * step.load_imbalance };
        match self.method {
            Method::Random if self.rng.unit() < seen.imbalance / CERTAIN_JUMP => self.jump(),
            Method::Random => {}
            Method::Exhaustive => self.search(seen),
            Method::Expert => {
                let rank = self.last.map_or(fuzzy::first_rank(seen), |last| {
                    (self.rank as f64 + fuzzy::change(last, seen)).round()
                });
                self.rank = (rank as usize).min(self.ranked.len() - 1);
                self.pick = self.ranked[self.rank];
            }
        }
        self.last = Some(seen);
    }

    /// Tries each technique in turn, and then keeps the fastest. A new search forgets the old times.
    fn search(&mut self, seen: Seen) {
        if self.trials_left == 0 {
            if self.last.is_none_or(|last| seen.imbalance <= last.imbalance + RISE) {
                return;
            }
            (self.trials_left, self.best) = (self.techniques, None);
        }
        let best = self.best.filter(|it| it.1 <= seen.seconds).unwrap_or((self.pick, seen.seconds));
        (self.best, self.trials_left) = (Some(best), self.trials_left - 1);
        self.pick = if self.trials_left == 0 { best.0 } else { (self.pick + 1) % self.techniques };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The picks among Auto4OMP's own techniques, after steps of these times and imbalances.
    fn picks(method: Method, steps: impl IntoIterator<Item = (f64, f64)>) -> Vec<&'static str> {
        let techniques = Catalog::new().all_named(&["auto4omp"]).unwrap();
        let mut agent = Auto4omp::new(method, &techniques, (1 << 20, 1 << 10), 1).unwrap();
        let pick = |(seconds, load_imbalance)| {
            agent.observe(Observation { seconds, load_imbalance, fastest_s: None });
            techniques[agent.pick].name()
        };
        steps.into_iter().map(pick).collect()
    }

    #[test]
    fn the_exhaustive_search_keeps_the_fastest_until_the_imbalance_rises() {
        let trials = (0..11).map(|at| (if at == 1 { 1.0 } else { 2.0 }, 0.0));
        let found = picks(Method::Exhaustive, trials.chain([(9.0, 0.09), (9.0, 0.2)]));
        assert_eq!(found[10..], ["SS", "SS", "GSS-LLVM"]);
    }

    #[test]
    fn the_random_selection_jumps_as_often_as_the_imbalance_says() {
        for (imbalance, chance) in [(0.0, 0.0), (0.03, 0.3), (0.5, 1.0)] {
            let found = picks(Method::Random, [(1.0, imbalance); 4000]);
            let changes = found.windows(2).filter(|it| it[0] != it[1]).count() as f64;
            assert!((changes / 4000.0 - chance * 10.0 / 11.0).abs() < 0.025, "{imbalance}");
        }
    }

    #[test]
    fn the_expert_follows_its_rules() {
        // Balanced or short loops stay static. Long, unbalanced ones get the last technique.
        assert_eq!(picks(Method::Expert, [(0.5, 0.0); 3]), ["STATIC"; 3]);
        assert_eq!(picks(Method::Expert, [(20.0, 0.5)]), ["mAF-LB4OMP"]);
        // A medium one starts at rank 4. It goes up 4 when time and balance both get worse, and
        // down 4 when only the time does.
        let steps = [(0.5, 0.2), (0.6, 0.3), (0.7, 0.3), (0.5, 0.3)];
        assert_eq!(
            picks(Method::Expert, steps),
            ["GSS-LLVM", "AWF-C-LB4OMP", "GSS-LLVM", "GSS-LLVM"]
        );
    }
}
