//! The key `power`: what each kind of worker draws.

use std::sync::Arc;

use crate::error::{Result, refuse};
use crate::scenario::machine::{Host, Speeds};
use crate::scenario::parameters::Parameters;
use crate::scenario::{limits, units};

/// Reads `busy=10W,idle=2W`.
pub(crate) fn pair(text: &str) -> Result<(f64, f64)> {
    let text = format!("a power:{text}");
    let mut given = Parameters::parse(&text).or_else(|_| usage())?;
    let watts = |text: &str| limits::POWER.check("the power", units::watts(text)?);
    let (busy, idle) = (given.take("busy", watts)?, given.take("idle", watts)?);
    given.finish()?;
    busy.zip(idle).map_or_else(usage, Ok)
}

fn usage<T>() -> Result<T> {
    refuse!(
        "give the busy and the idle power once each, as in busy=10W,idle=2W; put ; between kinds of worker"
    )
}

/// Each worker's busy and idle power. The text has one pair, or one for each kind that the speeds list.
pub(super) fn parse(text: &str, speeds: &Speeds) -> Result<Arc<[(f64, f64)]>> {
    let pairs = text.split(';').map(pair).collect::<Result<Vec<_>>>()?;
    let counts = match (speeds, pairs.len()) {
        (_, 1) => vec![speeds.workers()],
        (Speeds::Listed(kinds), given) if given == kinds.len() => {
            kinds.iter().map(|it| it.0).collect()
        }
        (_, given) => refuse!(
            "it has {given} kinds of worker; give one, or one for each in a list such as `speed = 8x2Gf,16x1Gf`"
        ),
    };
    Ok(counts
        .into_iter()
        .zip(pairs)
        .flat_map(|(count, it)| std::iter::repeat_n(it, count as usize))
        .collect())
}

/// The same from a platform, if all its hosts have a power.
pub(super) fn of_hosts(hosts: &[Host]) -> Option<Arc<[(f64, f64)]>> {
    hosts.iter().flat_map(|it| std::iter::repeat_n(it.power, it.cores as usize)).collect()
}
