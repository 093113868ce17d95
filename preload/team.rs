//! The threads of one outermost parallel region, and what each does at the start of a loop.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::agreement::Agreement;
use crate::bounds::Bounds;
use crate::functions::Function::{
    omp_get_cancellation, omp_get_level, omp_get_num_threads, omp_get_thread_num,
};
use crate::functions::{Integer, Interface};
use crate::layout::{Kind, Schedule, flag, part};
use crate::process::{Place, Process, SETTINGS};
use crate::runtime::Runtime;
use crate::site::Site;
use crate::stopwatch::Stopwatch;
use crate::system::thread_word;

/// Agreeing costs a little for each call. A region goes without until it has had a loop with
/// another schedule, one that takes so long, or so many loops.
const LONG_NS: f64 = 50_000.0;
const MANY_LOOPS: u64 = 64;

/// The code that has called an exported function.
#[derive(Clone, Copy)]
pub struct Caller {
    pub place: &'static Place,
    pub runtime: &'static Runtime,
}

impl Caller {
    #[inline]
    pub fn at(address: usize, interface: Interface) -> Option<Self> {
        let (process, team) = (Process::this(), Member::current().map(|it| it.team.runtime));
        let place = process.place(address, interface, team);
        // After a jump in place of a call, the address may be in code that has no runtime.
        let runtime = place.runtime().or(team).or_else(|| process.last_runtime())?;
        Some(Self { place, runtime })
    }

    /// This thread's state, if the code is in an outermost region and in no other.
    #[inline]
    pub fn member(self) -> Option<&'static Member> {
        let member = Member::current().filter(|it| std::ptr::eq(it.team.runtime, self.runtime));
        member.filter(|_| self.runtime.get(omp_get_level) == 1)
    }

    /// As `member`, for the start of a loop. With none, the loop is only counted.
    pub fn member_for(self, call: &LoopCall) -> Option<&'static Member> {
        self.member().or_else(|| {
            if SETTINGS.records() && self.runtime.get(omp_get_thread_num) == 0 {
                let why =
                    if self.runtime.get(omp_get_level) > 1 { flag::NESTED } else { flag::NO_TEAM };
                let site = self.place.site()?;
                site.note(call.own, call.flags & !flag::STEERABLE | why);
                site.count(call.bounds.iterations);
            }
            None
        })
    }
}

/// One call of a loop, as the program has asked for it.
#[derive(Clone, Copy)]
pub struct LoopCall {
    pub bounds: Bounds,
    pub own: Schedule,
    pub flags: u64,
}

impl LoopCall {
    /// With no kind, it has `schedule(runtime)`.
    pub fn steerable(runtime: &Runtime, bounds: Bounds, kind: Option<Kind>, size: u64) -> Self {
        let own = kind.map_or_else(|| runtime.schedule(), |kind| Schedule::new(kind, size));
        let flags = if bounds.is_near_limits { flag::NEAR_LIMITS } else { flag::STEERABLE };
        Self { bounds, own, flags: flags | if kind.is_none() { flag::RUNTIME } else { 0 } }
    }

    /// One whose iterations cannot be seen.
    pub fn hidden(kind: Kind, flags: u64) -> Self {
        Self { bounds: Bounds::new(Integer::I64, 0, 0, 1), own: Schedule::new(kind, 0), flags }
    }
}

/// What every thread reads comes first, and so shares a cache line.
#[repr(C)]
pub struct Team {
    runtime: &'static Runtime,
    place: &'static Place,
    /// The number of its first call. Those of other teams are far away.
    first_call: u64,
    can_cancel: bool,
    steers: bool,
    agreement: Agreement,
}

impl Team {
    /// `None` for a nested region, which is only counted.
    pub fn new(Caller { place, runtime }: Caller) -> Option<Self> {
        static TEAMS: AtomicU64 = AtomicU64::new(1);
        if runtime.get(omp_get_level) > 0 {
            if SETTINGS.records() {
                let site = place.site()?;
                site.note(Schedule::new(Kind::Static, 0), flag::REGION | flag::NESTED);
                site.count(0);
            }
            return None;
        }
        Some(Self {
            runtime,
            place,
            first_call: TEAMS.fetch_add(1, Relaxed).wrapping_mul(0xd134_2543_de82_ef95),
            can_cancel: runtime.get(omp_get_cancellation) != 0,
            steers: SETTINGS.steers() && place.may_need_steering(),
            agreement: Agreement::default(),
        })
    }

    /// Runs one thread's part of the region.
    pub fn join(&self, body: impl FnOnce(&Member)) {
        let member = Member {
            // SAFETY: the member is dropped before the team, and nothing keeps a reference to either.
            team: unsafe { &*std::ptr::from_ref(self) },
            thread: self.runtime.get(omp_get_thread_num),
            threads: self.runtime.get(omp_get_num_threads),
            calls: self.first_call.into(),
            loops: 0.into(),
            first_loop: None.into(),
            has_static_loop: false.into(),
            has_moved_static: false.into(),
            stretch: None.into(),
            stopwatch: None.into(),
            gomp_loop: 0.into(),
            gomp_next: 0.into(),
            combined: None.into(),
            kmp_loop: 0.into(),
            is_doacross: false.into(),
        };
        let outer =
            unsafe { thread_word().replace(std::ptr::from_ref(&member).expose_provenance()) };
        body(&member);
        member.stop();
        unsafe { thread_word().write(outer) };
        if let Some(site) = member.first_loop.get() {
            let is_alone = member.loops.get() == 1 && !member.has_static_loop.get();
            site.set(if is_alone { flag::ALONE } else { flag::NOT_ALONE });
        }
        if member.thread == 0 {
            self.place.note_run(member.loops.get() >= MANY_LOOPS);
        }
    }
}

