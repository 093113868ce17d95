//! Output that appears whole or not at all, and replaces nothing unasked.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, OnceLock};

use tempfile::TempDir;

use crate::error::{Error, ErrorKind, Result, refuse};

type Stages = MutexGuard<'static, Vec<PathBuf>>;

/// Locks the list of staging folders that a signal removes. Only the command keeps such a list.
pub(crate) static STAGE_REGISTRY: OnceLock<fn() -> Result<Stages>> = OnceLock::new();

fn lock_stages() -> Result<Option<Stages>> {
    STAGE_REGISTRY.get().map(|lock| lock()).transpose()
}

/// Claims each path that is given, before any work is done. No two may lead to the same file.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub(crate) fn claim<const N: usize>(
    paths: [&Option<PathBuf>; N],
    force: bool,
) -> Result<[Option<Output>; N]> {
    let mut outputs = [const { None::<Output> }; N];
    for (at, path) in paths.iter().enumerate().filter_map(|(at, path)| Some((at, path.as_ref()?))) {
        let output = Output::file(path, force)?;
        if outputs.iter().flatten().any(|other| other.place() == output.place()) {
            refuse!("{} is named for two outputs; give each its own file", path.display());
        }
        outputs[at] = Some(output);
    }
    Ok(outputs)
}

/// A file or folder that is written beside its target, and takes its place on [`commit`](Self::commit).
pub(crate) struct Output {
    target: PathBuf,
    /// Made at the first write, so that a long job that is killed before then leaves nothing.
    stage: OnceLock<TempDir>,
    force: bool,
    /// For a folder: whether a file of this name in it is ours to replace.
    ours: Option<fn(&str) -> bool>,
}

impl Output {
    pub fn file(target: &Path, force: bool) -> Result<Self> {
        Self::new(target, force, None)
    }

    pub fn folder(target: &Path, force: bool, ours: fn(&str) -> bool) -> Result<Self> {
        Self::new(target, force, Some(ours))
    }

    fn new(target: &Path, force: bool, ours: Option<fn(&str) -> bool>) -> Result<Self> {
        check_free(target, force, ours)?;
        // If the target is a symbolic link, what it points to is replaced.
        let target = target.canonicalize().unwrap_or_else(|_| target.to_owned());
        let output = Self { target, stage: OnceLock::new(), force, ours };
        // A place that cannot be written is refused before the work is done.
        output.new_stage().map(|_| output)
    }

    fn parent(&self) -> &Path {
        self.target.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// The same for all spellings of the target.
    fn place(&self) -> (Option<PathBuf>, Option<&std::ffi::OsStr>) {
        (self.parent().canonicalize().ok(), self.target.file_name())
    }

    fn new_stage(&self) -> Result<TempDir> {
        let (parent, mut stages) = (self.parent(), lock_stages()?);
        let mut make = || {
            fs::create_dir_all(parent)?;
            let stage = tempfile::Builder::new().prefix(".loopcast-").tempdir_in(parent)?;
            stages.iter_mut().for_each(|stages| stages.push(stage.path().to_owned()));
            self.ours.map_or(Ok(()), |_| fs::create_dir(stage.path().join("new"))).map(|()| stage)
        };
        make().map_err(|cause: io::Error| Error::writing(&self.target, cause))
    }

    fn staged(&self) -> Result<PathBuf> {
        let stage = match self.stage.get() {
            Some(stage) => stage,
            None => self.new_stage().map(|stage| self.stage.get_or_init(|| stage))?,
        };
        Ok(stage.path().join("new"))
    }

    /// Writes a file of a folder.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        write_synced(&self.staged()?.join(name), bytes)
            .map_err(|cause| Error::writing(&self.target.join(name), cause))
    }

    /// Starts a file of a folder, or with no name the single file.
    pub fn create(&self, name: Option<&str>) -> Result<fs::File> {
        fs::File::create(within(&self.staged()?, name))
            .map_err(|cause| Error::writing(&within(&self.target, name), cause))
    }

    /// The same, to be written piece by piece.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn stream(&self, name: Option<&str>) -> Result<Stream> {
        Ok(Stream { file: BufWriter::new(self.create(name)?), target: within(&self.target, name) })
    }

    /// Writes a single file and commits it.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub fn commit_file(self, bytes: &[u8]) -> Result<()> {
        write_synced(&self.staged()?, bytes).map_err(|it| Error::writing(&self.target, it))?;
        self.commit()
    }

    pub fn commit(self) -> Result<()> {
        check_free(&self.target, self.force, self.ours)?;
        let failed = |cause| Error::writing(&self.target, cause);
        let new = self.staged()?;
        let (old, _uninterrupted) = (new.with_file_name("old"), lock_stages()?);
        if self.target.is_dir() {
            fs::rename(&self.target, &old).map_err(failed)?;
        }
        fs::rename(new, &self.target).map_err(|cause| {
            let _ = fs::rename(&old, &self.target);
            failed(cause)
        })
    }
}

fn within(place: &Path, name: Option<&str>) -> PathBuf {
    name.map_or_else(|| place.to_owned(), |name| place.join(name))
}

/// A file of an [`Output`] that is too large to hold in memory.
pub(crate) struct Stream {
    file: BufWriter<fs::File>,
    target: PathBuf,
}

impl Stream {
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.file.write_all(bytes.as_ref()).map_err(|cause| Error::writing(&self.target, cause))
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn finish(mut self) -> Result<()> {
        let synced = self.file.flush().and_then(|()| self.file.get_ref().sync_all());
        synced.map_err(|cause| Error::writing(&self.target, cause))
    }
}

pub(crate) fn write_synced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

pub(crate) fn names_in(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = folder.read_dir().map_err(|cause| Error::reading(folder, cause))?;
    Ok(entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

/// Refuses a target that is in use. `ours` is given for a folder, as in [`Output`].
pub(crate) fn check_free(target: &Path, force: bool, ours: Option<fn(&str) -> bool>) -> Result<()> {
    let why = match ours {
        _ if !target.exists() => return Ok(()),
        None if !target.is_file() => "is not a plain file; name a file to write",
        Some(_) if !target.is_dir() => "already exists as a file; name a folder to write",
        Some(ours) if let Some(other) = names_in(target)?.iter().find(|it| !ours(it)) => &format!(
            "already exists and holds {other}, which even `force` does not replace; name another folder"
        ),
        _ if force || (ours.is_some() && names_in(target)?.is_empty()) => return Ok(()),
        _ => "already exists; name another place, or replace it with `force`",
    };
    Err(Error::new(ErrorKind::Exists, format!("{} {why}", target.display())).about_file(target))
}

/// One item on each line.
pub(crate) fn lines(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().fold(String::new(), |mut text, item| {
        std::fmt::write(&mut text, format_args!("{item}\n")).expect("a string takes any text");
        text
    })
}

fn is_like_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Text for a cell of a CSV file, which a spreadsheet must not take for a formula.
#[cfg_attr(not(feature = "dataset"), expect(dead_code))]
pub(crate) fn inert(text: &str) -> std::borrow::Cow<'_, str> {
    if is_like_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`inert`].
#[inline]
pub(super) fn without_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_like_formula(text)).unwrap_or(cell)
}
