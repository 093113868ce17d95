// What recovery.wgsl needs of STATIC. All blocks are dealt first, one at a step. A worker's blocks then
// count as one chunk. The host adds AFTER_FIRST_S.

const DEALS = true;

// Returns the size of the block, or 0 if all have been dealt.
fn deal() -> u32 {
    if run.left == 0u {
        return 0u;
    }
    let cell = ring_cell(run.chunks % scenario.workers);
    let before_flop = select(load(cell).xy, ZERO, run.chunks < scenario.workers);
    let size = min(rule.block_size + u32(run.chunks < rule.longer_blocks), run.left);
    store(cell, vec4(add(before_flop, take_flop(size)), ZERO));
    return size;
}

fn has_chunks() -> bool {
    return run.workers_seen < min(plan.all_chunks, scenario.workers);
}

// Any number of tasks tells the host that this is no copy.
fn cut() -> Cut {
    return Cut(1u, load(ring_cell(run.worker)).xy);
}

fn reply_s(owner: u32) -> Real {
    let blocks = div_ceil(plan.all_chunks - owner, scenario.workers);
    return add(scenario.delay_s, mul(real(blocks), plan.chunk_overhead_s));
}

fn next_arrival_s(end_s: Real) -> Real {
    return larger(add(end_s, scenario.delay_s), AFTER_FIRST_S);
}

fn rule_note(report: Report) {}
