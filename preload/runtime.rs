//! Finds the OpenMP runtime that a piece of code would have called without this library.
//!
//! A process may have several: each Python wheel brings its own, and loads it privately.

use std::ffi::{OsStr, c_int};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::functions::{Function, Interface};
use crate::layout::{Kind, Schedule};
use crate::system::{Scope, call};

/// A line of `/proc/self/maps`.
#[derive(Clone, PartialEq, Default)]
pub struct Mapping {
    pub addresses: Range<usize>,
    pub offset: u64,
    pub path: PathBuf,
    is_code: bool,
    is_readable: bool,
}

pub fn mappings() -> Vec<Mapping> {
    let parse = |line: &[u8]| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || std::str::from_utf8(fields.next()?).ok();
        let ((from, to), access, offset) = (text()?.split_once('-')?, text()?, text()?);
        let [from, to, offset] = [from, to, offset].map(|it| usize::from_str_radix(it, 16).ok());
        Some(Mapping {
            addresses: from?..to?,
            offset: offset? as u64,
            is_code: access.contains('x'),
            is_readable: access.contains('r'),
            path: OsStr::from_bytes(fields.nth(2)?.trim_ascii_start()).into(),
        })
    };
    let all = std::fs::read("/proc/self/maps").unwrap_or_default();
    all.split(|&byte| byte == b'\n').filter_map(parse).collect()
}

pub fn containing(mappings: &[Mapping], address: usize) -> Option<&Mapping> {
    mappings.iter().find(|it| it.addresses.contains(&address))
}

/// The file of the runtime that the linker has bound `binary` to, or will.
pub fn bound_to(binary: &Path, interface: Interface, mappings: &[Mapping]) -> Option<Mapping> {
    // Functions that every runtime has, and that this library does not hide.
    let name = match interface {
        Interface::Gomp => c"GOMP_critical_start",
        Interface::Kmp => c"__kmpc_global_thread_num",
    };
    let own = Scope::open(binary, false).and_then(|scope| {
        let address = scope.find(name);
        scope.close();
        address
    });
    let [global, own] = [Scope::GLOBAL.find(name), own].map(|it| containing(mappings, it?));
    // The global one comes first, unless it was loaded after the linker had bound the binary.
    let is_bound = |own: &&Mapping| {
        global.is_none_or(|global| global != *own && points_into(binary, own, mappings))
    };
    own.filter(is_bound).or(global).cloned()
}

/// Whether the binary's data, where the linker writes, holds an address in this code.
fn points_into(binary: &Path, code: &Mapping, mappings: &[Mapping]) -> bool {
    let bytes = binary.metadata().map_or(0, |it| it.len());
    let is_data = |it: &&Mapping| it.path == binary && it.is_readable && !it.is_code;
    mappings.iter().filter(is_data).any(|data| {
        let words = data.addresses.clone().step_by(8);
        let mut within_file = words.take(bytes.saturating_sub(data.offset) as usize / 8);
        within_file
            .any(|at| code.addresses.contains(&unsafe { (at as *const usize).read_volatile() }))
    })
}

pub struct Runtime {
    pub code: Mapping,
    addresses: Vec<usize>,
}

impl Runtime {
    /// It stays loaded from now on.
    pub fn open(code: Mapping, may_load: bool) -> Self {
        let scope = Scope::open(&code.path, may_load).unwrap_or(Scope::GLOBAL);
        let find = |it: Function| scope.find(it.name()).or_else(|| Scope::GLOBAL.find(it.name()));
        let addresses = Function::all().map(|it| find(it).unwrap_or(missing as *const () as usize));
        Self { code, addresses: addresses.collect() }
    }

    pub fn at(path: PathBuf) -> Self {
        Self::open(Mapping { path, ..Mapping::default() }, true)
    }

    pub fn address(&self, function: Function) -> usize {
        self.addresses[function as usize]
    }

    /// Calls one of the `omp_get_` functions that take no argument.
    pub fn get(&self, function: Function) -> u64 {
        unsafe { call!(self.address(function), () -> c_int) as u64 }
    }

    /// What `schedule(runtime)` means now.
    pub fn schedule(&self) -> Schedule {
        let (mut kind, mut size): (u32, c_int) = (0, 0);
        unsafe { call!(self.address(Function::omp_get_schedule), (&mut kind, &mut size)) };
        let kind = match kind & !(1 << 31) {
            1 => Kind::Static,
            2 => Kind::Dynamic,
            3 => Kind::Guided,
            4 => Kind::Auto,
            _ => Kind::Other,
        };
        Schedule::new(kind, size.max(0) as u64)
    }
}

extern "C" fn missing() {
    eprintln!("loopcast: the OpenMP runtime lacks a function; run the program without loopcast");
    std::process::abort();
}
