//! Times a runtime on empty loops, in a process of its own.

use crate::functions::Function::*;
use crate::layout::PROBE_VARIABLE;
use crate::runtime::Runtime;
use crate::system::{_exit, call, now_ns};

const CHUNKS_EACH: u64 = 4096;
/// Other programs only ever add time, so the least of so many counts.
const REPEATS: usize = 7;

/// Prints the nanoseconds that a thread takes for a chunk of `static,1`, and for one of `dynamic,1`.
pub fn run_if_asked() {
    extern "C" fn empty_loop(runtime: &Runtime) {
        let (iterations, mut chunk) = (CHUNKS_EACH * runtime.get(omp_get_num_threads), [0u64; 2]);
        let [first, end] = chunk.each_mut().map(std::ptr::from_mut);
        let [start, next] =
            [GOMP_loop_runtime_start, GOMP_loop_runtime_next].map(|it| runtime.address(it));
        unsafe {
            let mut has_chunk = call!(start, (0u64, iterations, 1u64, first, end) -> bool);
            while has_chunk {
                has_chunk = call!(next, (first, end) -> bool);
            }
            call!(runtime.address(GOMP_loop_end_nowait), ());
        }
    }
    let Some(path) = std::env::var_os(PROBE_VARIABLE) else { return };
    let (runtime, body) = (&Runtime::at(path.into()), empty_loop as extern "C" fn(&Runtime));
    let threads = runtime.get(omp_get_max_threads) as u32;
    for kind in [1u32, 2 | 1 << 31] {
        let time_ns = |_| {
            let start_ns = now_ns();
            unsafe { call!(runtime.address(omp_set_schedule), (kind, 1u32)) };
            unsafe { call!(runtime.address(GOMP_parallel), (body, runtime, threads, 0u32)) };
            now_ns() - start_ns
        };
        println!("{}", (0..REPEATS).map(time_ns).min().unwrap_or(0) as f64 / CHUNKS_EACH as f64);
    }
    _exit(0);
}
