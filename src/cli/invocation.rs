//! How to start this command again. In the Python package, that is an interpreter and a script.

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::sync::OnceLock;

use crate::error::{Error, Result};

/// The words after the command's name.
pub(super) static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

pub(super) fn arguments() -> &'static [OsString] {
    ARGUMENTS.get().map_or(&[], Vec::as_slice)
}

/// The words that come before the arguments. They work from any folder.
pub(super) fn starter() -> Result<Vec<PathBuf>> {
    let this = std::env::current_exe()
        .map_err(|cause| Error::failure(format!("cannot tell where loopcast runs: {cause}")))?;
    let all = Vec::from_iter(std::env::args_os().map(PathBuf::from));
    let before = &all[..all.len().saturating_sub(arguments().len())];
    // Python finds its environment by the path that it was started with, which may be a link to `this`.
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let named = before.first().into_iter().flat_map(|name| {
        [name.clone()]
            .into_iter()
            .chain(std::env::split_paths(&folders).map(move |it| it.join(name)))
    });
    let is_this = |it: &PathBuf| it.canonicalize().is_ok_and(|it| it == this);
    let program = named.filter_map(|it| absolute(it).ok()).find(is_this).unwrap_or(this.clone());
    let located = |word: &Path| absolute(word).ok().filter(|it| it.is_file());
    let rest = before.iter().skip(1).map(|it| located(it).unwrap_or_else(|| it.clone()));
    Ok([program].into_iter().chain(rest).collect())
}
