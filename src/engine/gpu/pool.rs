//! One family's runs on the device. `shaders/run.wgsl` describes the buffers' layout.

use super::Gpu;
use super::buffer::{self, Growing};
use super::kernel::{Kernel, cells_per_worker};
use super::space::{Seat, Space};
use super::tables::{NO_TABLE, Tables};
use crate::engine::flight::Ticket;
use crate::engine::{Lists, Totals};
use crate::error::Result;
use crate::technique::Family;

type Cell = [u32; 4];

const CELL_BYTES: u64 = 16;
const RECORD_CELLS: u32 = 11;
const DESCRIPTION_CELLS: u32 = 5;
const NEWS_HEAD_CELLS: u32 = 3;
const VARIES: u32 = 1 << 31;
const LISTS_SIZES: u32 = 1;
const TALLIES: u32 = 2;

struct Active {
    ticket: Ticket,
    state: Seat,
    lists: Lists,
    /// The dispatches that it has been listed in.
    dispatches: u32,
}

pub(super) struct Pool<'a> {
    gpu: &'a Gpu,
    family: Family,
    space: Space,
    state: Growing,
    orders: Growing,
    news: Growing,
    slots: Vec<Option<Active>>,
    free_slots: Vec<u32>,
    /// An order for each run, oldest first, and the descriptions of the newest.
    list: Vec<Cell>,
    descriptions: Vec<[Cell; DESCRIPTION_CELLS as usize]>,
    /// The most news that a dispatch can bring of the listed runs.
    news_cells: u32,
    spare_read_backs: Vec<wgpu::Buffer>,
}

/// One dispatch of a pool, from its encoding to its news.
pub(super) struct Dispatch {
    kernel: Kernel,
    bindings: wgpu::BindGroup,
    news: wgpu::Buffer,
    news_bytes: u64,
    read_back: wgpu::Buffer,
    admit_groups: u32,
    advance_groups: u32,
}

fn binding_cells(gpu: &Gpu) -> u32 {
    (gpu.tuning.binding_bytes / CELL_BYTES) as u32
}

impl<'a> Pool<'a> {
    pub fn new(gpu: &'a Gpu, family: Family) -> Self {
        Self {
            gpu,
            family,
            space: Space::new(binding_cells(gpu), Self::most_runs(gpu), gpu.tuning.interleave),
            state: Growing::new(gpu),
            orders: Growing::new(gpu),
            news: Growing::new(gpu),
            slots: Vec::new(),
            free_slots: Vec::new(),
            list: Vec::new(),
            descriptions: Vec::new(),
            news_cells: 0,
            spare_read_backs: Vec::new(),
        }
    }

    /// Several runs for each lane, since most runs are shorter than a dispatch.
    fn most_runs(gpu: &Gpu) -> u32 {
        (4 * gpu.tuning.lanes).min((binding_cells(gpu) - 1) / (1 + DESCRIPTION_CELLS))
    }

    fn state_cells(&self, ticket: &Ticket) -> u32 {
        RECORD_CELLS + cells_per_worker(self.family) * ticket.run().scenario.workers()
    }

    fn most_news(&self, ticket: &Ticket) -> u32 {
        let per_chunk = u32::from(ticket.run().lists_sizes) + 2 * u32::from(ticket.run().tallies);
        2 + per_chunk * self.gpu.tuning.steps
    }

