//! The command's end of the channels: it reads the sites and the timed calls, and writes picks.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bytemuck::{cast_slice, cast_slice_mut};

use super::call::Call;
use super::layout::*;
use crate::technique::openmp::Runtime;

/// Why a loop is left alone that only needs `schedule(runtime)` to be tuned. Recordings store it.
pub(super) const STATIC_LOOP: &str = "static";

/// So many calls may wait for the parts of slower threads.
const MOST_WAITING: usize = 64;

/// What the library has noted about a site.
#[derive(Clone)]
pub(super) struct Site {
    pub binary: PathBuf,
    pub offset: u64,
    pub runtime: PathBuf,
    pub own: Schedule,
    pub flags: u64,
    /// By class of lengths.
    pub calls: [u64; CLASSES],
    pub iterations: [u64; CLASSES],
}

/// Intel's runtime is LLVM's.
pub(super) fn runtime_at(path: &Path) -> Runtime {
    let is_gnu = path.file_name().is_some_and(|it| it.to_string_lossy().contains("gomp"));
    if is_gnu { Runtime::Libgomp } else { Runtime::Libomp }
}

impl Site {
    pub fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    /// Whether it was the only loop of its region in every call.
    pub fn is_alone(&self) -> bool {
        self.has(flag::ALONE) && !self.has(flag::NOT_ALONE)
    }

    /// Why its schedule must stay as it is, if it must.
    pub fn why_left_alone(&self) -> Option<&'static str> {
        let reasons = [
            (flag::STEERABLE, "static, and not alone in its region"),
            (flag::ORDERED, "ordered"),
            (flag::DOACROSS, "doacross"),
            (flag::SCAN, "a scan, a task reduction or a conditional lastprivate"),
            (flag::NESTED, "nested"),
            (flag::NO_TEAM, "outside any region that loopcast follows"),
            (flag::CANCELLABLE, "OMP_CANCELLATION is on"),
            (flag::NEAR_LIMITS, "its bounds are near their type's limits"),
        ];
        if self.has(flag::STEERABLE) && (self.is_alone() || !self.own.is_static()) {
            return None;
        }
        let otherwise = if self.own.kind == Kind::Static {
            STATIC_LOOP
        } else {
            "the runtime picks its schedule"
        };
        Some(reasons.into_iter().find(|it| self.has(it.0)).map_or(otherwise, |it| it.1))
    }
}

/// Whether the process has ended, though its parent may not have asked yet.
pub(super) fn has_ended(process: u32) -> bool {
    let status = std::fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    let after_name = status.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let mut fields = after_name.trim_ascii().split(|&byte| byte == b' ');
    status.is_empty() || (fields.next(), fields.nth(16)) == (Some(b"Z"), Some(b"1"))
}

/// The channel of one process. It is opened for each use, as there may be thousands.
pub(super) struct Channel {
    path: PathBuf,
    pub process: u32,
    read: u64,
    /// Calls that lack some threads' parts, the oldest first.
    waiting: VecDeque<Vec<Vec<u64>>>,
}

impl Channel {
    fn words(&self, at: usize, count: usize) -> Option<Vec<u64>> {
        let (mut file, mut words) = (File::open(&self.path).ok()?, vec![0; count]);
        file.seek(SeekFrom::Start(8 * at as u64)).ok()?;
        file.read_exact(cast_slice_mut(&mut words)).ok().map(|()| words)
    }

    fn write(&self, at: usize, word: u64) -> Option<()> {
        let mut file = File::options().write(true).open(&self.path).ok()?;
        file.seek(SeekFrom::Start(8 * at as u64)).ok()?;
        file.write_all(&word.to_ne_bytes()).ok()
    }

    pub fn rank(&self) -> Option<u64> {
        self.words(header::RANK, 1)?[0].checked_sub(1)
    }

    pub fn site_count(&self) -> usize {
        self.words(header::SITES, 1).map_or(0, |it| (it[0] as usize).min(MOST_SITES))
    }

