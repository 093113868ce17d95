//! The library that `loopcast record`, `tune` and `run` preload into an OpenMP program.
//!
//! It stands between the program and its runtime. It counts the calls of each loop, times a sample of
//! them, and may ask the runtime for another schedule. The runtime still hands out every iteration.
//! All statistics and decisions are the command's, which reads what this writes to a channel.
//!
//! `build.rs` compiles it with no dependencies. Its unsafe code rests on one rule: an exported function
//! gets the arguments that the runtime's function of that name would, and passes on the same types.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod agreement;
mod bounds;
mod channel;
mod entry;
mod frame;
mod functions;
mod gomp;
mod kmp;
#[path = "../src/openmp/layout.rs"]
mod layout;
mod probe;
mod process;
mod runtime;
mod site;
mod stopwatch;
mod system;
mod team;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        probe::run_if_asked();
        process::set_up();
    }
    on_load
};
