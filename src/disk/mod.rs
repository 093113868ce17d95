//! Reading files whole, and the versions and checksums of what loopcast stores.

pub(crate) mod input;
pub(crate) mod stored;