    pub fn can_ever_hold(&self, ticket: &Ticket) -> bool {
        self.state_cells(ticket) <= binding_cells(self.gpu)
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn into_tickets(self) -> impl Iterator<Item = Ticket> {
        self.slots.into_iter().flatten().map(|active| active.ticket)
    }

    /// Hands the ticket back if there is no room for now.
    pub fn admit(&mut self, ticket: Ticket, tables: &mut Tables) -> Result<(), Ticket> {
        let (cells, news_cells) = (self.state_cells(&ticket), self.most_news(&ticket));
        let full = self.list.len() >= Self::most_runs(self.gpu) as usize
            || NEWS_HEAD_CELLS + self.news_cells + news_cells
                > binding_cells(self.gpu).min(1 << 20);
        let Some(state) = (!full)
            .then(|| self.space.take(cells, (self.gpu.tuning.state_bytes / CELL_BYTES) as u32))
            .flatten()
        else {
            return Err(ticket);
        };
        let Some(addresses) = tables.acquire(ticket.planned()) else {
            self.space.give_back(state);
            return Err(ticket);
        };
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.news_cells += news_cells;
        let (run, lists) = (ticket.run(), ticket.run().lists());
        let wishes = LISTS_SIZES * u32::from(run.lists_sizes) + TALLIES * u32::from(run.tallies);
        self.list.push([state.at, slot, wishes, state.stride]);
        self.descriptions.push(describe(&ticket, addresses));
        let state_bytes = CELL_BYTES * u64::from(state.end);
        self.slots[slot as usize] = Some(Active { ticket, state, lists, dispatches: 0 });
        self.state.reserve(self.gpu, state_bytes);
        Ok(())
    }

    /// A dispatch lasts as long as its longest run, so short runs can share a lane at no cost, which
    /// leaves the device's other lanes to the other pools.
    fn lanes_needed(&mut self) -> u32 {
        let steps = u64::from(self.gpu.tuning.steps);
        let (mut total, mut longest) = (0, 1);
        for active in self.slots.iter_mut().flatten() {
            let (expected, done) =
                (u64::from(active.ticket.planned().chunks()), steps * u64::from(active.dispatches));
            // A run that should have ended may still be listed once. After that, it is just longer.
            let left = if done < expected + steps {
                expected.saturating_sub(done).min(steps)
            } else {
                steps
            };
            (total, longest) = (total + left, longest.max(left));
            active.dispatches += 1;
        }
        total.div_ceil(longest).clamp(1, self.gpu.tuning.lanes.into()) as u32
    }

    /// Uploads the orders for the next dispatch.
    pub fn prepare(&mut self, banks: &[wgpu::Buffer]) -> Dispatch {
        let (gpu, runs, new_runs) =
            (self.gpu, self.list.len() as u32, self.descriptions.len() as u32);
        let orders = [&[[runs, new_runs, 0, 0]], &self.list[..], self.descriptions.as_flattened()];
        self.orders.write(gpu, 0, bytemuck::cast_slice(&orders.concat()));
        self.descriptions.clear();

        let news_bytes = CELL_BYTES * u64::from(NEWS_HEAD_CELLS + self.news_cells);
        self.news.reserve(gpu, news_bytes);
        let spare = self.spare_read_backs.pop().filter(|buffer| buffer.size() >= news_bytes);
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let kernel = gpu.kernel(self.family, banks.len());
        let own = [&self.state.buffer, &self.orders.buffer, &self.news.buffer];
        Dispatch {
            bindings: gpu.bind(&kernel.layout, own.into_iter().chain(banks)),
            kernel,
            news: self.news.buffer.clone(),
            news_bytes,
            read_back: spare.unwrap_or_else(|| buffer::create(gpu, self.news.buffer.size(), usage)),
            admit_groups: new_runs.div_ceil(gpu.tuning.workgroup_size),
            advance_groups: self.lanes_needed().div_ceil(gpu.tuning.workgroup_size),
        }
    }

    /// Takes in the news of a dispatch that has ended.
    pub fn harvest(&mut self, dispatch: Dispatch, tables: &mut Tables) -> Result<()> {
        let gpu = self.gpu;
        let view = dispatch.read_back.get_mapped_range(..dispatch.news_bytes);
        let view = view.map_err(|cause| gpu.fail(cause))?;
        let cells: &[Cell] = bytemuck::cast_slice(&view);
        let (head, cells) = cells.split_at(NEWS_HEAD_CELLS as usize);
        let [_, count, working_steps, canaries] = head[0];
        dispatch.count(gpu, working_steps, head[1..].as_flattened());
        let whole = canaries == dispatch.advance_groups * gpu.tuning.workgroup_size;
        let Some(items) = cells.get(..count as usize).filter(|_| whole) else {
            return Err(gpu.fail("the driver cut a dispatch short"));
        };
        let mut items = items.iter().copied();
        while let Some([slot, chunks, low, high]) = items.next() {
            let Some(entry) = self.slots.get_mut(slot as usize).filter(|entry| entry.is_some())
            else {
                return Err(gpu.fail("a dispatch reported on a run that it did not have"));
            };
            if let Some(Active { ticket, state, lists, .. }) = entry.take_if(|_| chunks > 0) {
                self.space.give_back(state);
                self.free_slots.push(slot);
                self.news_cells -= self.most_news(&ticket);
                tables.release(ticket.planned());
                let [engaged_s, _]: [f64; 2] = bytemuck::cast(items.next().unwrap_or_default());
                let totals = Totals { end_s: bytemuck::cast([low, high]), chunks, engaged_s };
                ticket.finish(totals, lists, true);
            } else if let Some(Active { lists, .. }) = entry {
                match high.checked_sub(1).and_then(|it| lists.tallies.get_mut(it as usize)) {
                    None => lists.sizes.push(low),
                    Some(tally) => {
                        let [start_s, end_s]: [f64; 2] =
                            bytemuck::cast(items.next().unwrap_or_default());
                        tally.add(low, start_s, end_s);
                    }
                }
            }
        }
        self.list.retain(|order| self.slots[order[1] as usize].is_some());
        drop(view);
        dispatch.read_back.unmap();
        self.spare_read_backs.push(dispatch.read_back);
        Ok(())
    }
}

fn describe(
    ticket: &Ticket,
    [costs_at, platform_at, rule_table_at]: [u32; 3],
) -> [Cell; DESCRIPTION_CELLS as usize] {
    let (scenario, plan) = (&ticket.run().scenario, ticket.plan());
    let varies = if scenario.platform.varies() { VARIES } else { 0 };
    let arrival: [u32; 2] = bytemuck::cast(ticket.run().first_arrival_s());
    // Where there are no weights, the rates at time 0 serve, which a platform's table starts with.
    let rule_table_at = if rule_table_at == NO_TABLE { platform_at } else { rule_table_at };
    [
        [scenario.tasks(), scenario.workers() | varies, costs_at, platform_at],
        [plan.least, plan.variant, plan.a, plan.b],
        bytemuck::cast([plan.x, scenario.workload.max_flop()]),
        bytemuck::cast([scenario.overhead_s, scenario.delay_s]),
        [arrival[0], arrival[1], rule_table_at, 0],
    ]
}

impl Dispatch {
    fn count(&self, gpu: &Gpu, working_steps: u32, tallies: &[u32]) {
        let mut counters = gpu.counters();
        counters.steps[0] += u64::from(working_steps);
        counters.steps[1] += u64::from(self.advance_groups * gpu.tuning.workgroup_size)
            * u64::from(gpu.tuning.steps);
        if self.admit_groups > 0 {
            counters.steps_while_fed = counters.steps;
        }
        counters.tallies.iter_mut().zip(tallies).for_each(|(sum, &tally)| *sum += u64::from(tally));
    }

    pub fn clear(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.news, 0, Some(CELL_BYTES * u64::from(NEWS_HEAD_CELLS)));
    }

    pub fn admit(&self, pass: &mut wgpu::ComputePass) {
        self.launch(pass, &self.kernel.admit, self.admit_groups);
    }

    pub fn advance(&self, pass: &mut wgpu::ComputePass) {
        self.launch(pass, &self.kernel.advance, self.advance_groups);
    }

    fn launch(&self, pass: &mut wgpu::ComputePass, pipeline: &wgpu::ComputePipeline, groups: u32) {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(groups, 1, 1);
    }

    /// A failure to map shows when the news is read.
    pub fn read_back(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.news, 0, &self.read_back, 0, self.news_bytes);
        encoder.map_buffer_on_submit(&self.read_back, wgpu::MapMode::Read, ..self.news_bytes, drop);
    }
}
