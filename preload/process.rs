//! What the library knows of this process: its settings, and the places that have called it.
//!
//! No lock is held while the linker is asked, since a thread inside `dlopen` may be running a loop.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::channel::Channel;
use crate::functions::Interface;
use crate::layout::{self, ADAPT_VARIABLE, FOLDER_VARIABLE, PLAN_VARIABLE};
use crate::runtime::{self, Mapping, Runtime, containing};
use crate::site::Site;
use crate::system::pthread_atfork;

pub struct Settings {
    folder: Option<PathBuf>,
    pub adapts: bool,
    plan: Vec<[u64; 4]>,
}

impl Settings {
    pub fn steers(&self) -> bool {
        self.adapts || !self.plan.is_empty()
    }

    /// Whether loops that cannot be steered are of interest too.
    pub fn records(&self) -> bool {
        self.folder.is_some() && !self.adapts
    }
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let plan = std::env::var(PLAN_VARIABLE).unwrap_or_default();
    let numbers = Vec::from_iter(plan.split(' ').map_while(|it| it.parse().ok()));
    Settings {
        folder: std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from),
        adapts: std::env::var_os(ADAPT_VARIABLE).is_some(),
        plan: numbers.as_chunks().0.to_vec(),
    }
});

static PROCESS: AtomicPtr<Process> = AtomicPtr::new(null_mut());
/// How often a library has been closed.
static GENERATION: AtomicU64 = AtomicU64::new(0);

pub fn set_up() {
    // A child starts afresh, with a channel of its own and no lock that another thread held.
    extern "C" fn in_child() {
        PROCESS.store(null_mut(), Release);
    }
    LazyLock::force(&SETTINGS);
    pthread_atfork(0, 0, in_child);
}

pub fn forget_addresses() {
    GENERATION.fetch_add(1, Release);
}

/// The code of one file, with the runtime that it calls through one interface.
struct Binary {
    code: Mapping,
    stamp: Option<u64>,
    interface: Interface,
    runtime: Option<&'static Runtime>,
}

/// An address from which the runtime is called.
pub struct Place {
    key: usize,
    generation: AtomicU64,
    binary: &'static Binary,
    /// False for the runtime's own calls, and this library's.
    pub is_in_program: bool,
    site: OnceLock<Option<&'static Site>>,
    /// For a region: 0 until it has run, and 2 once a run has needed steering.
    steering: AtomicU8,
}

#[derive(Default)]
struct Known {
    /// The binaries that have been found since a library was last closed come after so many others.
    generation: u64,
    stale: usize,
    binaries: Vec<&'static Binary>,
    runtimes: Vec<&'static Runtime>,
    places: BTreeMap<(usize, usize), &'static Place>,
    sites: BTreeMap<(PathBuf, Option<u64>, u64), Option<&'static Site>>,
}

pub struct Process {
    /// Each place lies in one of the two slots that its key gives, unless others have pushed it out.
    recent: Box<[[AtomicPtr<Place>; 2]]>,
    known: Mutex<Known>,
    channel: OnceLock<Option<Channel>>,
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Process {
    #[inline]
    pub fn this() -> &'static Self {
        unsafe { PROCESS.load(Acquire).as_ref() }.unwrap_or_else(Self::start)
    }

    #[cold]
    fn start() -> &'static Self {
        let recent = (0..1 << 12).map(|_| Default::default()).collect();
        let new = leak(Self { recent, known: Mutex::default(), channel: OnceLock::new() });
        let _ = PROCESS.compare_exchange(
            null_mut(),
            std::ptr::from_ref(new).cast_mut(),
            AcqRel,
            Acquire,
        );
        Self::this()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn owns(&self, channel: &Channel) -> bool {
        self.channel.get().and_then(Option::as_ref).is_some_and(|own| std::ptr::eq(own, channel))
    }

