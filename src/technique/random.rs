//! Sizes that are drawn: RND.

use super::listed::Repeat;
use super::sizing::Loop;
use crate::scenario::random::{Seed, unit};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Between {
    low: u32,
    high: u32,
    seed: Seed,
}

pub(super) fn between(it: &Loop) -> Between {
    let [low, high] = [100, 2].map(|divisor| (it.tasks / it.workers / divisor).max(1));
    Between { low, high, seed: it.scenario.seed.of("sizes") }
}

impl Between {
    pub(super) fn expected_chunks(self, it: &Loop) -> u32 {
        it.tasks.div_ceil(self.low.midpoint(self.high).max(it.least))
    }

    pub(super) fn rule(self) -> impl FnMut(u32) -> Repeat {
        let (mut generator, choices) = (self.seed.generator(), f64::from(self.high - self.low + 1));
        move |_| Repeat { size: self.low + (unit(&mut generator) * choices) as u32, count: 1 }
    }
}
