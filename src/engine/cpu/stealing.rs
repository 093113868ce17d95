//! A run with work stealing. There is no master: a worker pays the overhead of each chunk itself,
//! and a steal also takes a message each way.

use super::queue::Queue;
use super::tree::Tree;
use super::watch::{Chunk, Watch};
use crate::engine::outcome::Totals;
use crate::engine::run::Run;
use crate::scenario::Scenario;
use crate::technique::stealing::Stretches;

pub(super) fn run(run: &Run, size: u32, mut watch: Watch) -> Totals {
    let Scenario { workload, platform, overhead_s, delay_s, chunk_overhead_s, .. } = &run.scenario;
    let mut stretches = Stretches::new(workload.tasks(), platform.workers(), size);
    let mut free = Tree::new(platform.workers(), run.start_s);
    let mut totals = Totals { end_s: 0.0, chunks: 0, engaged_s: 0.0 };
    loop {
        let (free_s, first) = free.first(true);
        let [worker] = first.workers;
        let Some((tasks, is_stolen)) = stretches.take(worker) else { return totals };
        let messages_s = if is_stolen { 2.0 * delay_s } else { 0.0 };
        let start_s = free_s + (overhead_s + chunk_overhead_s + messages_s);
        let (first_task, tasks) = (tasks.start, tasks.end - tasks.start);
        let end_s = platform.finish_s(worker, start_s, workload.chunk_flop(first_task, tasks));
        free.replace_first(first, end_s, true);
        totals.end_s = totals.end_s.max(end_s);
        totals.chunks += 1;
        totals.engaged_s += end_s - free_s;
        if let Some(watch) = &mut watch {
            watch(0, Chunk { worker, first_task, tasks, start_s, end_s });
        }
    }
}
