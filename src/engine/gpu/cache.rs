//! Keeps each adapter's [`Choice`] in the user's cache folder. A file that cannot be read or written
//! only means that the adapter is tuned again.

use std::io::Write;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use twox_hash::XxHash64;

use super::context::Gpu;
use super::kernel::{Arithmetic, Kernel};
use super::shader::Variant;
use super::tuning::Choice;

/// The name depends on the adapter, its driver and the shaders.
pub(super) fn path(gpu: &Gpu) -> Option<PathBuf> {
    let mut key = gpu.identity.clone();
    for arithmetic in Arithmetic::ALL {
        let tuning = gpu.tuning(Choice { arithmetic, ..Choice::untuned(gpu.software) });
        key.extend(Kernel::ALL.map(|kernel| Variant::new(kernel, 1, &tuning).source()));
    }
    let name = format!("tuning-{:016x}.json", XxHash64::oneshot(0, key.as_bytes()));
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("loopcast").join(name))
}

pub(super) fn read(path: &Path) -> Option<Choice> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok().filter(Choice::is_sound)
}

/// The tasks of a job array may all write at once, so the file appears whole or not at all.
pub(super) fn write(path: &Path, choice: &Choice) -> Option<()> {
    std::fs::create_dir_all(path.parent()?).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
    file.write_all(&serde_json::to_vec_pretty(choice).ok()?).ok()?;
    file.persist(path).ok().map(drop)
}
