//! Records, tunes and steers the loops of a real OpenMP program, through the library in `preload/`.

mod binary;
mod call;
mod channel;
mod forecast;
pub(crate) mod launch;
#[expect(dead_code, reason = "some items are only for the preloaded library")]
mod layout;
pub(crate) mod plan;
mod profile;
pub(crate) mod record;
pub(crate) mod recording;
mod schedule;
pub(crate) mod steer;
mod tally;
pub(crate) mod tune;

pub(crate) use self::call::Timeline;
pub(crate) use self::layout::mpi_rank;
pub(crate) use self::profile::Profile;
