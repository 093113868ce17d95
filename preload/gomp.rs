//! The hooks for code that GCC has compiled.

use crate::bounds::Bounds;
use crate::frame::{Frame, Next};
use crate::functions::Function::{self, *};
use crate::functions::Integer;
use crate::layout::{Kind, flag};
use crate::process::SETTINGS;
use crate::system::call;
use crate::team::{Caller, Combined, LoopCall, Member, Team};

#[repr(C, align(64))]
struct Region {
    body: usize,
    data: u64,
    team: Team,
    caller: Caller,
    combined: Option<Combined>,
}

unsafe fn run_region(frame: Frame, caller: Caller, combined: Option<Combined>, flags: u64) -> Next {
    extern "C" fn on_each_thread(region: &Region) {
        region.team.join(|member| {
            member.combined.set(region.combined);
            if region.combined.is_none() && SETTINGS.records() {
                member.start_stretch(region.caller.place, flag::REGION);
            }
            unsafe { call!(region.body, (region.data)) }
        });
    }
    // A cancellable loop must not be started late, as a thread may never come to it.
    let can_wait = |_: &Team| combined.is_none() || caller.runtime.get(omp_get_cancellation) == 0;
    let Some(team) = Team::new(caller).filter(can_wait) else { return Next::Forward };
    let [body, data, threads] = unsafe { frame.arguments() };
    let region = Region { team, caller, body: body as usize, data, combined };
    let start: extern "C" fn(&Region) = on_each_thread;
    unsafe {
        call!(caller.runtime.address(GOMP_parallel), (start, &region, threads as u32, flags as u32))
    };
    Next::Return
}

pub unsafe fn parallel(frame: Frame, caller: Caller) -> Next {
    unsafe { run_region(frame, caller, None, frame.argument(3)) }
}

/// Runs a plain region instead, in which each thread starts the loop at its first request.
pub unsafe fn parallel_loop(frame: Frame, caller: Caller, kind: Option<Kind>) -> Next {
    let [_, _, _, first, end, step, size] = unsafe { frame.arguments() };
    let flags = unsafe { frame.argument(6 + usize::from(kind.is_some())) };
    unsafe { run_region(frame, caller, Some((caller, kind, [first, end, step, size])), flags) }
}

/// `None` unless this is the first request of a combined loop.
pub unsafe fn start_combined(asking: Caller, first: *mut u64, end: *mut u64) -> Option<bool> {
    let member = asking.member()?;
    let (caller, kind, values) = member.combined.take()?;
    let request = Request { integer: Integer::I64, is_up: true, values, chunk: [first, end] };
    Some(unsafe { request.start(member, caller, request.call(caller, kind)) })
}

/// The arguments that start a loop.
#[derive(Clone, Copy)]
struct Request {
    integer: Integer,
    /// For an unsigned loop, whose step has no sign.
    is_up: bool,
    /// The first value, the end, the step and the chunk size.
    values: [u64; 4],
    /// Where a chunk's first value and end go.
    chunk: [*mut u64; 2],
}

impl Request {
    unsafe fn read(frame: Frame, integer: Integer, has_size: bool) -> Self {
        let from = usize::from(integer == Integer::U64);
        let argument = |at| unsafe { frame.argument(from + at) };
        Self {
            integer,
            is_up: unsafe { frame.argument(0) } as u8 != 0,
            values: [0, 1, 2, 3].map(argument),
            chunk: [3, 4].map(|at| argument(at + usize::from(has_size)) as *mut u64),
        }
    }

    fn bounds(&self) -> Bounds {
        let [first, end, step, _] = self.values;
        let step = match (self.integer, self.is_up) {
            (Integer::U64, true) => step.into(),
            (Integer::U64, false) => -i128::from(step.wrapping_neg()),
            _ => self.integer.value(step),
        };
        Bounds::new(self.integer, self.integer.value(first), self.integer.value(end), step)
    }

    fn call(&self, caller: Caller, kind: Option<Kind>) -> LoopCall {
        LoopCall::steerable(caller.runtime, self.bounds(), kind, self.values[3])
    }

