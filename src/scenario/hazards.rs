//! Failures that may still have to be drawn: from a table, a count, or a mean lifetime.

use std::ops::Range;
use std::sync::Arc;

use super::failures::{Failures, Recovery, Risk};
use super::random::{Seed, unit};
use super::{limits, numbers};
use crate::error::{Result, refuse};

/// Where several of these hit one node, the earliest holds.
#[derive(Debug, Clone, Default)]
pub(crate) struct Hazards {
    /// By worker, as a table or a platform gives them.
    pub certain_s: Option<Arc<[f64]>>,
    /// So many nodes are drawn, and fail at times that are uniform up to T_ideal.
    pub count: u32,
    pub mtbf_s: Option<f64>,
    pub recovery: Option<Recovery>,
}

/// Reads `3`, or a share such as `25%`, which is rounded down. There are so many `nodes` of a `kind`.
pub(crate) fn count(text: &str, nodes: usize, kind: &str) -> Result<u32> {
    let count = match text.trim().strip_suffix('%') {
        Some(share) => match numbers::number(share)? {
            percent @ ..=100.0 => (percent * nodes as f64 / 100.0 + 1e-9) as u64,
            _ => refuse!("more than all {kind} cannot fail; give at most 100%"),
        },
        None => numbers::count(text)?,
    };
    if count > nodes as u64 {
        refuse!("{count} {kind} cannot fail, as there are only {nodes}; give at most {nodes}");
    }
    Ok(count as u32)
}

impl Hazards {
    pub fn is_random(&self) -> bool {
        self.count > 0 || self.mtbf_s.is_some()
    }

    pub fn can_fail(&self) -> bool {
        self.is_random() || self.certain_s.is_some()
    }

    pub fn recovery(&self) -> Recovery {
        self.recovery.unwrap_or(if self.can_fail() { Recovery::Reissue } else { Recovery::None })
    }

    /// Whether anything can fail or be handed out again.
    pub fn matter(&self) -> bool {
        self.can_fail() || self.recovery() == Recovery::Reissue
    }

    /// `nodes` are the workers of each. Under one seed, a higher count adds failures to those of a lower.
    pub fn draw(&self, seed: Seed, nodes: &[Range<usize>], t_ideal: f64) -> Failures {
        let workers = nodes.last().map_or(0, |last| last.end);
        let mut times_s =
            self.certain_s.as_deref().map_or(vec![f64::INFINITY; workers], <[f64]>::to_vec);
        for node in nodes {
            let own_s = &mut times_s[node.clone()];
            own_s.fill(own_s.iter().copied().fold(f64::INFINITY, f64::min));
        }
        let risk = Risk {
            certain_s: times_s.iter().copied().filter(|it| it.is_finite()).collect(),
            drawn_share: f64::from(self.count) / nodes.len() as f64,
            mtbf_s: self.mtbf_s,
            nodes: nodes.len() as u32,
        };
        let mut fail = |node: &Range<usize>, time_s: f64| {
            // Rounding to 24 bits makes the time the same on every system.
            let time_s = f64::from(time_s.clamp(limits::TIME.least, limits::TIME.most) as f32);
            let time_s = time_s.clamp(limits::TIME.least, limits::TIME.most);
            times_s[node.clone()].iter_mut().for_each(|it| *it = it.min(time_s));
        };
        let (mut generator, mut order) = (seed.of("count").generator(), nodes.to_vec());
        for at in 0..self.count as usize {
            order.swap(at, at + (unit(&mut generator) * (nodes.len() - at) as f64) as usize);
            fail(&order[at], t_ideal * (1.0 - unit(&mut generator)));
        }
        if let Some(mtbf_s) = self.mtbf_s {
            let mut generator = seed.of("lifetimes").generator();
            for node in nodes {
                fail(node, -mtbf_s * libm::log(1.0 - unit(&mut generator)));
            }
        }
        Failures { times_s, risk }
    }
}
