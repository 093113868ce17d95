//! The hooks for code that clang has compiled.

use std::ffi::c_int;

use crate::bounds::Bounds;
use crate::frame::{Frame, Next};
use crate::functions::Function::{self, __kmpc_barrier, __kmpc_fork_call};
use crate::functions::Integer;
use crate::layout::{Kind, Schedule, flag};
use crate::system::call;
use crate::team::{Caller, LoopCall, Member, Team};

/// A region that shares more variables than this is left alone.
const MOST_VARIABLES: usize = 64;
/// libomp's numbers for schedules, and their modifiers.
const STATIC_CHUNKED: u32 = 33;
const STATIC: u32 = 34;
const DYNAMIC: u32 = 35;
const GUIDED: u32 = 36;
const RUNTIME: u32 = 37;
const AUTO: u32 = 38;
const ORDERED: std::ops::Range<u32> = 64..80;
const MONOTONIC: u32 = 1 << 29;
const NONMONOTONIC: u32 = 1 << 30;
/// In place of a loop's address, until its first request.
const STARTING: usize = 1;

#[repr(C, align(64))]
struct Region {
    body: usize,
    count: usize,
    team: Team,
    variables: [u64; MOST_VARIABLES],
}

pub unsafe fn fork(frame: Frame, caller: Caller) -> Next {
    extern "C" fn on_each_thread(global: usize, local: usize, region: &Region) {
        // In C, a function does not notice arguments past its own.
        macro_rules! with_all {
            ($($at:literal)*) => { call!(region.body, (global, local $(, region.variables[$at])*)) };
        }
        region.team.join(|_| match region.count {
            ..=8 => unsafe { with_all!(0 1 2 3 4 5 6 7) },
            _ => unsafe {
                with_all!(
                    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30
                    31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58
                    59 60 61 62 63
                )
            },
        });
    }
    let [location, count, body] = unsafe { frame.arguments() };
    let count = count as u32 as usize;
    let Some(team) = Team::new(caller).filter(|_| count <= MOST_VARIABLES) else {
        return Next::Forward;
    };
    let mut region = Region { team, body: body as usize, count, variables: [0; MOST_VARIABLES] };
    (0..count).for_each(|at| region.variables[at] = unsafe { frame.argument(3 + at) });
    type Body = extern "C" fn(usize, usize, &Region);
    let fork: unsafe extern "C" fn(u64, c_int, Body, ...) =
        unsafe { std::mem::transmute(caller.runtime.address(__kmpc_fork_call)) };
    unsafe { fork(location, 1, on_each_thread, &raw const region) };
    Next::Return
}

/// libomp's bounds include the last value.
fn bounds(integer: Integer, [first, last, step]: [i128; 3]) -> Bounds {
    Bounds::new(integer, first, last + step.signum(), step)
}

/// A step or a chunk size, which has a sign even in an unsigned loop.
fn signed(integer: Integer, bits: u64) -> i128 {
    if integer.is_narrow() { Integer::I32 } else { Integer::I64 }.value(bits)
}

unsafe fn read(integer: Integer, at: u64) -> i128 {
    integer.value(unsafe {
        if integer.is_narrow() { (*(at as *const u32)).into() } else { *(at as *const u64) }
    })
}

unsafe fn write(integer: Integer, at: u64, value: u64) {
    unsafe {
        if integer.is_narrow() {
            *(at as *mut u32) = value as u32
        } else {
            *(at as *mut u64) = value
        }
    }
}

/// Returns the thread's state, and any other schedule.
unsafe fn start_loop(
    frame: Frame,
    caller: Caller,
    mut call: LoopCall,
) -> Option<(&'static Member, Option<Schedule>)> {
    let (member, [location, thread]) = (caller.member_for(&call)?, unsafe { frame.arguments() });
    if member.is_doacross.take() {
        call.flags = flag::DOACROSS;
    }
    let barrier =
        || unsafe { call!(caller.runtime.address(__kmpc_barrier), (location, thread as c_int)) };
    Some((member, member.start_loop(caller.place, call, barrier)))
}

