//! The `loopcast` command.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

/// The system's allocator. When that fails, the process ends with a message, where Rust would abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn or_exit(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        // Neither of these calls allocates.
        let _ = writeln!(
            std::io::stderr(),
            "error: out of memory: a further {} MiB are needed; raise the limit, or make the job smaller",
            bytes.div_ceil(1 << 20)
        );
        signal_hook::low_level::exit(1);
    }
    block
}

// SAFETY: every call is passed on to `System` as it came, and nothing unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        or_exit(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

fn main() -> std::process::ExitCode {
    // On a machine with no desktop, Mesa's layer for choosing a display's GPU prints errors.
    let runtime_folder = std::env::var_os("XDG_RUNTIME_DIR").unwrap_or_default();
    if cfg!(target_os = "linux") && !std::path::Path::new(&runtime_folder).is_absolute() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    loopcast::command()
}
