//! The smallest cluster that keeps a measure within a limit.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use rayon::prelude::*;
use serde::Serialize;

use super::job::{MOST_PROCESSORS, Policy};
use super::log::Skip;
use super::measures::Measures;
use super::plan::{Plan, PolicyResult};
use crate::error::{Error, Result, refuse};
use crate::observer::Observer;
use crate::scenario::{numbers, units};

/// A search also tries so many sizes around its answers, from 3/4 of the least to 3/2 of the greatest.
const AROUND: u64 = 8;
/// About how many sizes a search tries for one policy and case.
const USUAL_TRIES: u64 = 24;

/// An upper limit on a measure. It parses from text such as `p95_wait=2h`.
#[derive(Debug, Clone)]
pub struct Target {
    pub(crate) name: &'static str,
    /// The limit as the user wrote it, and as a number.
    limit: String,
    most: f64,
}

/// As in "p95_wait within 2h".
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} within {}", self.name, self.limit)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, limit)) = text.split_once('=') else {
            refuse!("write a measure and its limit, as in p95_wait=2h");
        };
        let name = Measures::NAMES[Measures::index(name)?];
        let most = match name {
            "utilisation" => refuse!("a target is an upper limit on waiting; try p95_wait=2h"),
            "mean_bounded_slowdown" => numbers::number(limit)?,
            _ => units::seconds(limit)?,
        };
        Ok(Self { name, limit: limit.trim().to_owned(), most })
    }
}

/// The size of cluster that one policy needs at one load, to meet a [`Target`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Need {
    /// The policy.
    pub policy: Policy,
    /// The load.
    pub load: f64,
    /// The least size that meets the target, as all larger ones do. None if the largest misses it.
    pub processors: Option<u32>,
    /// The largest size that misses it.
    pub too_small: Option<u32>,
    /// The least size that meets it although a larger one does not.
    pub met_by_luck: Option<u32>,
    /// Whether any smaller cluster could not run the widest job.
    pub set_by_widest_job: bool,
    /// Whether it is missed even where no job waits, so that no cluster can meet it.
    pub out_of_reach: bool,
}

fn nothing_waits(result: &PolicyResult) -> bool {
    result.measures.value("max_wait") == 0.0 && result.skipped.count(Skip::TooWide) == 0
}

impl Target {
    /// A cluster that cannot run every job meets no target.
    fn is_met(&self, result: &PolicyResult) -> bool {
        result.measures.value(self.name) <= self.most && result.skipped.count(Skip::TooWide) == 0
    }

    /// Sizes on both sides of what each policy needs in each case, whatever sizes the plan names.
    pub(super) fn sizes_to_try(&self, plan: &Plan, observer: &dyn Observer) -> Result<Vec<u32>> {
        observer.begin("searching", USUAL_TRIES * plan.schedules());
        let (widest, pairs) = (plan.cases[0].widest()?, Vec::from_iter(plan.pairs()));
        let bracket = |&pair| self.bracket(widest, |size| plan.result(pair, size, observer));
        let found = pairs.par_iter().map(bracket);
        let mut sizes = BTreeSet::from_iter(found.collect::<Result<Vec<_>>>()?.concat());
        let [least, most] = [sizes.first(), sizes.last()].map(|it| u64::from(*it.unwrap_or(&1)));
        let (low, high) = (least * 3 / 4, most * 3 / 2);
        sizes.extend((0..AROUND).map(|step| (low + (high - low) * step / (AROUND - 1)) as u32));
        sizes.retain(|size| (widest..=MOST_PROCESSORS).contains(size));

        // One of the larger sizes may miss the target, and then the answer lies above it.
        let falling = Vec::from_iter(sizes.iter().rev().copied());
        let again = pairs.par_iter().map(|&pair| {
            let on = |size| plan.result(pair, size, observer);
            for step in falling.windows(2) {
                if !self.is_met(&on(step[1])?) {
                    return self.narrow([step[1], step[0]], on);
                }
            }
            Ok([falling[0]; 2])
        });
        sizes.extend(again.collect::<Result<Vec<_>>>()?.concat());
        Ok(Vec::from_iter(sizes))
    }

    /// Doubles the size until the target is met, or until no job waits.
    fn bracket(&self, widest: u32, on: impl Fn(u32) -> Result<PolicyResult>) -> Result<[u32; 2]> {
        let (mut missed, mut size) = (widest - 1, widest);
        loop {
            let result = on(size)?;
            if self.is_met(&result) {
                return self.narrow([missed, size], on);
            } else if nothing_waits(&result) || size == MOST_PROCESSORS {
                return Ok([size; 2]);
            }
            (missed, size) = (size, MOST_PROCESSORS.min(2 * size));
        }
    }

    /// Halves the gap between a size that misses the target and one that meets it.
    fn narrow(
        &self,
        [mut missed, mut met]: [u32; 2],
        on: impl Fn(u32) -> Result<PolicyResult>,
    ) -> Result<[u32; 2]> {
        while met - missed > 1 {
            let middle = missed.midpoint(met);
            *(if self.is_met(&on(middle)?) { &mut met } else { &mut missed }) = middle;
        }
        Ok([missed, met])
    }

    /// A larger cluster can pack worse than a smaller one, so the sizes are read from the largest down.
    pub(super) fn needs(&self, results: &[PolicyResult]) -> Vec<Need> {
        let mut sorted: Vec<&PolicyResult> = results.iter().collect();
        sorted.sort_by_key(|it| (it.load.to_bits(), it.policy as u8, !it.processors));
        let need = |falling: &[&PolicyResult]| {
            let met = falling.iter().take_while(|it| self.is_met(it)).count();
            let least = falling[..met].last();
            let lucky = falling[met..].iter().rfind(|it| self.is_met(it));
            Need {
                policy: falling[0].policy,
                load: falling[0].load,
                processors: least.map(|it| it.processors),
                too_small: falling.get(met).map(|it| it.processors),
                met_by_luck: lucky.map(|it| it.processors),
                set_by_widest_job: least.is_some_and(|it| it.processors == it.widest),
                out_of_reach: met == 0 && nothing_waits(falling[0]),
            }
        };
        let mut needs: Vec<Need> =
            sorted.chunk_by(|a, b| (a.load, a.policy) == (b.load, b.policy)).map(need).collect();
        needs.sort_by_key(|it| (it.load.to_bits(), it.processors.unwrap_or(u32::MAX)));
        needs
    }
}
