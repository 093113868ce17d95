//! What a [`Feeder`](super::feeder::Feeder) needs of a device. Benchmarks and tests have devices of their own.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::kernel::Kernel;
use super::layout::{Cell, Word};
use crate::error::{Error, ErrorKind, Result};

/// One of an arena's buffers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Buffer {
    /// So many whole bindings lie before it in the arena's tables.
    Bank(u32),
    State(Kernel),
}

/// Words for the tables of an arena. They may run on from one bank into the next.
pub(crate) struct Piece<'a> {
    pub arena: usize,
    pub at: u32,
    pub words: &'a [Word],
    /// Whether they are a scenario's record and its plans'.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub are_records: bool,
}

/// One kernel on one arena.
#[derive(Clone)]
pub(crate) struct Dispatch {
    pub kernel: Kernel,
    pub arena: usize,
    pub banks: u32,
    pub workgroups: u32,
    pub invocations: u32,
    /// Its cells among the round's orders, and among the round's results.
    pub orders: Range<usize>,
    pub results: Range<usize>,
}

/// Dispatches that are submitted together. None of them writes what another reads.
#[derive(Clone, Default)]
pub(crate) struct Round {
    pub number: u32,
    pub orders: Vec<Cell>,
    pub dispatches: Vec<Dispatch>,
}

impl Round {
    pub fn result_cells(&self) -> usize {
        self.dispatches.last().map_or(0, |last| last.results.end)
    }
}

/// Any thread may reserve and upload. Only the feeder's submits and waits.
pub(crate) trait Device: Send + Sync {
    /// Makes a buffer at least so long, and keeps what it holds. False if there is no memory for that.
    fn reserve(&self, arena: usize, buffer: Buffer, bytes: u64) -> bool;

    /// The pieces are written before the next round that is submitted.
    fn upload(&self, pieces: &[Piece]) -> Result<()>;

    fn submit(&self, round: &Round) -> Result<()>;

    /// Waits for the oldest round that has not been waited for, and shows its results to `read`.
    fn wait(&self, read: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()>;
}

pub(super) fn fault(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Gpu, message)
}

/// A driver may panic while a lock is held. That is reported as a fault, so poisoning adds nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
