// A long run of STATIC, a block for each lane at a step. A batch ends with the last worker, so each
// worker's cell always belongs to the same lane.

fn start_batches() {}

fn hand_out_batch() -> u32 {
    let count = min(min(WIDTH, run.workers - run.worker), run.all_chunks - run.chunks);
    if lane < count {
        if run.chunks < run.workers {
            for (var skipped = 0u; skipped < lane; skipped++) {
                run.master_s = add(larger(run.master_s, run.arrival_s), run.overhead_s);
            }
        }
        run.left -= lane * run.a + min(lane, max(run.b, run.chunks) - run.chunks);
        run.chunks += lane;
        run.worker += lane;
        skip_work();
        step();
    }
    return count;
}

fn end_batches() {}
