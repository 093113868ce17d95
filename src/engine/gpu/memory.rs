//! Places scenarios and their runs' state in a device's memory.
//!
//! A shader can bind only so much, so the memory comes in arenas. Each has an address space for
//! tables, and a buffer of state for each kernel. A scenario lies in one arena, and a table that
//! several scenarios share lies there once.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use bytemuck::{cast, cast_slice};
use foldhash::HashMap;
use offset_allocator::{Allocation, Allocator};

use super::device::{Buffer, Device, Piece};
use super::kernel::Kernel;
use super::layout::{
    CELL_BYTES, LINE, NO_TABLE, PlanRecord, RECORD_WORDS, ScenarioRecord, WORD_BYTES, Word,
    state_cells,
};
use super::tuning::Tuning;
use crate::engine::planned::Planned;
use crate::engine::queued::QueuedRun;
use crate::scenario::Scenario;

const KERNELS: usize = Kernel::ALL.len();
const MOST_ARENAS: usize = 64;
/// An arena holds at most so many scenarios.
const MOST_SCENARIOS: u32 = 1 << 14;

/// The memory that some runs of one scenario take.
pub(super) struct Needs<'a> {
    runs: &'a [QueuedRun],
    kernels: &'a [Kernel],
    /// The times of the failures, if any. Then the runs' lists of sizes, weights and constants, each once.
    rule_tables: Vec<&'a [Word]>,
    own_words: usize,
    state_lines: [u32; KERNELS],
}

fn rule_table(planned: &Planned) -> &[Word] {
    match (&planned.run.weights, &planned.bold) {
        (Some(weights), _) => cast_slice(weights),
        (_, Some(constants)) => cast_slice(std::slice::from_ref(&**constants)),
        _ => cast_slice(planned.repeats()),
    }
}

impl<'a> Needs<'a> {
    pub fn of(runs: &'a [QueuedRun], kernels: &'a [Kernel]) -> Self {
        let (mut rule_tables, mut state_lines) = (Vec::<&[Word]>::new(), [0; KERNELS]);
        let failures = runs[0].planned.run.scenario.failure_times_s();
        rule_tables.extend((!failures.is_empty()).then(|| cast_slice(failures)));
        for (run, &kernel) in runs.iter().zip(kernels) {
            let table = rule_table(&run.planned);
            if !table.is_empty() && !rule_tables.iter().any(|&it| std::ptr::eq(it, table)) {
                rule_tables.push(table);
            }
            state_lines[kernel as usize] +=
                state_cells(kernel, run.planned.run.scenario.workers()) / LINE;
        }
        let own_words = RECORD_WORDS as usize * (1 + runs.len())
            + rule_tables.iter().map(|it| it.len()).sum::<usize>();
        Self { runs, kernels, rule_tables, own_words, state_lines }
    }

    fn scenario(&self) -> &'a Scenario {
        &self.runs[0].planned.run.scenario
    }

    /// The workload's table and the platform's.
    fn shared_tables(&self) -> [&'a [Word]; 2] {
        [self.scenario().workload.table(), self.scenario().platform.table()].map(cast_slice)
    }

    fn words(&self) -> u64 {
        (self.own_words + self.shared_tables().iter().map(|it| it.len()).sum::<usize>()) as u64
    }

    /// What it takes of the host's memory, and no other scenario shares.
    fn own_bytes(&self, tuning: &Tuning) -> u64 {
        let on_host = self.state_lines.iter().filter(|_| tuning.state_is_on_host);
        let lines: u64 = on_host.map(|&it| u64::from(it)).sum();
        WORD_BYTES * self.own_words as u64 + CELL_BYTES * u64::from(LINE) * lines
    }
}

/// The memory that a scenario has been given.
pub(super) struct Placement {
    pub arena: usize,
    pub banks: u32,
    own_bytes: u64,
    /// The records, then the rule tables.
    own: Option<Allocation>,
    state: [Option<Allocation>; KERNELS],
    shared: [Option<SharedUse>; 2],
}

struct SharedUse {
    key: usize,
    at: u32,
    needs_upload: bool,
}

impl Placement {
    fn records_at(&self) -> u32 {
        self.own.map_or(0, |it| it.offset)
    }

    fn shared_at(&self) -> [u32; 2] {
        self.shared.each_ref().map(|it| it.as_ref().map_or(NO_TABLE, |it| it.at))
    }

    /// The addresses of each run's state and plan.
    pub fn addresses(&self, needs: &Needs) -> impl Iterator<Item = (u32, u32)> {
        let mut next_state = self.state.map(|it| it.map_or(0, |it| LINE * it.offset));
        let (records_at, workers) = (self.records_at(), needs.scenario().workers());
        (1..).zip(needs.kernels).map(move |(record, &kernel)| {
            let state_at = next_state[kernel as usize];
            next_state[kernel as usize] += state_cells(kernel, workers);
            (state_at, records_at + RECORD_WORDS * record)
        })
    }

