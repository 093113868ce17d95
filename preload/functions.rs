//! The functions of libgomp and libomp that this library stands in for, or calls.

use std::ffi::CStr;
use std::sync::LazyLock;

use crate::layout::Kind::{Dynamic, Guided};
use crate::layout::{Kind, flag};

/// GCC calls the runtime's `GOMP_` functions, and clang its `__kmpc_` ones. libomp has both.
#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    Gomp,
    Kmp,
}

/// The type in which a loop's bounds are passed.
#[derive(Clone, Copy, PartialEq)]
pub enum Integer {
    I32,
    U32,
    I64,
    U64,
}
use Integer::*;

/// What is done when the program calls a function. A kind of `None` is `schedule(runtime)`.
#[derive(Clone, Copy)]
pub enum Hook {
    Parallel,
    ParallelLoop(Option<Kind>),
    Start(Integer, Option<Kind>),
    /// A loop that is left alone, for the reason that the flag gives.
    Special(Integer, u64),
    Next,
    Barrier,
    /// Each static loop that GCC inlines asks for this.
    TeamSize,
    Fork,
    Dispatch(Integer),
    DispatchNext(Integer),
    StaticInit(Integer),
    StaticFinish,
    Doacross,
}
use Hook::*;

impl Hook {
    pub fn interface(self) -> Interface {
        match self {
            Parallel | ParallelLoop(_) | Start(..) | Special(..) | Next | Barrier | TeamSize => {
                Interface::Gomp
            }
            _ => Interface::Kmp,
        }
    }
}