    pub fn last_runtime(&self) -> Option<&'static Runtime> {
        self.known().runtimes.last().copied()
    }

    /// `team` is the runtime of the region that this thread is in.
    #[inline]
    pub fn place(
        &self,
        address: usize,
        interface: Interface,
        team: Option<&'static Runtime>,
    ) -> &'static Place {
        let (key, generation) = (2 * address + interface as usize, GENERATION.load(Acquire));
        let slots = &self.recent[key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52];
        let mut recent = slots.iter().filter_map(|slot| unsafe { slot.load(Acquire).as_ref() });
        recent.find(|it| it.key == key && it.generation.load(Relaxed) == generation).unwrap_or_else(
            || {
                let place = self.find_place(key, self.binary(address, interface, team, generation));
                place.generation.store(generation, Relaxed);
                slots[1]
                    .store(slots[0].swap(std::ptr::from_ref(place).cast_mut(), AcqRel), Release);
                place
            },
        )
    }

    #[cold]
    fn find_place(&self, key: usize, binary: &'static Binary) -> &'static Place {
        let is_in_program = binary.runtime.is_some_and(|it| it.code != binary.code);
        let (generation, site, steering) = Default::default();
        let new = || leak(Place { key, generation, binary, is_in_program, site, steering });
        self.known().places.entry((key, std::ptr::from_ref(binary).addr())).or_insert_with(new)
    }

    #[cold]
    fn binary(
        &self,
        address: usize,
        interface: Interface,
        team: Option<&'static Runtime>,
        generation: u64,
    ) -> &'static Binary {
        let is_it = |it: &Binary| it.interface == interface && it.code.addresses.contains(&address);
        let mut known = self.known();
        if known.generation < generation {
            (known.generation, known.stale) = (generation, known.binaries.len());
        }
        if let Some(binary) = known.binaries[known.stale..].iter().find(|it| is_it(it)) {
            return binary;
        }
        drop(known);
        let mappings = runtime::mappings();
        let code = containing(&mappings, address).cloned().unwrap_or_default();
        let stamp = layout::stamp(&code.path);
        let mut known = self.known();
        let is_same = |it: &&Binary| is_it(it) && (&it.code, it.stamp) == (&code, stamp);
        let binary = match known.binaries.iter().position(is_same) {
            Some(at) => {
                known.stale -= usize::from(at < known.stale);
                known.binaries.remove(at)
            }
            None => {
                drop(known);
                let runtime = self.runtime(&code, interface, team, &mappings);
                known = self.known();
                leak(Binary { code, stamp, interface, runtime })
            }
        };
        known.binaries.push(binary);
        binary
    }

    fn runtime(
        &self,
        code: &Mapping,
        interface: Interface,
        team: Option<&'static Runtime>,
        mappings: &[Mapping],
    ) -> Option<&'static Runtime> {
        if code.addresses.contains(&(set_up as *const () as usize)) {
            return None;
        }
        let known =
            |code: &Mapping| self.known().runtimes.iter().copied().find(|it| it.code == *code);
        // A team's threads must not wait for the linker, whose lock the first of them may hold.
        let is_only = |team: &&Runtime| {
            let named = |it: &&Mapping| {
                let name = it.path.file_name().unwrap_or_default().to_string_lossy();
                ["libgomp", "libomp", "libiomp"].iter().any(|it| name.starts_with(it))
            };
            mappings.iter().filter(named).all(|it| it.path == team.code.path)
        };
        known(code).or(team.filter(is_only)).or_else(|| {
            let theirs = runtime::bound_to(&code.path, interface, mappings)?;
            known(&theirs).or_else(|| {
                let (new, mut all) = (Runtime::open(theirs, false), self.known());
                // Another thread may have been faster, and runtimes are compared by their addresses.
                all.runtimes.iter().copied().find(|it| it.code == new.code).or_else(|| {
                    all.runtimes.push(leak(new));
                    all.runtimes.last().copied()
                })
            })
        })
    }

    #[cold]
    fn site(&'static self, address: usize, binary: &Binary) -> Option<&'static Site> {
        let Binary { code, stamp, runtime, .. } = binary;
        let offset = code.offset + (address - code.addresses.start) as u64;
        let channel = self.channel.get_or_init(|| Channel::create(SETTINGS.folder.as_ref()?));
        let planned = SETTINGS.plan.iter().find(|it| (Some(it[0]), it[1]) == (*stamp, offset));
        let new = || {
            let site = match channel {
                Some(channel) => {
                    let (number, words) =
                        channel.add_site((&code.path, offset), &(*runtime)?.code.path)?;
                    Site::new(Some((channel, number)), words)
                }
                None => planned
                    .map(|_| Site::new(None, leak([0; layout::site::WORDS].map(AtomicU64::new))))?,
            };
            planned.inspect(|it| site.follow(it[2], it[3]));
            Some(leak(site))
        };
        *self.known().sites.entry((code.path.clone(), *stamp, offset)).or_insert_with(new)
    }
}

impl Place {
    pub fn runtime(&self) -> Option<&'static Runtime> {
        self.binary.runtime
    }

    pub fn may_need_steering(&self) -> bool {
        self.steering.load(Relaxed) != 1
    }

    pub fn note_run(&self, needs_steering: bool) {
        let state = 1 + u8::from(needs_steering);
        if self.steering.load(Relaxed) < state {
            self.steering.fetch_max(state, Relaxed);
        }
    }

    /// `None` if there is nothing to record or to steer here.
    #[inline]
    pub fn site(&self) -> Option<&'static Site> {
        let find = || Process::this().site(self.key / 2, self.binary);
        *self.site.get_or_init(|| self.is_in_program.then(find).flatten())
    }
}