    /// The scenario's record, then its runs' plans.
    pub fn records(&self, needs: &Needs) -> Vec<[Word; RECORD_WORDS as usize]> {
        let [costs_at, platform_at] = self.shared_at();
        let failures =
            self.rule_tables(needs).next().filter(|_| needs.scenario().failures.is_some());
        let addresses = [costs_at, platform_at, failures.map_or(NO_TABLE, |it| it.0)];
        let mut records = vec![cast(ScenarioRecord::new(needs.scenario(), addresses))];
        records.extend(needs.runs.iter().map(|run| {
            let own = rule_table(&run.planned);
            let at = self.rule_tables(needs).find(|it| std::ptr::eq(it.1, own));
            // Where there are no weights, the rates at time 0 serve, which start a platform's table.
            let at = at.map_or(platform_at, |it| it.0);
            cast::<_, [Word; RECORD_WORDS as usize]>(PlanRecord::new(
                &run.planned,
                self.records_at(),
                at,
            ))
        }));
        records
    }

    fn rule_tables<'a>(&self, needs: &Needs<'a>) -> impl Iterator<Item = (u32, &'a [Word])> {
        let first = self.records_at() + RECORD_WORDS * (1 + needs.runs.len() as u32);
        needs.rule_tables.iter().scan(first, |at, &table| {
            Some((std::mem::replace(at, *at + table.len() as u32), table))
        })
    }

    /// All that must be uploaded.
    pub fn pieces<'a>(&self, needs: &Needs<'a>, records: &'a [Word]) -> Vec<Piece<'a>> {
        let piece = |(at, words), are_records| Piece { arena: self.arena, at, words, are_records };
        let shared = self.shared.iter().zip(needs.shared_tables()).filter_map(|(it, words)| {
            it.as_ref().filter(|it| it.needs_upload).map(|it| (it.at, words))
        });
        let mut pieces: Vec<_> = shared.map(|table| piece(table, false)).collect();
        pieces.push(piece((self.records_at(), records), true));
        pieces.extend(self.rule_tables(needs).map(|table| piece(table, false)));
        pieces
    }
}

/// Tells whether the tables that one thread has placed have been handed to the device yet. Until
/// then, another thread that needs one of them uploads it too.
#[derive(Clone, Default)]
pub(super) struct Upload(Arc<AtomicBool>);

impl Upload {
    pub fn done(&self) {
        self.0.store(true, Ordering::Release);
    }
}

struct SharedTable {
    allocation: Allocation,
    bytes: u64,
    users: u32,
    upload: Upload,
    /// Keeps the address, which is the key, from being given to another table.
    _owner: Weak<dyn Any + Send + Sync>,
}

/// Hands out parts of a buffer, or of several banks, which the device makes longer as needed.
struct Space {
    allocator: Allocator,
    unit_bytes: u64,
    reserved_bytes: u64,
}

impl Space {
    fn new(bytes: u64, unit_bytes: u64, most_parts: u32) -> Self {
        let units = (bytes / unit_bytes) as u32;
        // Each gap between two parts counts too.
        let allocator = Allocator::with_max_allocs(units, 2 * most_parts.min(units) + 4);
        Self { allocator, unit_bytes, reserved_bytes: 0 }
    }

    /// `reserve` is given the bytes that are there, and the bytes that should be.
    fn take(
        &mut self,
        units: u64,
        reserve: impl FnOnce(u64, u64) -> Option<u64>,
    ) -> Option<Allocation> {
        let allocation = self.allocator.allocate(units.try_into().ok()?)?;
        let end_bytes = (u64::from(allocation.offset) + units) * self.unit_bytes;
        if end_bytes > self.reserved_bytes {
            let Some(bytes) = reserve(self.reserved_bytes, end_bytes) else {
                self.allocator.free(allocation);
                return None;
            };
            self.reserved_bytes = bytes;
        }
        Some(allocation)
    }
}

struct Arena {
    banks: u32,
    tables: Space,
    state: [Space; KERNELS],
    shared: HashMap<usize, SharedTable>,
}

pub(super) enum NoRoom {
    ForNow,
    Ever,
}

pub(super) struct Memory {
    tuning: Tuning,
    arenas: Vec<Arena>,
    /// The arena that had room last.
    current: usize,
    /// What the scenarios take of the host's memory.
    live_bytes: u64,
}

