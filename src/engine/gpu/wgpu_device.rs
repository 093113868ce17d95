//! The real [`Device`]: buffers, uploads and dispatches through wgpu.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytemuck::cast_slice;
use foldhash::HashMap;
use wgpu::BufferUsages as Usage;

use super::context::Gpu;
use super::device::{Buffer, Device, Piece, Round, lock};
use super::kernel::Kernel;
use super::layout::{CELL_BYTES, Cell, HEADER_CELLS, WORD_BYTES};
use super::shader::Variant;
use super::tuning::Tuning;
use crate::error::Result;

const STORAGE: Usage = Usage::STORAGE.union(Usage::COPY_SRC).union(Usage::COPY_DST);
/// Uploads go through buffers of at most this size.
const STAGING_BYTES: usize = 32 << 20;
/// A buffer of this size or more is made only if as much again as `HEADROOM_BYTES` would fit. That
/// leaves room for the rounds' own buffers, and for others who use the card.
const LARGE_BYTES: u64 = 32 << 20;
const HEADROOM_BYTES: u64 = 256 << 20;
/// After the device has refused a buffer, it is not asked for one as large for so long.
const REFUSAL_LASTS: Duration = Duration::from_secs(1);

pub(super) struct WgpuDevice {
    gpu: Gpu,
    tuning: Tuning,
    arenas: Mutex<Arenas>,
    rounds: Mutex<Rounds>,
}

#[derive(Default)]
struct Arenas {
    buffers: HashMap<(usize, Buffer), wgpu::Buffer>,
    /// What the next submission copies: first each outgrown buffer to its successor, then the uploads.
    growths: Vec<[wgpu::Buffer; 2]>,
    uploads: Vec<(wgpu::Buffer, Vec<Transfer>)>,
    refused: Option<(u64, Instant)>,
}

/// Bytes for a bank. Each transfer follows the last in its staging buffer.
struct Transfer {
    bank: (usize, Buffer),
    to: u64,
    bytes: u64,
}

#[derive(Default)]
struct Rounds {
    orders: Option<wgpu::Buffer>,
    /// Each dispatch has its own, so that wgpu puts no barrier between two of them.
    results: HashMap<(usize, Kernel), Option<wgpu::Buffer>>,
    unread: VecDeque<(wgpu::SubmissionIndex, wgpu::Buffer, u64)>,
    spare_read_backs: Vec<wgpu::Buffer>,
}

impl Gpu {
    pub(super) fn buffer(&self, size: u64, usage: Usage, mapped_at_creation: bool) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation,
        })
    }

    /// The buffer in `slot`, or else a new one, if that is too short.
    fn at_least(&self, slot: &mut Option<wgpu::Buffer>, bytes: u64, usage: Usage) -> wgpu::Buffer {
        slot.take_if(|buffer| buffer.size() < bytes);
        slot.get_or_insert_with(|| self.buffer(bytes.next_power_of_two(), usage, false)).clone()
    }

    /// Waits for a submission that maps `buffer`, and shows its first `bytes` to `read`.
    pub(super) fn read_back<T>(
        &self,
        submission: wgpu::SubmissionIndex,
        buffer: &wgpu::Buffer,
        bytes: u64,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        // A software adapter compiles a kernel in its first round, and shares the cores.
        let timeout = Some(Duration::from_secs(if self.software { 600 } else { 30 }));
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout };
        self.device.poll(wait).map_err(|cause| self.fail(cause))?;
        self.check()?;
        let read = read(&buffer.get_mapped_range(..bytes).map_err(|cause| self.fail(cause))?);
        buffer.unmap();
        Ok(read)
    }
}

fn bytes(cells: usize) -> u64 {
    CELL_BYTES * cells as u64
}

impl WgpuDevice {
    pub fn new(gpu: &Gpu, tuning: Tuning) -> Self {
        Self { gpu: gpu.clone(), tuning, arenas: Mutex::default(), rounds: Mutex::default() }
    }

    fn stage(&self, parts: &[&[u8]], transfers: Vec<Transfer>) -> Result<()> {
        let size = transfers.iter().map(|it| it.bytes).sum();
        let staging = self.gpu.buffer(size, Usage::MAP_WRITE | Usage::COPY_SRC, true);
        self.gpu.check()?;
        let mut view = staging.get_mapped_range_mut(..).map_err(|cause| self.gpu.fail(cause))?;
        let mut at = 0;
        for part in parts {
            view.slice(at..at + part.len()).copy_from_slice(part);
            at += part.len();
        }
        drop(view);
        staging.unmap();
        lock(&self.arenas).uploads.push((staging, transfers));
        Ok(())
    }

    /// Encodes the copies that are due, and returns the buffers as they will then be.
    fn catch_up(
        &self,
        encoder: &mut wgpu::CommandEncoder,
    ) -> HashMap<(usize, Buffer), wgpu::Buffer> {
        let mut arenas = lock(&self.arenas);
        let (growths, uploads) =
            (std::mem::take(&mut arenas.growths), std::mem::take(&mut arenas.uploads));
        let buffers = arenas.buffers.clone();
        drop(arenas);
        for [old, new] in growths {
            encoder.copy_buffer_to_buffer(&old, 0, &new, 0, old.size());
        }
        for (staging, transfers) in uploads {
            let mut from = 0;
            for Transfer { bank, to, bytes } in transfers {
                encoder.copy_buffer_to_buffer(&staging, from, &buffers[&bank], to, bytes);
                from += bytes;
            }
        }
        buffers
    }
}

