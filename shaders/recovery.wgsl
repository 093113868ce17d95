// A step of a run with failures or reissuing. Twin of src/engine/cpu/recovery.rs.
// Either recovery_dealt.wgsl or recovery_ruled.wgsl adds `deal`, `has_chunks`, `cut`, `reply_s` and `next_arrival_s`.
//
// The master's list is a ring of the workers' own last chunks. A worker has two cells after its rule's:
// (its chunk's work, the chunks before and after it in the ring), and
// (the soonest that the chunk or a copy ends, 1 + the worker whose chunk it holds, 1 if its chunk is listed).

struct Cut {
    tasks: u32,
    work_flop: Real,
}

fn ring_cell(worker: u32) -> u32 {
    return LINE + WORKER_CELLS * (worker + 1u) - 2u;
}

fn link(before: u32, after: u32) {
    state[order.state_at + ring_cell(before)].w = after;
    state[order.state_at + ring_cell(after)].z = before;
}

// Strikes a worker's chunk off the list, if it is still on it.
fn strike(owner: u32) {
    let chunk = load(ring_cell(owner) + 1u);
    if chunk.w != 0u {
        store(ring_cell(owner) + 1u, vec4(chunk.xyz, 0u));
        let neighbours = load(ring_cell(owner)).zw;
        link(neighbours.x, neighbours.y);
        recovery.first = select(recovery.first, neighbours.y, recovery.first == owner);
        recovery.listed -= 1u;
        run.end_s = larger(run.end_s, chunk.xy);
    }
}

// Puts the new chunk of `run.worker` at the back of the list.
fn append(work_flop: Real, end_s: Real) {
    store(ring_cell(run.worker), vec4(work_flop, run.worker, run.worker));
    store(ring_cell(run.worker) + 1u, vec4(end_s, run.worker + 1u, 1u));
    if recovery.listed == 0u {
        recovery.first = run.worker;
    } else {
        link(load(ring_cell(recovery.first)).z, run.worker);
        link(run.worker, recovery.first);
    }
    recovery.listed += 1u;
}

// Serves the first request. It returns the size of a new chunk, or else 0.
fn step() -> u32 {
    let block = deal();
    if block != 0u {
        return block;
    }
    let is_new = has_chunks();
    let first_visit = run.worker == run.workers_seen;
    if first_visit {
        run.workers_seen += 1u;
        for (var cell = worker_cell(); cell < ring_cell(run.worker); cell++) {
            store(cell, vec4(0u));
        }
        store(ring_cell(run.worker) + 1u, vec4(0u));
    } else {
        strike(load(ring_cell(run.worker) + 1u).z - 1u);
    }
    if !is_new && recovery.listed == 0u {
        recovery.has_ended = 1u;
        return 0u;
    }

    var owner = run.worker;
    var chunk: Cut;
    if is_new {
        chunk = cut();
    } else {
        owner = recovery.first;
        let copied = load(ring_cell(owner));
        chunk = Cut(0u, copied.xy);
        recovery.first = copied.w;
    }
    run.master_s = add(larger(run.master_s, run.arrival_s), scenario.overhead_s);
    let start_s = add(run.master_s, reply_s(owner));
    let report = Report(chunk.tasks, start_s, finish_s(run.worker, start_s, chunk.work_flop));
    var fails_s = NEVER;
    if scenario.failures_at != NO_TABLE {
        fails_s = table(scenario.failures_at + run.worker);
    }
    let is_lost = less(fails_s, report.end_s);
    let end_s = select(report.end_s, NEVER, is_lost);
    if is_lost || !is_new {
        let losses = load(LOSSES);
        let sum_flop = add(select(losses.zw, losses.xy, is_new), chunk.work_flop);
        store(LOSSES, select(vec4(losses.xy, sum_flop), vec4(sum_flop, losses.zw), is_new));
    }
    if is_new {
        run.engaged_s = add(run.engaged_s, excess(smaller(report.end_s, fails_s), run.arrival_s));
        rule_note(report);
        append(chunk.work_flop, end_s);
        tally(chunk.tasks, start_s, report.end_s);
    } else {
        let copied = load(ring_cell(owner) + 1u);
        store(ring_cell(owner) + 1u, vec4(smaller(copied.xy, end_s), copied.zw));
        state[order.state_at + ring_cell(run.worker) + 1u].z = owner + 1u;
        tally(0u, add(run.master_s, scenario.delay_s), report.end_s);
    }
    replace_first(select(next_arrival_s(report.end_s), NEVER, is_lost), first_visit);

    if plan.reissues == 0u {
        run.end_s = larger(run.end_s, end_s);
        recovery.has_ended = u32(!has_chunks());
    }
    if !less(run.arrival_s, NEVER) {
        run.end_s = NEVER;
        recovery.has_ended = 1u;
    }
    return select(chunk.tasks, 0u, DEALS);
}