impl Memory {
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning, arenas: Vec::new(), current: 0, live_bytes: 0 }
    }

    pub fn place(
        &mut self,
        device: &dyn Device,
        needs: &Needs,
        upload: &Upload,
    ) -> Result<Placement, NoRoom> {
        let Tuning { binding_bytes, banks: most_banks, host_bytes, .. } = self.tuning;
        let table_bytes = WORD_BYTES * needs.words();
        let state_bytes = |lines| CELL_BYTES * u64::from(LINE) * u64::from(lines);
        if table_bytes > binding_bytes * u64::from(most_banks)
            || needs.state_lines.into_iter().any(|lines| state_bytes(lines) > binding_bytes)
        {
            return Err(NoRoom::Ever);
        }
        if self.live_bytes >= host_bytes {
            return Err(NoRoom::ForNow);
        }
        // Reads are fastest from a single bank, so only a scenario that needs more gets more.
        let banks = (2 * table_bytes).div_ceil(binding_bytes).next_power_of_two() as u32;
        let (banks, count) = (banks.min(most_banks), self.arenas.len());
        for arena in (self.current..count).chain(0..self.current).chain([count]) {
            if arena == count {
                let has_spare =
                    self.arenas.iter().any(|it| it.banks == banks && it.shared.is_empty());
                if has_spare || count >= MOST_ARENAS && self.live_bytes > 0 {
                    break;
                }
                self.arenas.push(Arena::new(banks, binding_bytes));
            }
            if self.arenas[arena].banks == banks {
                let mut placement = Placement {
                    arena,
                    banks,
                    own_bytes: needs.own_bytes(&self.tuning),
                    own: None,
                    state: [None; KERNELS],
                    shared: [None, None],
                };
                self.live_bytes += placement.own_bytes;
                if self.fill(device, needs, upload, &mut placement).is_some() {
                    self.current = arena;
                    return Ok(placement);
                }
                self.free(placement);
            }
        }
        Err(if self.live_bytes == 0 { NoRoom::Ever } else { NoRoom::ForNow })
    }

    fn fill(
        &mut self,
        device: &dyn Device,
        needs: &Needs,
        upload: &Upload,
        placement: &mut Placement,
    ) -> Option<()> {
        let (number, binding_bytes) = (placement.arena, self.tuning.binding_bytes);
        let Arena { tables, state, shared, .. } = &mut self.arenas[number];
        let reserve_banks = |have: u64, need: u64| {
            let bytes = need.next_power_of_two().min(need.next_multiple_of(binding_bytes));
            let reserve = |bank: u64| {
                let length = (bytes - bank * binding_bytes).min(binding_bytes);
                device.reserve(number, Buffer::Bank(bank as u32), length)
            };
            (have / binding_bytes..bytes.div_ceil(binding_bytes)).all(reserve).then_some(bytes)
        };
        let Scenario { workload, platform, .. } = needs.scenario();
        let owners: [Weak<dyn Any + Send + Sync>; 2] =
            [Arc::downgrade(workload) as Weak<_>, Arc::downgrade(platform) as Weak<_>];
        let wanted = needs.shared_tables().into_iter().zip(owners).zip(&mut placement.shared);
        for ((words, owner), used) in wanted.filter(|it| !it.0.0.is_empty()) {
            let key = owner.as_ptr().addr();
            let needs_upload = match shared.get_mut(&key) {
                Some(table) => {
                    table.users += 1;
                    let is_ours = Arc::ptr_eq(&table.upload.0, &upload.0);
                    !is_ours && !table.upload.0.load(Ordering::Acquire)
                }
                None => {
                    let allocation = tables.take(words.len() as u64, reserve_banks)?;
                    let (bytes, upload) = (size_of_val(words) as u64, upload.clone());
                    shared.insert(
                        key,
                        SharedTable { allocation, bytes, users: 1, upload, _owner: owner },
                    );
                    self.live_bytes += bytes;
                    true
                }
            };
            *used = Some(SharedUse { key, at: shared[&key].allocation.offset, needs_upload });
        }
        placement.own = Some(tables.take(needs.own_words as u64, reserve_banks)?);
        for (at, kernel) in
            Kernel::ALL.into_iter().enumerate().filter(|it| needs.state_lines[it.0] > 0)
        {
            let reserve = |_, need: u64| {
                let bytes = need.next_power_of_two();
                device.reserve(number, Buffer::State(kernel), bytes).then_some(bytes)
            };
            placement.state[at] = Some(state[at].take(needs.state_lines[at].into(), reserve)?);
        }
        for used in placement.shared.iter().flatten().filter(|it| it.needs_upload) {
            shared.get_mut(&used.key)?.upload = upload.clone();
        }
        Some(())
    }

    pub fn free(&mut self, placement: Placement) {
        let Arena { tables, state, shared, .. } = &mut self.arenas[placement.arena];
        self.live_bytes -= placement.own_bytes;
        placement.own.into_iter().for_each(|it| tables.allocator.free(it));
        for (space, allocation) in state.iter_mut().zip(placement.state) {
            allocation.into_iter().for_each(|it| space.allocator.free(it));
        }
        for SharedUse { key, .. } in placement.shared.into_iter().flatten() {
            let table = shared.get_mut(&key).expect("a table stays while it has users");
            table.users -= 1;
            if table.users == 0 {
                tables.allocator.free(table.allocation);
                self.live_bytes -= table.bytes;
                shared.remove(&key);
            }
        }
    }
}

impl Arena {
    fn new(banks: u32, binding_bytes: u64) -> Self {
        let line_bytes = CELL_BYTES * u64::from(LINE);
        Self {
            banks,
            tables: Space::new(binding_bytes * u64::from(banks), WORD_BYTES, 3 * MOST_SCENARIOS),
            state: Kernel::ALL.map(|_| Space::new(binding_bytes, line_bytes, MOST_SCENARIOS)),
            shared: HashMap::default(),
        }
    }
}