impl Device for WgpuDevice {
    fn reserve(&self, arena: usize, buffer: Buffer, bytes: u64) -> bool {
        let mut arenas = lock(&self.arenas);
        if arenas.buffers.get(&(arena, buffer)).is_some_and(|it| it.size() >= bytes) {
            return true;
        }
        if arenas.refused.is_some_and(|(size, at)| bytes >= size && at.elapsed() < REFUSAL_LASTS) {
            return false;
        }
        let scope = self.gpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let larger = self.gpu.buffer(bytes, STORAGE, false);
        if bytes >= LARGE_BYTES {
            drop(self.gpu.buffer(HEADROOM_BYTES.min(self.tuning.binding_bytes), STORAGE, false));
        }
        if pollster::block_on(scope.pop()).is_some() {
            arenas.refused = Some((bytes, Instant::now()));
            return false;
        }
        if let Some(old) = arenas.buffers.insert((arena, buffer), larger.clone()) {
            arenas.growths.push([old, larger]);
        }
        true
    }

    fn upload(&self, pieces: &[Piece]) -> Result<()> {
        let bank_bytes = self.tuning.binding_bytes;
        let (mut parts, mut transfers, mut room) =
            (Vec::new(), Vec::<Transfer>::new(), STAGING_BYTES);
        for piece in pieces {
            let (mut at, mut rest) =
                (WORD_BYTES * u64::from(piece.at), cast_slice::<_, u8>(piece.words));
            while !rest.is_empty() {
                let (bank, to) =
                    ((piece.arena, Buffer::Bank((at / bank_bytes) as u32)), at % bank_bytes);
                let length = rest.len().min(room).min((bank_bytes - to) as usize);
                let bytes = length as u64;
                match transfers.last_mut() {
                    Some(last) if (last.bank, last.to + last.bytes) == (bank, to) => {
                        last.bytes += bytes
                    }
                    _ => transfers.push(Transfer { bank, to, bytes }),
                }
                parts.push(&rest[..length]);
                (at, rest, room) = (at + bytes, &rest[length..], room - length);
                if room == 0 {
                    self.stage(&std::mem::take(&mut parts), std::mem::take(&mut transfers))?;
                    room = STAGING_BYTES;
                }
            }
        }
        if parts.is_empty() { Ok(()) } else { self.stage(&parts, transfers) }
    }

    fn submit(&self, round: &Round) -> Result<()> {
        let (gpu, rounds) = (&self.gpu, &mut *lock(&self.rounds));
        gpu.check()?;
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let buffers = self.catch_up(&mut encoder);
        let orders = gpu.at_least(&mut rounds.orders, bytes(round.orders.len()), STORAGE);
        gpu.queue.write_buffer(&orders, 0, cast_slice(&round.orders));
        let mut all_results = Vec::new();
        for dispatch in &round.dispatches {
            let slot = rounds.results.entry((dispatch.arena, dispatch.kernel)).or_default();
            let results = gpu.at_least(slot, bytes(dispatch.results.len()), STORAGE);
            encoder.clear_buffer(&results, 0, Some(bytes(HEADER_CELLS)));
            all_results.push(results);
        }

        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (dispatch, results) in round.dispatches.iter().zip(&all_results) {
            let whole = |buffer| {
                buffers.get(&(dispatch.arena, buffer)).map(wgpu::Buffer::as_entire_buffer_binding)
            };
            let own_orders = wgpu::BufferBinding {
                buffer: &orders,
                offset: bytes(dispatch.orders.start),
                size: bytes(dispatch.orders.len()).try_into().ok(),
            };
            let own = [
                whole(Buffer::State(dispatch.kernel)),
                Some(own_orders),
                Some(results.as_entire_buffer_binding()),
            ];
            // No address lies in a bank that has not been made, so any buffer can stand in for it.
            let banks = (0..dispatch.banks)
                .map(|bank| whole(Buffer::Bank(bank)).or(whole(Buffer::Bank(0))));
            let pipeline =
                gpu.pipeline(Variant::new(dispatch.kernel, dispatch.banks, &self.tuning));
            gpu.dispatch(
                &mut pass,
                &pipeline,
                own.into_iter().chain(banks).flatten(),
                dispatch.workgroups,
            );
        }
        drop(pass);

        let (mut spare, result_bytes) =
            (rounds.spare_read_backs.pop(), bytes(round.result_cells()));
        let read_back = gpu.at_least(&mut spare, result_bytes, Usage::MAP_READ | Usage::COPY_DST);
        for (dispatch, results) in round.dispatches.iter().zip(&all_results) {
            let (to, length) = (bytes(dispatch.results.start), bytes(dispatch.results.len()));
            encoder.copy_buffer_to_buffer(results, 0, &read_back, to, length);
        }
        // A failure to map shows when the results are read.
        encoder.map_buffer_on_submit(&read_back, wgpu::MapMode::Read, ..result_bytes, drop);
        rounds.unread.push_back((gpu.queue.submit([encoder.finish()]), read_back, result_bytes));
        gpu.check()
    }

    fn wait(&self, read: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let mut rounds = lock(&self.rounds);
        let (submission, buffer, bytes) = rounds.unread.pop_front().expect("a round was submitted");
        self.gpu.read_back(submission, &buffer, bytes, |results| read(cast_slice(results)))??;
        rounds.spare_read_backs.push(buffer);
        Ok(())
    }
}
