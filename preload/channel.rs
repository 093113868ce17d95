//! The process's end of its channel. No file stays open, and the mapping outlives a crash.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::layout::{self, *};
use crate::system::{map, now_ns};

pub struct Channel {
    words: &'static [AtomicU64],
    /// The paths that it holds, each with the word after its end.
    paths: Mutex<Vec<(PathBuf, usize)>>,
    writing: Mutex<()>,
}

impl Channel {
    pub fn create(folder: &Path) -> Option<Self> {
        let path = folder.join(format!("{}-{}", std::process::id(), now_ns()));
        let words = map(&std::fs::File::create_new(path).ok()?, CHANNEL_WORDS)?;
        let hundred_ns = |_| {
            let start_ns = now_ns();
            (0..100).map(|_| now_ns()).fold(0, u64::max) - start_ns
        };
        words[header::CLOCK_NS].store((0..5).map(hundred_ns).min()? / 100, Relaxed);
        words[header::RANK].store(mpi_rank().map_or(0, |rank| rank + 1), Relaxed);
        Some(Self { words, paths: Mutex::default(), writing: Mutex::default() })
    }

    /// Where the path starts.
    fn path(&self, path: &Path) -> Option<u64> {
        let (mut paths, bytes) = (self.paths.lock().ok()?, path.as_os_str().as_bytes());
        let length = bytes.len() / 8 + 1;
        if let Some((_, end)) = paths.iter().find(|it| it.0 == path) {
            return Some((end - length) as u64);
        }
        let start = paths.last().map_or(0, |it| it.1);
        let room = self.words[PATHS_AT..RING_AT].get(start..start + length)?;
        for (word, part) in room.iter().zip(bytes.chunks(8)) {
            let mut padded = [0; 8];
            padded[..part.len()].copy_from_slice(part);
            word.store(u64::from_ne_bytes(padded), Relaxed);
        }
        paths.push((path.to_owned(), start + length));
        Some(start as u64)
    }

    /// The number and the words of a new site, unless the table is full. One thread calls this at a time.
    pub fn add_site(
        &self,
        (binary, offset): (&Path, u64),
        runtime: &Path,
    ) -> Option<(u64, &'static [AtomicU64])> {
        let number = self.words[header::SITES].load(Relaxed);
        let words =
            self.words[SITES_AT..PATHS_AT].chunks(layout::site::WORDS).nth(number as usize)?;
        words[site::OFFSET].store(offset, Relaxed);
        words[site::BINARY].store(self.path(binary)?, Relaxed);
        words[site::RUNTIME].store(self.path(runtime)?, Relaxed);
        self.words[header::SITES].store(number + 1, Release);
        Some((number, words))
    }

    /// Puts a thread's part of a call in the ring, or drops it if the command is behind.
    pub fn send(&self, part: &[u64]) {
        let _turn = self.writing.lock();
        let [written, read] =
            [header::WRITTEN, header::READ].map(|at| self.words[at].load(Acquire));
        let end = written + part.len() as u64;
        if end.wrapping_sub(read) <= RING_WORDS as u64 {
            for (at, &word) in (written as usize..).zip(part) {
                self.words[RING_AT + at % RING_WORDS].store(word, Relaxed);
            }
            self.words[header::WRITTEN].store(end, Release);
        }
    }
}