/// Gives a macro the exported functions with their hooks, those that ask GCC's runtime for a chunk, and
/// those that are only called.
macro_rules! with_functions {
    ($then:ident) => {
        $then! {
            hooked {
                GOMP_parallel => Parallel,
                GOMP_parallel_loop_dynamic GOMP_parallel_loop_nonmonotonic_dynamic
                    => ParallelLoop(Some(Dynamic)),
                GOMP_parallel_loop_guided GOMP_parallel_loop_nonmonotonic_guided
                    => ParallelLoop(Some(Guided)),
                GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_runtime
                GOMP_parallel_loop_maybe_nonmonotonic_runtime => ParallelLoop(None),
                GOMP_loop_dynamic_start GOMP_loop_nonmonotonic_dynamic_start
                    => Start(I64, Some(Dynamic)),
                GOMP_loop_guided_start GOMP_loop_nonmonotonic_guided_start
                    => Start(I64, Some(Guided)),
                GOMP_loop_runtime_start GOMP_loop_nonmonotonic_runtime_start
                GOMP_loop_maybe_nonmonotonic_runtime_start => Start(I64, None),
                GOMP_loop_ull_dynamic_start GOMP_loop_ull_nonmonotonic_dynamic_start
                    => Start(U64, Some(Dynamic)),
                GOMP_loop_ull_guided_start GOMP_loop_ull_nonmonotonic_guided_start
                    => Start(U64, Some(Guided)),
                GOMP_loop_ull_runtime_start GOMP_loop_ull_nonmonotonic_runtime_start
                GOMP_loop_ull_maybe_nonmonotonic_runtime_start => Start(U64, None),
                GOMP_loop_ordered_start GOMP_loop_ordered_static_start
                GOMP_loop_ordered_dynamic_start GOMP_loop_ordered_guided_start
                GOMP_loop_ordered_runtime_start => Special(I64, flag::ORDERED),
                GOMP_loop_ull_ordered_start GOMP_loop_ull_ordered_static_start
                GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_guided_start
                GOMP_loop_ull_ordered_runtime_start => Special(U64, flag::ORDERED),
                GOMP_loop_doacross_start GOMP_loop_doacross_static_start
                GOMP_loop_doacross_dynamic_start GOMP_loop_doacross_guided_start
                GOMP_loop_doacross_runtime_start GOMP_loop_ull_doacross_start
                GOMP_loop_ull_doacross_static_start GOMP_loop_ull_doacross_dynamic_start
                GOMP_loop_ull_doacross_guided_start GOMP_loop_ull_doacross_runtime_start
                    => Special(U64, flag::DOACROSS),
                GOMP_loop_start => Special(I64, flag::SCAN),
                GOMP_loop_ull_start => Special(U64, flag::SCAN),
                GOMP_barrier GOMP_loop_end => Barrier,
                omp_get_num_threads => TeamSize,
                __kmpc_fork_call => Fork,
                __kmpc_dispatch_init_4 => Dispatch(I32),
                __kmpc_dispatch_init_4u => Dispatch(U32),
                __kmpc_dispatch_init_8 => Dispatch(I64),
                __kmpc_dispatch_init_8u => Dispatch(U64),
                __kmpc_dispatch_next_4 => DispatchNext(I32),
                __kmpc_dispatch_next_4u => DispatchNext(U32),
                __kmpc_dispatch_next_8 => DispatchNext(I64),
                __kmpc_dispatch_next_8u => DispatchNext(U64),
                __kmpc_for_static_init_4 => StaticInit(I32),
                __kmpc_for_static_init_4u => StaticInit(U32),
                __kmpc_for_static_init_8 => StaticInit(I64),
                __kmpc_for_static_init_8u => StaticInit(U64),
                __kmpc_for_static_fini => StaticFinish,
                __kmpc_doacross_init => Doacross,
            }
            next {
                GOMP_loop_dynamic_next GOMP_loop_nonmonotonic_dynamic_next
                GOMP_loop_guided_next GOMP_loop_nonmonotonic_guided_next
                GOMP_loop_runtime_next GOMP_loop_nonmonotonic_runtime_next
                GOMP_loop_maybe_nonmonotonic_runtime_next
                GOMP_loop_ull_dynamic_next GOMP_loop_ull_nonmonotonic_dynamic_next
                GOMP_loop_ull_guided_next GOMP_loop_ull_nonmonotonic_guided_next
                GOMP_loop_ull_runtime_next GOMP_loop_ull_nonmonotonic_runtime_next
                GOMP_loop_ull_maybe_nonmonotonic_runtime_next
            }
            called {
                GOMP_loop_static_start GOMP_loop_static_next GOMP_loop_ull_static_start
                GOMP_loop_ull_static_next GOMP_loop_end_nowait __kmpc_barrier omp_get_level
                omp_get_thread_num omp_get_max_threads omp_get_schedule omp_set_schedule
                omp_get_cancellation
            }
        }
    };
}
pub(crate) use with_functions;

macro_rules! declare {
    (hooked { $($($name:ident)+ => $hook:expr,)* } next { $($next:ident)* } called { $($called:ident)* }) => {
        #[expect(non_camel_case_types)]
        #[derive(Clone, Copy)]
        #[repr(u32)]
        pub enum Function { $($($name,)+)* $($next,)* $($called,)* }

        const ALL: &[Function] = &[$($(Function::$name,)+)* $(Function::$next,)* $(Function::$called,)*];
        const NAMES: &[&str] = &[
            $($(concat!(stringify!($name), "\0"),)+)*
            $(concat!(stringify!($next), "\0"),)*
            $(concat!(stringify!($called), "\0"),)*
        ];

        impl Function {
            pub fn hook(self) -> Hook {
                match self {
                    $($(Self::$name)|+ => $hook,)*
                    _ => Next,
                }
            }
        }
    };
}
with_functions!(declare);

impl Function {
    pub fn all() -> impl Iterator<Item = Self> {
        ALL.iter().copied()
    }

    pub fn is_monotonic(self) -> bool {
        // Searching the name in each call would take as long as a short loop.
        static ALL_ANSWERS: LazyLock<Vec<bool>> =
            LazyLock::new(|| NAMES.iter().map(|it| !it.contains("nonmonotonic")).collect());
        ALL_ANSWERS[self as usize]
    }

    pub fn name(self) -> &'static CStr {
        CStr::from_bytes_with_nul(NAMES[self as usize].as_bytes()).unwrap_or_default()
    }
}