    unsafe fn start(&self, member: &Member, caller: Caller, call: LoopCall) -> bool {
        let (runtime, [from, to, step, own_size], [first, end]) =
            (caller.runtime, self.values, self.chunk);
        let barrier = || unsafe { call!(runtime.address(GOMP_barrier), ()) };
        let (kind, size) = match member.start_loop(caller.place, call, barrier) {
            Some(other) if other.kind == Kind::Static => (Some(Kind::Static), 0),
            Some(other) => (Some(other.kind), other.chunk(call.bounds.iterations, member.threads)),
            None => ((call.flags & flag::RUNTIME == 0).then_some(call.own.kind), own_size),
        };
        // In both runtimes the `nonmonotonic` functions are other names for these.
        let [start, next] = match (kind, self.integer) {
            (None, Integer::U64) => [GOMP_loop_ull_runtime_start, GOMP_loop_ull_runtime_next],
            (None, _) => [GOMP_loop_runtime_start, GOMP_loop_runtime_next],
            (Some(Kind::Static), Integer::U64) => {
                [GOMP_loop_ull_static_start, GOMP_loop_ull_static_next]
            }
            (Some(Kind::Static), _) => [GOMP_loop_static_start, GOMP_loop_static_next],
            (Some(Kind::Guided), Integer::U64) => {
                [GOMP_loop_ull_guided_start, GOMP_loop_ull_guided_next]
            }
            (Some(Kind::Guided), _) => [GOMP_loop_guided_start, GOMP_loop_guided_next],
            (_, Integer::U64) => [GOMP_loop_ull_dynamic_start, GOMP_loop_ull_dynamic_next],
            (_, _) => [GOMP_loop_dynamic_start, GOMP_loop_dynamic_next],
        }
        .map(|it| runtime.address(it));
        let request = || unsafe {
            match (kind, self.integer) {
                (None, Integer::U64) => {
                    call!(start, (self.is_up, from, to, step, first, end) -> bool)
                }
                (None, _) => call!(start, (from, to, step, first, end) -> bool),
                (_, Integer::U64) => {
                    call!(start, (self.is_up, from, to, step, size, first, end) -> bool)
                }
                (_, _) => call!(start, (from, to, step, size, first, end) -> bool),
            }
        };
        if member.can_cancel() {
            return request();
        }
        member.gomp_loop.set(first as usize);
        member.gomp_next.set(next);
        unsafe { hand_out(member, first, end, request) }
    }
}

pub unsafe fn start(frame: Frame, caller: Caller, integer: Integer, kind: Option<Kind>) -> Next {
    let request = unsafe { Request::read(frame, integer, kind.is_some()) };
    let call = request.call(caller, kind);
    let Some(member) = caller.member_for(&call) else { return Next::Forward };
    frame.answer(unsafe { request.start(member, caller, call) }.into())
}

/// This runs for every chunk, so the usual cases do the least.
#[inline(always)]
pub unsafe fn next(member: &Member, first: *mut u64, end: *mut u64) -> bool {
    #[inline(never)]
    unsafe fn slowly(
        member: &Member,
        first: *mut u64,
        end: *mut u64,
        answer: Option<bool>,
    ) -> bool {
        let request = || {
            answer.unwrap_or_else(|| unsafe { call!(member.gomp_next.get(), (first, end) -> bool) })
        };
        unsafe { hand_out(member, first, end, request) }
    }
    // SAFETY: a request runs none of the program's code, and its own calls of hooks are passed on.
    let stopwatch = unsafe { &mut *member.stopwatch.as_ptr() };
    if stopwatch.as_ref().is_some_and(|it| !it.is_steady) {
        return unsafe { slowly(member, first, end, None) };
    }
    let has_chunk = unsafe { call!(member.gomp_next.get(), (first, end) -> bool) };
    has_chunk && stopwatch.as_mut().is_none_or(|it| unsafe { it.takes_whole(*first, *end) })
        || unsafe { slowly(member, first, end, Some(has_chunk)) }
}

/// `request` has the runtime write a chunk to `first` and `end`.
unsafe fn hand_out(
    member: &Member,
    first: *mut u64,
    end: *mut u64,
    request: impl FnOnce() -> bool,
) -> bool {
    let has_chunk = match &mut *member.stopwatch.borrow_mut() {
        None => request(),
        Some(stopwatch) => {
            let bounds = stopwatch.bounds;
            let chunk =
                || request().then(|| unsafe { bounds.distance(*first)..bounds.distance(*end) });
            let write = |it: std::ops::Range<u64>| unsafe {
                (*first, *end) = (bounds.value(it.start), bounds.value(it.end));
            };
            stopwatch.next(chunk).map(write).is_some()
        }
    };
    if !has_chunk {
        member.gomp_loop.set(0);
        member.stop();
    }
    has_chunk
}

/// Such a loop is timed until the next barrier.
pub unsafe fn special(frame: Frame, caller: Caller, integer: Integer, flags: u64) -> Next {
    let mut call = LoopCall::hidden(Kind::Other, flags);
    if flags == flag::ORDERED {
        call.bounds = unsafe { Request::read(frame, integer, false) }.bounds();
    }
    let barrier = || unsafe { call!(caller.runtime.address(GOMP_barrier), ()) };
    caller.member_for(&call).inspect(|it| _ = it.start_loop(caller.place, call, barrier));
    Next::Forward
}

pub unsafe fn barrier(frame: Frame, caller: Caller, function: Function) -> Next {
    let member = SETTINGS.records().then(|| caller.member()).flatten();
    let Some(member) = member else { return Next::Forward };
    member.stop();
    unsafe { call!(caller.runtime.address(function), ()) };
    member.start_stretch(caller.place, flag::AFTER_BARRIER);
    frame.answer(0)
}

pub fn team_size(caller: Caller) -> Next {
    let is_news = Member::current().is_some_and(|it| !it.has_static_loop.get());
    is_news.then(|| caller.member()).flatten().inspect(|it| it.has_static_loop.set(true));
    Next::Forward
}