    pub fn site(&self, number: usize) -> Option<Site> {
        let words = self.words(SITES_AT + number.min(MOST_SITES) * site::WORDS, site::WORDS)?;
        let path = |at: usize| {
            let padded = self.words(PATHS_AT + (words[at] as usize).min(PATH_WORDS), 512)?;
            let bytes = cast_slice::<u64, u8>(&padded).split(|&byte| byte == 0).next()?;
            Some(PathBuf::from(&*String::from_utf8_lossy(bytes)))
        };
        Some(Site {
            binary: path(site::BINARY)?,
            offset: words[site::OFFSET],
            runtime: path(site::RUNTIME)?,
            own: Schedule::from_word(words[site::SCHEDULE])?,
            flags: words[site::FLAGS],
            calls: *words[site::CALLS..].first_chunk()?,
            iterations: *words[site::ITERATIONS..].first_chunk()?,
        })
    }

    /// The schedule for a site's further calls of one class.
    pub fn pick(&self, site: usize, class: usize, schedule: Schedule) {
        self.write(SITES_AT + site * site::WORDS + site::PICKS + class, schedule.word());
    }

    /// The calls that have become whole since the last time.
    pub fn calls(&mut self) -> Vec<Call> {
        let (clock_ns, words) = self.take_from_ring().unwrap_or_default();
        let (mut calls, mut rest) = (Vec::new(), &words[..]);
        while let Some(length) =
            rest.get(part::LENGTH).map(|&it| it as usize).filter(|&it| it >= part::WORDS)
            && let Some(own) = rest.split_off(..length)
        {
            let at = self.waiting.iter().rposition(|it| it[0][part::CALL] == own[part::CALL]);
            let mut parts = at.and_then(|at| self.waiting.remove(at)).unwrap_or_default();
            parts.push(own.to_vec());
            if parts.len() as u64 == own[part::THREADS] {
                calls.extend(Call::of(parts, clock_ns));
            } else {
                self.waiting.push_back(parts);
            }
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING));
        calls
    }

    fn take_from_ring(&mut self) -> Option<(u64, Vec<u64>)> {
        let head = self.words(0, SITES_AT)?;
        let (written, from) = (head[header::WRITTEN], self.read as usize % RING_WORDS);
        let count = written
            .checked_sub(self.read)
            .filter(|it| (1..=RING_WORDS as u64).contains(it))? as usize;
        // A read of a word that is being written may give some of its old bytes.
        self.words(header::WRITTEN, 1).filter(|again| again[0] == written)?;
        let mut words = self.words(RING_AT + from, count.min(RING_WORDS - from))?;
        if words.len() < count {
            words.extend(self.words(RING_AT, count - words.len())?);
        }
        self.read = written;
        self.write(header::READ, written).map(|()| (head[header::CLOCK_NS], words))
    }
}

/// The channels in a folder, each with what its reader keeps of it.
pub(super) struct Channels<T> {
    folder: PathBuf,
    open: BTreeMap<PathBuf, (Channel, T)>,
}

impl<T: Default> Channels<T> {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), open: BTreeMap::new() }
    }

    /// Shows each channel to `read`, and says whether that is for the last time. A channel is removed once
    /// its process has ended, or with `is_over`.
    pub fn poll(&mut self, is_over: bool, mut read: impl FnMut(&mut Channel, &mut T, bool)) {
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            if let Some(process) =
                name.to_string_lossy().split('-').next().and_then(|it| it.parse().ok())
            {
                let new =
                    || Channel { path: entry.path(), process, read: 0, waiting: VecDeque::new() };
                self.open.entry(path).or_insert_with(|| (new(), T::default()));
            }
        }
        self.open.retain(|path, (channel, kept)| {
            let is_last = is_over || has_ended(channel.process);
            read(channel, kept, is_last);
            !(is_last && std::fs::remove_file(path).is_ok())
        });
    }
}
