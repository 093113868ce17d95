//! The C library's functions that Rust's own library does not wrap.

use std::arch::{asm, global_asm};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicU64;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> usize;
    fn dlsym(scope: usize, name: *const c_char) -> usize;
    safe fn dlerror() -> *const c_char;
    fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    fn getrusage(who: c_int, usage: &mut [u64; 18]) -> c_int;
    fn posix_fallocate(file: c_int, from: i64, bytes: i64) -> c_int;
    fn mmap(
        at: usize,
        bytes: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        from: i64,
    ) -> *mut c_void;
    pub safe fn pthread_atfork(before: usize, parent: usize, child: extern "C" fn()) -> c_int;
    pub safe fn _exit(code: c_int) -> !;
}

/// Calls the C function at an address. The arguments and the result must have that function's types.
macro_rules! call {
    ($address:expr, ($($argument:expr),*) $(-> $result:ty)?) => {{
        let function: extern "C" fn($(call!(@type $argument)),*) $(-> $result)? =
            std::mem::transmute_copy::<usize, _>(&$address);
        function($($argument),*)
    }};
    (@type $argument:expr) => { _ };
}
pub(crate) use call;

/// Where names are looked up.
#[derive(Clone, Copy)]
pub struct Scope(usize);

impl Scope {
    /// The program and its shared libraries, after this one.
    pub const GLOBAL: Self = Self(usize::MAX);

    /// A library and those that it needs. It stays loaded until this is closed.
    pub fn open(path: &Path, may_load: bool) -> Option<Self> {
        let (path, [lazy, no_load]) = (CString::new(path.as_os_str().as_bytes()).ok()?, [1, 4]);
        found(unsafe { dlopen(path.as_ptr(), if may_load { lazy } else { lazy | no_load }) })
            .map(Self)
    }

    pub fn find(self, name: &CStr) -> Option<usize> {
        found(unsafe { dlsym(self.0, name.as_ptr()) })
    }

    pub fn close(self) {
        unsafe { close_library(self.0) };
    }
}

/// A failure must not show in the program's own next `dlerror`.
fn found(address: usize) -> Option<usize> {
    (address != 0).then_some(address).or_else(|| {
        dlerror();
        None
    })
}

/// The C library's `dlclose`, which this library's hides.
pub unsafe fn close_library(handle: usize) -> c_int {
    Scope::GLOBAL.find(c"dlclose").map_or(0, |close| unsafe { call!(close, (handle) -> c_int) })
}

fn read_clock(clock: c_int) -> u64 {
    let mut time = [0; 2];
    unsafe { clock_gettime(clock, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

pub fn now_ns() -> u64 {
    read_clock(1)
}

/// The time for which this thread has had a core, and how often it has given that up by itself.
pub fn thread_usage() -> (u64, u64) {
    let (mut usage, of_thread, thread_clock, voluntary_switches) = ([0; 18], 1, 3, 16);
    unsafe { getrusage(of_thread, &mut usage) };
    (read_clock(thread_clock), usage[voluntary_switches])
}

/// Maps a new file for good. Its blocks are taken first, as a full disk would otherwise kill the program.
pub fn map(file: &File, words: usize) -> Option<&'static [AtomicU64]> {
    let (bytes, file, read_write, shared) = (8 * words, file.as_raw_fd(), 3, 1);
    let has_room = unsafe { posix_fallocate(file, 0, bytes as i64) } == 0;
    let start = has_room.then(|| unsafe { mmap(0, bytes, read_write, shared, file, 0) })?;
    (start as isize != -1).then(|| unsafe { std::slice::from_raw_parts(start.cast(), words) })
}

global_asm!(
    ".pushsection .tbss, \"awT\", %nobits",
    ".balign 8; .globl loopcast_thread_word; .hidden loopcast_thread_word",
    "loopcast_thread_word: .zero 8",
    ".popsection"
);

/// A word of this thread's own, which starts as 0. In a library, Rust's `thread_local!` makes a call that
/// takes as long as a chunk of an empty loop. One that is preloaded needs none.
#[inline(always)]
pub fn thread_word() -> *mut usize {
    let address;
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!(
            "mov {0}, qword ptr fs:[0]; add {0}, qword ptr [rip + loopcast_thread_word@GOTTPOFF]",
            out(reg) address, options(pure, nomem, nostack)
        );
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!(
            "adrp {0}, :gottprel:loopcast_thread_word; ldr {0}, [{0}, :gottprel_lo12:loopcast_thread_word]",
            "mrs {1}, tpidr_el0; add {0}, {0}, {1}",
            out(reg) address, out(reg) _, options(pure, nomem, nostack)
        );
    }
    address
}
