//! A device with an H100's lanes and memory that simulates nothing, for measuring how it is fed.
//!
//! It follows the orders as the shaders would, on a thread of its own, and makes the results up.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use bytemuck::{cast, cast_slice, pod_read_unaligned};
use foldhash::HashMap;

use crate::engine::gpu::device::{Buffer, Device, Dispatch, Piece, Round};
use crate::engine::gpu::layout::{
    ALLOWED_STEPS, Cell, HEADER_CELLS, NEW, Order, OrdersHeader, PlanRecord, RECORD_WORDS,
    ResultsHeader,
};
use crate::engine::gpu::{Arithmetic, Choice, Kernel, Tuning, host_share_bytes};
use crate::error::{Error, Result};
use crate::scenario::random::Seed;

const MEMORY_BYTES: u64 = 78 << 30;
/// A wide step is taken to hand out this many chunks, or one for every second worker.
const BATCH: u32 = 16;

/// 132 multiprocessors hold about a thousand lanes each. A round of 10 ms is taken to have 2,048 steps,
/// and a wide step to last four times as long.
pub(super) fn tuning() -> Tuning {
    let steps_by_kernel = Kernel::ALL.map(|it| if it.is_wide() { 512 } else { 2048 });
    let (arithmetic, lanes, workgroup_size) = (Arithmetic::Native, 1 << 17, 64);
    Tuning {
        choice: Choice { arithmetic, lanes, workgroup_size, steps_by_kernel },
        binding_bytes: 1 << 30,
        banks: 28,
        host_bytes: host_share_bytes(),
        state_is_on_host: false,
        wide_from: Tuning::WIDE_FROM,
        tallies: false,
    }
}

/// An arena, and the address of a plan in it.
type RunKey = (usize, u32);

enum Command {
    Upload(Vec<(RunKey, PlanRecord)>),
    Submit(Round),
}

pub(super) struct StandIn {
    buffers: Mutex<HashMap<(usize, Buffer), u64>>,
    commands: Sender<Command>,
    results: Mutex<Receiver<Vec<Cell>>>,
}

impl StandIn {
    pub fn new() -> Self {
        let ((commands, inbox), (outbox, results)) = (channel(), channel());
        std::thread::spawn(move || {
            let mut runs = Runs::default();
            for command in inbox {
                match command {
                    Command::Upload(plans) => runs.plans.extend(plans),
                    Command::Submit(round) => drop(outbox.send(runs.advance(&round))),
                }
            }
        });
        Self { buffers: Mutex::default(), commands, results: Mutex::new(results) }
    }
}

fn gone<T>(_: T) -> Error {
    Error::failure("the stand-in for a GPU failed")
}

impl Device for StandIn {
    fn reserve(&self, arena: usize, buffer: Buffer, bytes: u64) -> bool {
        let mut buffers = self.buffers.lock().expect("nothing panics with it");
        let fits = buffers.values().sum::<u64>() + bytes <= MEMORY_BYTES;
        buffers.extend(fits.then_some(((arena, buffer), bytes)));
        fits
    }

    fn upload(&self, pieces: &[Piece]) -> Result<()> {
        let plans = pieces.iter().filter(|it| it.are_records).flat_map(|piece| {
            let records = piece.words.chunks(RECORD_WORDS as usize).zip(0..).skip(1);
            records.map(|(words, at)| {
                ((piece.arena, piece.at + RECORD_WORDS * at), pod_read_unaligned(cast_slice(words)))
            })
        });
        self.commands.send(Command::Upload(plans.collect())).map_err(gone)
    }

    fn submit(&self, round: &Round) -> Result<()> {
        self.commands.send(Command::Submit(round.clone())).map_err(gone)
    }

    fn wait(&self, read: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        read(&self.results.lock().map_err(gone)?.recv().map_err(gone)?)
    }
}

#[derive(Default)]
struct Runs {
    plans: HashMap<RunKey, PlanRecord>,
    /// The chunks that each unfinished run has in all, and those that it has left.
    progress: HashMap<RunKey, (u32, u32)>,
}

impl Runs {
    fn advance(&mut self, round: &Round) -> Vec<Cell> {
        let mut results = Vec::with_capacity(round.result_cells());
        for dispatch in &round.dispatches {
            let orders = &round.orders[dispatch.orders.clone()];
            let OrdersHeader { round, count, .. } = cast(orders[0]);
            let mut header =
                ResultsHeader { round, lanes_ended: dispatch.invocations, ..Default::default() };
            let mut items = Vec::new();
            for &order in &orders[1..=count as usize] {
                self.follow(dispatch, cast(order), &mut header, &mut items);
            }
            header.count = items.len() as u32;
            results.extend(cast::<_, [Cell; HEADER_CELLS]>(header).into_iter().chain(items));
            results.resize(dispatch.results.end, Cell::default());
        }
        results
    }

    fn follow(
        &mut self,
        dispatch: &Dispatch,
        order: Order,
        header: &mut ResultsHeader,
        items: &mut Vec<Cell>,
    ) {
        let key = (dispatch.arena, order.plan_at);
        if order.flags & NEW != 0 {
            // The host only knows roughly how long these are: from half to twice what it expects.
            let is_rough =
                matches!(dispatch.kernel, Kernel::Weighted | Kernel::Measured | Kernel::Adaptive);
            let octaves = (Seed(order.id.into()).nth(0).0 % 201) as f64 / 100.0 - 1.0;
            let chunks = f64::from(self.plans[&key].all_chunks)
                * if is_rough { octaves.exp2() } else { 1.0 };
            self.progress.insert(key, (chunks.ceil() as u32, chunks.ceil() as u32));
        }
        let Some((all, left)) = self.progress.get_mut(&key) else { return };
        let batch = if dispatch.kernel.is_wide() {
            BATCH.min(self.plans[&key].workers.div_ceil(2))
        } else {
            1
        };
        let chunks = (*left).min(batch * (order.flags & ALLOWED_STEPS));
        header.steps += chunks.div_ceil(batch);
        header.chunks += chunks;
        *left -= chunks;
        if *left == 0 {
            let [low, high]: [u32; 2] = cast(1.0_f64);
            items.extend([[order.id, *all, low, high], Cell::default()]);
            self.progress.remove(&key);
        }
    }
}
