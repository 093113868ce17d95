//! What a program's files say: whether it can be preloaded into, and where in the source an offset is.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use crate::disk::stored;

fn with_elf<T>(
    path: &Path,
    read: impl FnOnce(&ElfFile64<Endianness, &ReadCache<File>>) -> T,
) -> Option<T> {
    let cache = ReadCache::new(File::open(Some(path).filter(|it| it.is_file())?).ok()?);
    ElfFile64::parse(&cache).ok().map(|elf| read(&elf))
}

/// The file that a word of a command names, directly or on `PATH`.
pub(super) fn find(word: &OsStr) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        std::env::split_paths(&path).filter(|_| Path::new(word).components().count() == 1);
    folders
        .map(|it| it.join(word))
        .chain([word.into()])
        .find(|it| it.is_file())?
        .canonicalize()
        .ok()
}

/// The dynamic linker needs none of its own, and can be run as a program.
pub(super) fn is_static(path: &Path) -> bool {
    let is_linker = path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("ld-"));
    let has_linker = with_elf(path, |elf| {
        elf.elf_program_headers().iter().any(|it| it.p_type(elf.endian()) == object::elf::PT_INTERP)
    });
    has_linker == Some(false) && !is_linker
}

pub(super) fn calls_openmp(path: &Path) -> bool {
    let is_openmp = |name: &str| name.starts_with("GOMP_") || name.starts_with("__kmpc_");
    with_elf(path, |elf| elf.dynamic_symbols().any(|it| it.name().is_ok_and(is_openmp)))
        == Some(true)
}

pub(super) fn checksum(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| stored::checksum(&bytes))
}

#[derive(Default)]
pub(super) struct Location {
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The function, and how far into it.
    pub symbol: Option<(String, u64)>,
}

pub(super) struct Symbols {
    /// Each segment's offsets in the file, and its first address.
    segments: Vec<(Range<u64>, u64)>,
    functions: Vec<(Range<u64>, String)>,
    lines: Option<Loader>,
}

impl Symbols {
    pub fn of(path: &Path) -> Self {
        let segments = with_elf(path, |elf| {
            let placed = elf.segments().map(|it| (it.file_range(), it.address()));
            placed
                .map(|((start, length), address)| (start..start.saturating_add(length), address))
                .collect()
        });
        // Distributions keep a binary's debugging information apart, under its build's id.
        let apart = with_elf(path, |elf| {
            let digits =
                String::from_iter(elf.build_id().ok()??.iter().map(|it| format!("{it:02x}")));
            let (folder, name) = digits.split_at_checked(2)?;
            Some(PathBuf::from(format!("/usr/lib/debug/.build-id/{folder}/{name}.debug")))
        });
        let path = apart.flatten().filter(|it| it.is_file()).unwrap_or_else(|| path.to_owned());
        let functions = with_elf(&path, |elf| {
            let all = elf
                .symbols()
                .chain(elf.dynamic_symbols())
                .filter(|it| it.kind() == SymbolKind::Text);
            all.filter_map(|it| {
                Some((
                    it.address()..it.address().checked_add(it.size())?,
                    it.name().ok()?.to_owned(),
                ))
            })
            .collect()
        });
        let (segments, functions) = (segments.unwrap_or_default(), functions.unwrap_or_default());
        Self { segments, functions, lines: Loader::new(path).ok() }
    }

    /// `is_after_call` says that the offset may be a return address, which can be on the next line.
    pub fn locate(&self, offset: u64, is_after_call: bool) -> Location {
        let Some((offsets, first)) = self.segments.iter().find(|it| it.0.contains(&offset)) else {
            return Location::default();
        };
        let address = first.wrapping_add(offset - offsets.start);
        let function = self.functions.iter().find(|it| it.0.contains(&address));
        let symbol = function.map(|(addresses, name)| {
            (addr2line::demangle_auto(name.into(), None).into_owned(), address - addresses.start)
        });
        let is_start = symbol.as_ref().is_some_and(|it| it.1 == 0);
        let source = self.source(address.wrapping_sub((is_after_call && !is_start).into()));
        let (file, line) = source.unzip();
        Location { file, line, symbol }
    }

    /// A loop's start has no line of its own. It may lie in code that was inlined for the loop's bounds,
    /// so of the inlined calls there, the first that is at a directive counts.
    fn source(&self, address: u64) -> Option<(String, u32)> {
        let (mut frames, mut places) =
            (self.lines.as_ref()?.find_frames(address).ok()?, Vec::new());
        while let Ok(Some(frame)) = frames.next() {
            places.extend(frame.location.and_then(|it| Some((it.file?, it.line?))));
        }
        let at_directive =
            places.iter().find_map(|&(file, line)| Some((file, directive_before(file, line)?)));
        let outside_headers = || places.iter().copied().find(|it| !it.0.starts_with("/usr/"));
        let (file, line) = at_directive.or_else(outside_headers).or(places.last().copied())?;
        Some((file.to_owned(), line))
    }
}

/// The line of an OpenMP directive on or just above this line, if the source is at hand.
fn directive_before(file: &str, line: u32) -> Option<u32> {
    let text = std::fs::read(Some(Path::new(file)).filter(|it| it.is_file())?).ok()?;
    let lines = Vec::from_iter(text.split(|&byte| byte == b'\n').take(line as usize));
    let is_directive = |number: &u32| {
        let text = String::from_utf8_lossy(lines[*number as usize - 1]).to_lowercase();
        text.contains("pragma omp") || text.contains("$omp ")
    };
    (1..=line).rev().take(3).filter(|_| lines.len() == line as usize).find(is_directive)
}
