//! Each technique's results on a few fixed scenarios. An edit to a rule, to the event loop or to the
//! drawing shows in them even if nobody raises a version.

use std::collections::BTreeMap;

use super::drawn::Repeats;
use super::space::{self, Space};
use crate::engine::{Run, on_cpu};
use crate::scenario::random::Seed;
use crate::technique::Technique;

/// T_par and the number of chunks on each probe, by the technique's name.
pub(super) type Probes = BTreeMap<String, Vec<(f64, u32)>>;

/// The probes are the first scenarios of `broad` under this seed that have so many tasks and
/// workers, and at least 8 tasks for each.
const SEED: Seed = Seed(0);
const COUNT: usize = 6;
const TASKS: std::ops::Range<u32> = 200..3000;

pub(super) fn run(techniques: &[Technique]) -> Probes {
    let repeats = Repeats { group_size: 1, replications: 1 };
    let small =
        space::bundles(Space::Broad, SEED, repeats, 0..1000).filter(|bundle| bundle.bytes < 32_000);
    let drawn = small.flat_map(|bundle| (bundle.draw)().expect("broad draws only valid scenarios"));
    let suited = drawn.map(|it| it.scenario).filter(|it| {
        TASKS.contains(&it.tasks()) && it.workers() >= 4 && it.tasks() >= 8 * it.workers()
    });
    let scenarios: Vec<_> = suited.take(COUNT).collect();
    let results = |&technique: &Technique| {
        let outcomes = scenarios.iter().map(|scenario| on_cpu(Run::new(scenario, technique)));
        // A formula need not give a number on every loop.
        let outcomes = outcomes.map(Result::unwrap_or_default);
        (technique.to_string(), outcomes.map(|it| (it.t_par, it.chunks)).collect())
    };
    techniques.iter().map(results).collect()
}
