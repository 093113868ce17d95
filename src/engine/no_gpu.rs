//! What the stream sees of `gpu/` in a build without it: a machine with no adapter.

use std::sync::Arc;

use super::offload::Offload;
use crate::error::{Error, ErrorKind, Result};

pub(super) fn start_hardware() -> Result<Vec<Arc<dyn Offload>>> {
    Err(Error::new(ErrorKind::Gpu, "loopcast was built without its Cargo feature gpu"))
}

pub(super) fn start_chosen(_: &[usize]) -> Result<Vec<Arc<dyn Offload>>> {
    start_hardware()
}
