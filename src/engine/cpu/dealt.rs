//! STATIC's run: one reply to each worker, holding all its blocks. Twin of `shaders/dealt.wgsl`.

use super::recovery::Ledger;
use super::watch::{Chunk, Watch};
use crate::engine::outcome::Totals;
use crate::engine::planned::Planned;
use crate::scenario::Scenario;
use crate::simd::Lanes;
use crate::technique::dealt::Blocks;

pub(super) fn run(planned: &Planned, sizes: Blocks, mut watch: Watch) -> Totals {
    let (run, all_blocks) = (&planned.run, planned.chunks());
    let Scenario { workload, platform, overhead_s, delay_s, chunk_overhead_s, .. } = &run.scenario;
    let (tasks, mut master_s) = (workload.tasks(), run.first_arrival_s());
    let reply = |worker: u32| {
        master_s += overhead_s;
        let own_blocks = planned.blocks_of(worker as usize);
        (master_s + (delay_s + f64::from(own_blocks) * chunk_overhead_s), 0.0)
    };
    // Each worker's start, and the work dealt to it so far.
    let mut dealt: Vec<(f64, f64)> = (0..platform.workers().min(all_blocks)).map(reply).collect();
    let (mut next, mut blocks) = (0, 0);
    while next < tasks {
        for (worker, (start_s, work_flop)) in dealt.iter_mut().enumerate() {
            let size = sizes.size_of(blocks, tasks - next);
            if size == 0 {
                break;
            }
            let before_flop = *work_flop;
            *work_flop += workload.chunk_flop(next, size);
            if let Some(watch) = &mut watch {
                let [start_s, end_s] =
                    [before_flop, *work_flop].map(|flop| platform.finish_s(worker, *start_s, flop));
                watch(0, Chunk { worker, first_task: next, tasks: size, start_s, end_s });
            }
            next += size;
            blocks += 1;
        }
    }
    if run.scenario.tracks_chunks() {
        let mut ledger = Ledger::new(planned);
        for (worker, &(start_s, work_flop)) in dealt.iter().enumerate() {
            ledger.hand_out(worker, work_flop, platform.finish_s(worker, start_s, work_flop));
        }
        return Totals { chunks: blocks, ..ledger.finish(master_s, 0, &mut watch) };
    }
    // The workers end in the order of their last blocks, as they do in the shader.
    let mut totals = Totals { chunks: blocks, ..Totals::default() };
    let served = dealt.len();
    let first = blocks as usize % served;
    for worker in (first..served).chain(0..first) {
        let end_s = platform.finish_s(worker, dealt[worker].0, dealt[worker].1);
        totals.end_s = totals.end_s.larger(end_s);
        totals.engaged_s += end_s - run.first_arrival_s();
    }
    totals
}
