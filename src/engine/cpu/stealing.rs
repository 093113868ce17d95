//! A run with work stealing. There is no master: a worker pays the overhead of each chunk itself,
//! and a steal also takes a message each way. The chunks that a failed worker has not started are stolen
//! as any others are. Copies come from a master, as under the other techniques.

use super::queue::Queue;
use super::recovery::Ledger;
use super::tree::Tree;
use super::watch::{Chunk, Watch};
use crate::engine::outcome::Totals;
use crate::engine::planned::Planned;
use crate::scenario::Scenario;
use crate::technique::stealing::Stretches;

pub(super) fn run(planned: &Planned, mut watch: Watch) -> Totals {
    let (run, size) = (&planned.run, planned.plan.least);
    let Scenario { workload, platform, overhead_s, delay_s, chunk_overhead_s, .. } = &run.scenario;
    let mut stretches = Stretches::new(workload.tasks(), platform.workers(), size);
    let mut free = Tree::new(platform.workers(), run.start_s);
    let mut totals = Totals::default();
    let mut ledger = run.scenario.tracks_chunks().then(|| Ledger::new(planned));
    while ledger.as_ref().is_none_or(Ledger::has_workers) {
        let (free_s, first) = free.first(true);
        let [worker] = first.workers;
        let Some((tasks, is_stolen)) = stretches.take(worker) else { break };
        let messages_s = if is_stolen { 2.0 * delay_s } else { 0.0 };
        let start_s = free_s + (overhead_s + chunk_overhead_s + messages_s);
        let (first_task, tasks) = (tasks.start, tasks.end - tasks.start);
        let work_flop = workload.chunk_flop(first_task, tasks);
        let end_s = platform.finish_s(worker, start_s, work_flop);
        let survives = ledger.as_mut().is_none_or(|it| it.hand_out(worker, work_flop, end_s));
        free.replace_first(first, if survives { end_s } else { f64::INFINITY }, true);
        totals.end_s = totals.end_s.max(end_s);
        totals.chunks += 1;
        totals.engaged_s += (end_s.min(run.scenario.failure_s(worker)) - free_s).max(0.0);
        if let Some(watch) = &mut watch {
            watch(0, Chunk { worker, first_task, tasks, start_s, end_s });
        }
    }
    let finish =
        |it: Ledger| Totals { engaged_s: totals.engaged_s, ..it.finish(0.0, 0, &mut watch) };
    ledger.map_or(totals, finish)
}
