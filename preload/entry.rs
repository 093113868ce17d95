//! The exported functions. Each is a few instructions, since a hook needs the caller's address, and
//! most calls must then reach the runtime with their arguments untouched.

use std::arch::naked_asm;
use std::ffi::c_int;

use crate::frame::{Frame, Next};
use crate::functions::{Function, Hook, with_functions};
use crate::layout::flag;
use crate::system::{call, close_library};
use crate::team::{Caller, Member};
use crate::{gomp, kmp, process};

macro_rules! export {
    (hooked { $($($name:ident)+ => $hook:expr,)* } next { $($next:ident)* } called $called:tt) => {
        $($(export!($name, save_and_route, "mov r11d, {}", "mov w9, #{}");)+)*
        $(export!($next, next_chunk, "mov rdx, [rsp]\n mov ecx, {}", "mov x2, x30\n mov w3, #{}");)*
    };
    ($name:ident, $target:ident, $x86:literal, $arm:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!($x86, "jmp {}", const Function::$name as u32, sym $target);
            #[cfg(target_arch = "aarch64")]
            naked_asm!($arm, "b {}", const Function::$name as u32, sym $target);
        }
    };
}
with_functions!(export);

/// Makes a [`Frame`] and calls [`route`]. Then it jumps to the address that this gives, or returns if it is 0.
#[unsafe(naked)]
unsafe extern "C" fn save_and_route() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        ".cfi_def_cfa_offset 64",
        "mov rdi, rsp; mov esi, r11d; call {}; mov r11, rax",
        "pop rdi; pop rsi; pop rdx; pop rcx; pop r8; pop r9; pop rax",
        ".cfi_def_cfa_offset 8",
        "test r11, r11; jz 2f; jmp r11",
        "2: ret",
        ".cfi_endproc",
        sym route
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x0, x1, [sp, #-80]!; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]",
        "stp x6, x7, [sp, #48]; stp x29, x30, [sp, #64]",
        ".cfi_def_cfa_offset 80; .cfi_offset x29, -16; .cfi_offset x30, -8",
        "mov x0, sp; mov w1, w9; bl {}; mov x16, x0",
        "ldp x29, x30, [sp, #64]; ldp x6, x7, [sp, #48]; ldp x4, x5, [sp, #32]",
        "ldp x2, x3, [sp, #16]; ldp x0, x1, [sp], #80",
        ".cfi_def_cfa_offset 0",
        "cbz x16, 2f; br x16",
        "2: ret",
        ".cfi_endproc",
        sym route
    );
}

unsafe extern "C" fn route(frame: Frame, function: Function) -> usize {
    let hook = function.hook();
    // A region is known by its body. The call that starts it may be a jump, which leaves no address.
    let address = match hook {
        Hook::Parallel | Hook::ParallelLoop(_) => unsafe { frame.argument(0) as usize },
        Hook::Fork => unsafe { frame.argument(2) as usize },
        _ => frame.caller(),
    };
    let Some(caller) = Caller::at(address, hook.interface()) else {
        return answer_without_runtime(frame, function);
    };
    if matches!(hook, Hook::ParallelLoop(_) | Hook::Start(..)) && function.is_monotonic() {
        caller.place.site().inspect(|it| it.set(flag::MONOTONIC));
    }
    let next = unsafe {
        match hook {
            _ if !caller.place.is_in_program && !matches!(hook, Hook::Barrier) => Next::Forward,
            Hook::Parallel => gomp::parallel(frame, caller),
            Hook::ParallelLoop(kind) => gomp::parallel_loop(frame, caller, kind),
            Hook::Start(integer, kind) => gomp::start(frame, caller, integer, kind),
            Hook::Special(integer, flag) => gomp::special(frame, caller, integer, flag),
            Hook::Barrier => gomp::barrier(frame, caller, function),
            Hook::TeamSize => gomp::team_size(caller),
            Hook::Fork => kmp::fork(frame, caller),
            Hook::Dispatch(integer) => kmp::dispatch(frame, caller, integer),
            Hook::DispatchNext(integer) => kmp::next(frame, caller, function, integer),
            Hook::StaticInit(integer) => kmp::static_init(frame, caller, integer),
            Hook::StaticFinish => kmp::static_finish(caller),
            Hook::Doacross => kmp::doacross(caller),
            Hook::Next => Next::Forward,
        }
    };
    match next {
        Next::Forward => caller.runtime.address(function),
        Next::Return => 0,
    }
}

/// A library that works with or without OpenMP may have found this library's function.
fn answer_without_runtime(frame: Frame, function: Function) -> usize {
    if !matches!(function.hook(), Hook::TeamSize) {
        eprintln!(
            "loopcast: no OpenMP runtime has {:?}; run the program without loopcast",
            function.name()
        );
        std::process::abort();
    }
    frame.answer(1);
    0
}

/// This runs for every chunk, so the usual case comes first and saves no registers.
unsafe extern "C" fn next_chunk(
    first: *mut u64,
    end: *mut u64,
    caller: usize,
    function: Function,
) -> bool {
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn of_other_loop(
        first: *mut u64,
        end: *mut u64,
        caller: usize,
        function: Function,
    ) -> bool {
        let Some(caller) = Caller::at(caller, function.hook().interface()) else {
            std::process::abort()
        };
        unsafe {
            gomp::start_combined(caller, first, end)
                .unwrap_or_else(|| call!(caller.runtime.address(function), (first, end) -> bool))
        }
    }
    match Member::current() {
        Some(member) if member.gomp_loop.get() == first as usize => unsafe {
            gomp::next(member, first, end)
        },
        _ => unsafe { of_other_loop(first, end, caller, function) },
    }
}

/// Another library may come to lie where this one was.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: usize) -> c_int {
    let result = unsafe { close_library(handle) };
    process::forget_addresses();
    result
}
