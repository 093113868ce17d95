// A workgroup for each long run, which hands out a batch of chunks at a step.
//
// Every lane has a copy of the run. In a step, lane i skips i chunks and hands out the next. Then
// all copies take over the progress of the last lane that counts.
// The host adds WIDTH, and the family adds `start_batches`, `hand_out_batch` and `end_batches`.

var<private> lane: u32;
var<workgroup> latest: Progress;
var<workgroup> tasks_left: u32;
// The end of each lane's chunk, and the time for which it engaged its worker.
var<workgroup> ends: array<vec4<u32>, WIDTH>;

// Finds the work done so far, after chunks were skipped.
fn skip_work() {
    if lane != 0u && scenario.costs_at != NO_TABLE {
        run.done_flop = table(scenario.costs_at + scenario.tasks - run.left - 1u);
    }
}

fn wide_step() {
    var end_s = run.end_s;
    var engaged_s = run.engaged_s;
    run.engaged_s = ZERO;
    let count = hand_out_batch();
    ends[lane] = vec4(run.end_s, run.engaged_s);
    if lane == count - 1u {
        latest = progress();
        tasks_left = run.left;
    }
    workgroupBarrier();
    set_progress(latest);
    // A sum has the CPU's bits only in the CPU's order.
    for (var chunk = 0u; chunk < count; chunk++) {
        end_s = larger(end_s, ends[chunk].xy);
        engaged_s = add(engaged_s, ends[chunk].zw);
    }
    run.end_s = end_s;
    run.engaged_s = engaged_s;
}

@compute @workgroup_size(WIDTH)
fn advance(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) index: u32) {
    hidden_zero = orders.zero;
    lane = index;
    let allowed = take_order(group.x);
    let chunks_before = run.chunks;
    if lane == 0u {
        tasks_left = run.left;
    }
    start_batches();
    var steps = 0u;
    for (; workgroupUniformLoad(&tasks_left) != 0u && steps < allowed; steps++) {
        wide_step();
    }
    end_batches();
    if lane == 0u && steps != 0u {
        end_order();
    }
    end_dispatch(select(0u, steps, lane == 0u), select(0u, run.chunks - chunks_before, lane == 0u));
}
