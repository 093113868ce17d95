//! Which scenarios a writer is responsible for, and its lock on them.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::drawn::Span;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::lock::patiently;
use crate::files::output::names_in;
use crate::scenario::numbers::count;

const MOST_SHARDS: u64 = 1 << 20;
/// Each shard gets at least this many stretches, so that none has only the heavy end of a grid.
const FEWEST_STRETCHES: u64 = 4;
const LONGEST_STRETCH: u64 = 1 << 14;

/// A share of a sweep's scenarios. Shard `I/K`, as it is parsed, has every K-th stretch of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').map(|it| (count(it.0), count(it.1)));
        match numbers {
            Some((Ok(index), Ok(count))) if index < count && count <= MOST_SHARDS => {
                Ok(Self { index, count })
            }
            _ => refuse!(
                "{} is not a shard; write I/K with I from 0 to K − 1, as in 0/8, and K up to {MOST_SHARDS}",
                quoted(text)
            ),
        }
    }
}

impl Shard {
    /// All the scenarios, which is `0/1`.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The shard's share of so many scenarios, in order.
    pub(super) fn spans(self, scenarios: u64) -> impl Iterator<Item = Span> + Clone {
        let length = match scenarios / (FEWEST_STRETCHES * self.count) {
            _ if self.count == 1 => scenarios,
            short @ 0..16 => short.max(1),
            // Groups of 16, which share their costs, are kept whole.
            long => (long / 16 * 16).min(LONGEST_STRETCH),
        };
        let starts = (self.index * length..scenarios).step_by((self.count * length) as usize);
        starts.map(move |start| start..scenarios.min(start + length))
    }
}

pub(super) struct Lock {
    _file: File,
    pub path: PathBuf,
    /// Why the file system gave no lock, if it gave none.
    pub unlocked: Option<std::io::Error>,
}

impl Lock {
    /// Writers can share a folder only if they cut the same number of scenarios into as many shards.
    pub fn take(folder: &Path, shard: Shard, scenarios: u64) -> Result<Self> {
        let Shard { index, count } = shard;
        let (cut, shown) = (format!("-of-{count}-to-{scenarios}.lock"), folder.display());
        let path = folder.join(format!("_shard-{index}{cut}"));
        let unwritable = |cause| format!("{cause}; make it writable, and run this again to resume");
        let file = File::options().create(true).append(true).open(&path);
        let file = file.map_err(|cause| Error::writing(folder, unwritable(cause)))?;
        let unlocked = match patiently(|| file.try_lock()) {
            Ok(()) => None,
            Err(TryLockError::Error(cause)) => Some(cause),
            Err(TryLockError::WouldBlock) => refuse!(Exists:
                "another process is writing shard {index}/{count} of {shown}; wait for it, or stop it"
            ),
        };
        let is_rival = |name: &String| {
            name.starts_with("_shard-") && name.ends_with(".lock") && !name.ends_with(&cut)
        };
        let is_held = |name: &String| {
            let tried =
                File::open(folder.join(name)).map(|file| patiently(|| file.try_lock_shared()));
            matches!(tried, Ok(Err(TryLockError::WouldBlock)))
        };
        if let Some(rival) = names_in(folder)?.into_iter().filter(is_rival).find(is_held) {
            refuse!(Exists:
                "another process is writing {shown} with other shards or another number of \
                 scenarios, as it holds {rival}; wait for it, or stop it"
            );
        }
        Ok(Self { _file: file, path, unlocked })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::dataset::drawn::scenarios_in;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn shards_share_the_scenarios_out_once_and_evenly(scenarios in 1..300_000u64, count in 1..40u64) {
            let shares: Vec<Vec<Span>> = (0..count).map(|index| Shard { index, count }.spans(scenarios).collect()).collect();
            let mut all = shares.concat();
            all.sort_by_key(|span| span.start);
            let end = all.iter().try_fold(0, |next, span| (span.start == next).then_some(span.end));
            prop_assert_eq!(end, Some(scenarios));
            prop_assert!(shares.iter().all(|share| 4 * count * scenarios_in(share.clone()) <= 5 * scenarios + 4 * count));
        }
    }
}
