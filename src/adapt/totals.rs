//! Sums over a contender's steps, in memory that does not grow with their number.

use super::experiment::Experiment;
use super::step::Step;

/// How a contender's worst step compares with T_fastest, the step's least time at the nominal
/// availability. Both measures are in seconds.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Flexibility {
    /// The most by which a step exceeds T_fastest.
    pub flexibility_radius: f64,
    /// The least of tolerance × T_fastest − a step's time. Below 0, the contender is not robust.
    pub modified_flexibility: f64,
}

#[derive(Clone, Default)]
pub(super) struct SeedTotals {
    pub total_s: f64,
    /// By nominal availability.
    pub flexibility: [Option<Flexibility>; 2],
    last_picks: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Totals {
    pub seeds: Vec<SeedTotals>,
    /// Over all the seeds: how many loops ran with each technique, and how many steps had other
    /// picks than the step before.
    pub picks: Vec<u64>,
    pub switches: u64,
}

impl Totals {
    pub fn new(Experiment { seeds, techniques, .. }: &Experiment) -> Self {
        let seeds = vec![SeedTotals::default(); *seeds as usize];
        Self { seeds, picks: vec![0; techniques.len()], switches: 0 }
    }

    pub fn add(&mut self, step: &Step) {
        let (step_s, picks) = (step.seconds(), || step.loops.iter().map(|it| it.technique));
        picks().for_each(|pick| self.picks[pick] += step.seeds.len() as u64);
        for seed in &mut self.seeds[step.seeds.start as usize..step.seeds.end as usize] {
            seed.total_s += step_s;
            if !picks().eq(seed.last_picks.iter().copied()) {
                self.switches += u64::from(step.index > 0);
                seed.last_picks.splice(.., picks());
            }
            for (so_far, fastest_s) in seed.flexibility.iter_mut().zip(step.fastest_s) {
                let Some(fastest_s) = fastest_s else { continue };
                let flexibility_radius = step_s - fastest_s;
                let modified_flexibility = step.experiment.tolerance * fastest_s - step_s;
                let it =
                    so_far.get_or_insert(Flexibility { flexibility_radius, modified_flexibility });
                it.flexibility_radius = it.flexibility_radius.max(flexibility_radius);
                it.modified_flexibility = it.modified_flexibility.min(modified_flexibility);
            }
        }
    }

    /// The total on each seed.
    pub fn seconds(&self) -> Vec<f64> {
        self.seeds.iter().map(|seed| seed.total_s).collect()
    }
}