/// A loop that GCC has combined with its region: its place, kind, and first value, end, step and chunk size.
pub type Combined = (Caller, Option<Kind>, [u64; 4]);

/// One thread of a team.
pub struct Member {
    team: &'static Team,
    thread: u64,
    pub threads: u64,
    /// Loops and stretches so far, and loops alone. All members count alike.
    calls: Cell<u64>,
    loops: Cell<u64>,
    first_loop: Cell<Option<&'static Site>>,
    pub has_static_loop: Cell<bool>,
    /// Whether the last loop was static, and ran under another schedule.
    has_moved_static: Cell<bool>,
    /// Where the code since the last barrier began, until it comes to a loop.
    stretch: Cell<Option<&'static Site>>,
    pub stopwatch: RefCell<Option<Stopwatch>>,
    /// The running loop is known by the address of a variable that each of its requests passes.
    pub gomp_loop: Cell<usize>,
    pub kmp_loop: Cell<usize>,
    /// The runtime's function for that loop's requests.
    pub gomp_next: Cell<usize>,
    pub combined: Cell<Option<Combined>>,
    pub is_doacross: Cell<bool>,
}

impl Member {
    /// It must not be kept after the exported function has returned.
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        unsafe { (*thread_word() as *const Self).as_ref() }
    }

    /// Whether a loop may be left without a last request, so that its end cannot be seen.
    pub fn can_cancel(&self) -> bool {
        self.team.can_cancel
    }

    /// Starts the code after a barrier or at a region's start, which may hold inlined static loops.
    pub fn start_stretch(&self, place: &Place, flags: u64) {
        self.calls.set(self.calls.get().wrapping_add(1));
        let site = place.site().filter(|it| !it.has(flag::LEADS_TO_LOOP));
        if let Some(site) = site {
            let call = LoopCall::hidden(Kind::Static, flags);
            self.count_and_time(site, &call, call.own);
        }
        self.stretch.set(site);
    }

    /// Returns the schedule to run in place of the program's own. `barrier` waits for the team.
    pub fn start_loop(
        &self,
        place: &Place,
        mut call: LoopCall,
        barrier: impl FnOnce(),
    ) -> Option<Schedule> {
        if let Some(stretch) = self.stretch.take() {
            stretch.set(flag::LEADS_TO_LOOP);
            self.stopwatch.take();
        }
        self.stop();
        // The last loop had always been alone. This one may rely on the threads that it should have had.
        if self.has_moved_static.take() {
            barrier();
        }
        self.calls.set(self.calls.get().wrapping_add(1));
        self.loops.set(self.loops.get() + 1);
        if self.can_cancel() {
            call.flags = call.flags & !flag::STEERABLE | flag::CANCELLABLE;
        }
        let is_steerable = call.flags & flag::STEERABLE != 0;
        let site = (is_steerable || SETTINGS.records()).then(|| place.site()).flatten();
        if self.loops.get() == 1 && !self.has_static_loop.get() {
            self.first_loop.set(site);
        } else {
            [site, self.first_loop.take()]
                .into_iter()
                .flatten()
                .for_each(|it| it.set(flag::NOT_ALONE));
        }
        let size = (call.bounds.iterations, self.threads);
        let choose =
            || site.filter(|_| is_steerable && size.0 > 0)?.pick(call.own, size, SETTINGS.adapts);
        // A compiler may copy a loop's start, so threads can be at different sites of the same loop.
        let other = self
            .team
            .steers
            .then(|| self.team.agreement.agree(self.loops.get(), self.threads, choose));
        let other = other.flatten();
        self.has_moved_static.set(other.is_some() && call.own.is_static());
        if let Some(site) = site {
            let matters =
                || other.is_some() || site.expected_ns(size.0) > LONG_NS || choose().is_some();
            if self.thread == 0 && SETTINGS.steers() && matters() {
                self.team.place.note_run(true);
            }
            self.count_and_time(site, &call, other.unwrap_or(call.own));
        }
        other
    }

    fn count_and_time(&self, site: &'static Site, call: &LoopCall, running: Schedule) {
        if self.thread == 0 {
            site.note(call.own, call.flags);
            if SETTINGS.records() {
                site.count(call.bounds.iterations);
            }
        }
        if let Some(sampling) =
            site.sample(self.calls.get(), call.bounds.iterations, self.threads, SETTINGS.adapts)
        {
            let mut head = [0; part::WORDS];
            head[part::CALL] = self.calls.get();
            head[part::THREAD] = self.thread;
            head[part::THREADS] = self.threads;
            head[part::SCHEDULE] = running.word();
            self.stopwatch.replace(Some(Stopwatch::start(site, head, call.bounds, sampling)));
        }
    }

    /// Ends the timing of the present loop or stretch.
    #[inline]
    pub fn stop(&self) {
        self.stretch.set(None);
        if self.stopwatch.borrow().is_some() {
            self.stopwatch.take().into_iter().for_each(Stopwatch::stop);
        }
    }
}