pub unsafe fn dispatch(frame: Frame, caller: Caller, integer: Integer) -> Next {
    let [_, _, number, first, last, step, size] = unsafe { frame.arguments() };
    let bounds =
        bounds(integer, [integer.value(first), integer.value(last), signed(integer, step)]);
    let steerable = |kind| {
        LoopCall::steerable(caller.runtime, bounds, kind, signed(integer, size).max(0) as u64)
    };
    let call = match number as u32 & !(MONOTONIC | NONMONOTONIC) {
        DYNAMIC => steerable(Some(Kind::Dynamic)),
        GUIDED => steerable(Some(Kind::Guided)),
        RUNTIME => steerable(None),
        AUTO => LoopCall { bounds, ..LoopCall::hidden(Kind::Auto, 0) },
        other => {
            let why = if ORDERED.contains(&other) { flag::ORDERED } else { 0 };
            LoopCall { bounds, ..LoopCall::hidden(Kind::Other, why) }
        }
    };
    if number as u32 & MONOTONIC != 0 {
        caller.place.site().inspect(|it| it.set(flag::MONOTONIC));
    }
    let is_doacross = Member::current().is_some_and(|it| it.is_doacross.get());
    let Some((member, other)) = (unsafe { start_loop(frame, caller, call) }) else {
        return Next::Forward;
    };
    if let Some(other) = other {
        let number = match other.kind {
            Kind::Static => STATIC,
            Kind::Guided => GUIDED | MONOTONIC,
            _ => DYNAMIC | MONOTONIC,
        };
        unsafe { frame.set_argument(2, number.into()) };
        unsafe { frame.set_argument(6, other.chunk(bounds.iterations, member.threads)) };
    }
    let may_cut = call.flags & flag::STEERABLE != 0 && !is_doacross && !member.can_cancel();
    member.kmp_loop.set(if may_cut && member.stopwatch.borrow().is_some() { STARTING } else { 0 });
    Next::Forward
}

pub unsafe fn next(frame: Frame, caller: Caller, function: Function, integer: Integer) -> Next {
    let Some(member) = Member::current().filter(|it| it.stopwatch.borrow().is_some()) else {
        return Next::Forward;
    };
    let [location, thread, is_last, first, last, step] = unsafe { frame.arguments() };
    let address = caller.runtime.address(function);
    let request = || unsafe {
        call!(address, (location, thread as c_int, is_last, first, last, step) -> c_int) != 0
    };
    if member.kmp_loop.get() == STARTING {
        member.kmp_loop.set(first as usize);
    }
    let has_chunk = if member.kmp_loop.get() == first as usize {
        let mut stopwatch = member.stopwatch.borrow_mut();
        let Some(stopwatch) = stopwatch.as_mut() else { return Next::Forward };
        let bounds = stopwatch.bounds;
        let distance = |at| bounds.distance(unsafe { read(integer, at) } as u64);
        let chunk = stopwatch.next(|| {
            request().then(|| distance(first)..distance(last).wrapping_add(bounds.stride))
        });
        chunk.is_some_and(|chunk| unsafe {
            write(integer, first, bounds.value(chunk.start));
            write(integer, last, bounds.value(chunk.end.wrapping_sub(bounds.stride)));
            true
        })
    } else if caller.member().is_some() {
        request()
    } else {
        return Next::Forward;
    };
    if !has_chunk {
        member.kmp_loop.set(0);
        member.stop();
    }
    frame.answer(has_chunk.into())
}

pub unsafe fn static_init(frame: Frame, caller: Caller, integer: Integer) -> Next {
    let [_, _, number, _, first, last, _, step, size] = unsafe { frame.arguments() };
    let values = unsafe { [read(integer, first), read(integer, last), signed(integer, step)] };
    let is_chunked = number as u32 & !(MONOTONIC | NONMONOTONIC) == STATIC_CHUNKED;
    let own = Schedule::new(
        Kind::Static,
        if is_chunked { signed(integer, size).max(0) as u64 } else { 0 },
    );
    unsafe {
        start_loop(frame, caller, LoopCall { bounds: bounds(integer, values), own, flags: 0 })
    };
    Next::Forward
}

pub fn static_finish(caller: Caller) -> Next {
    caller.member().inspect(|it| it.stop());
    Next::Forward
}

/// The loop that starts next has dependences between its iterations.
pub fn doacross(caller: Caller) -> Next {
    caller.member().inspect(|it| it.is_doacross.set(true));
    Next::Forward
}
