// A long run of STATIC, a block for each lane at a step. A batch ends with the last worker, so each
// worker's cell always belongs to the same lane.

fn start_batches() {}

fn hand_out_batch() -> u32 {
    let count = min(min(WIDTH, scenario.workers - run.worker), plan.all_chunks - run.chunks);
    if lane < count {
        if run.chunks < scenario.workers {
            for (var skipped = 0u; skipped < lane; skipped++) {
                run.master_s = add(larger(run.master_s, run.arrival_s), scenario.overhead_s);
            }
        }
        run.left -= lane * rule.block_size + min(lane, max(rule.longer_blocks, run.chunks) - run.chunks);
        run.chunks += lane;
        run.worker += lane;
        skip_work();
        step();
    }
    return count;
}

fn end_batches() {}
