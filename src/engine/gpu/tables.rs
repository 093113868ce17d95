//! Workloads, platforms, weights and lists of sizes on the device. Each is uploaded once, and stays while a run uses it.
//!
//! The tables share one address space of 8-byte words, which spans as many buffers (banks) as it
//! needs, so that a table may be larger than the adapter's largest binding.

use std::collections::HashMap;

use bytemuck::cast_slice;
use offset_allocator::{Allocation, Allocator};

use super::Gpu;
use super::buffer::Growing;
use crate::engine::{Planned, Run};

/// The address of a table with nothing in it.
pub(super) const NO_TABLE: u32 = u32::MAX;

pub(super) struct Tables<'a> {
    gpu: &'a Gpu,
    space: Allocator,
    banks: Vec<Growing>,
    /// By the table's address on the host, which its users keep alive.
    resident: HashMap<*const Word, (Allocation, u32)>,
}

fn bank_words(gpu: &Gpu) -> usize {
    (gpu.tuning.binding_bytes / 8) as usize
}

type Word = [u32; 2];

fn tables(planned: &Planned) -> [&[Word]; 3] {
    let Run { scenario, weights, .. } = &planned.run;
    let of_rule = match weights {
        Some(weights) => cast_slice(weights),
        None => cast_slice(planned.repeats()),
    };
    [cast_slice(scenario.workload.table()), cast_slice(scenario.platform.table()), of_rule]
}

fn words(run: &Planned) -> usize {
    tables(run).iter().map(|table| table.len()).sum()
}

impl<'a> Tables<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let space = Allocator::new(bank_words(gpu) as u32 * gpu.tuning.banks);
        Self { gpu, space, banks: vec![Growing::new(gpu)], resident: HashMap::new() }
    }

    pub fn can_ever_hold(&self, run: &Planned) -> bool {
        words(run) <= bank_words(self.gpu) * self.gpu.tuning.banks as usize
    }

    /// The addresses of the workload, the platform and the rule's table, or `None` if there is no room now.
    pub fn acquire(&mut self, run: &Planned) -> Option<[u32; 3]> {
        // Reads are fastest from a single bank, so only a scenario that needs more gets more.
        let bank_words = bank_words(self.gpu);
        let end = (2 * words(run)).next_multiple_of(bank_words);
        let (tables, mut addresses) = (tables(run), [NO_TABLE; 3]);
        for (placed, table) in tables.iter().enumerate() {
            let Some(address) = self.place(table, end) else {
                tables[..placed].iter().for_each(|table| self.free(table));
                return None;
            };
            addresses[placed] = address;
        }
        Some(addresses)
    }

    pub fn release(&mut self, run: &Planned) {
        tables(run).into_iter().for_each(|table| self.free(table));
    }

    /// The buffers to bind. Their number is rounded up, since each number has its own pipelines.
    pub fn banks(&mut self) -> Vec<wgpu::Buffer> {
        let count = self.banks.len().next_power_of_two().min(self.gpu.tuning.banks as usize);
        self.banks.resize_with(count, || Growing::new(self.gpu));
        self.banks.iter().map(|bank| bank.buffer.clone()).collect()
    }

    fn place(&mut self, table: &[Word], end: usize) -> Option<u32> {
        if table.is_empty() {
            return Some(NO_TABLE);
        }
        if let Some((allocation, users)) = self.resident.get_mut(&table.as_ptr()) {
            *users += 1;
            return Some(allocation.offset);
        }
        let allocation = self.space.allocate(table.len() as u32)?;
        if allocation.offset as usize + table.len() > end {
            self.space.free(allocation);
            return None;
        }
        self.upload(allocation.offset as usize, table);
        self.resident.insert(table.as_ptr(), (allocation, 1));
        Some(allocation.offset)
    }

    fn upload(&mut self, mut at: usize, mut table: &[Word]) {
        let bank_words = bank_words(self.gpu);
        while !table.is_empty() {
            let (bank, offset) = (at / bank_words, at % bank_words);
            let (piece, rest) = table.split_at(table.len().min(bank_words - offset));
            self.banks.resize_with(self.banks.len().max(bank + 1), || Growing::new(self.gpu));
            self.banks[bank].write(self.gpu, 8 * offset as u64, cast_slice(piece));
            (at, table) = (at + piece.len(), rest);
        }
    }

    fn free(&mut self, table: &[Word]) {
        if let Some((allocation, users)) = self.resident.get_mut(&table.as_ptr()) {
            *users -= 1;
            if *users == 0 {
                self.space.free(*allocation);
                self.resident.remove(&table.as_ptr());
            }
        }
    }
}
