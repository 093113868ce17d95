// STATIC's run, a block at a step. Twin of src/technique/dealt.rs and src/engine/cpu/dealt.rs.
// A worker's cell holds its start and the work dealt to it so far.

fn step() -> u32 {
    let cell = LINE + run.worker;
    var dealt = load(cell);
    if run.chunks < scenario.workers {
        run.master_s = add(larger(run.master_s, run.arrival_s), scenario.overhead_s);
        let own_blocks = div_ceil(plan.all_chunks - run.chunks, scenario.workers);
        let reply_s = add(scenario.delay_s, mul(real(own_blocks), plan.chunk_overhead_s));
        dealt = vec4(add(run.master_s, reply_s), ZERO);
    }
    let size = min(rule.block_size + u32(run.chunks < rule.longer_blocks), run.left);
    dealt = vec4(dealt.xy, add(dealt.zw, take_flop(size)));
    // The worker has no further block if the others' next blocks cover what is left.
    if rule.longer_blocks != 0u || div_ceil(run.left, max(rule.block_size, 1u)) < scenario.workers {
        let end_s = finish_s(run.worker, dealt.xy, dealt.zw);
        run.end_s = larger(run.end_s, end_s);
        run.engaged_s = add(run.engaged_s, excess(end_s, plan.first_arrival_s));
        tally(size, dealt.xy, end_s);
    } else {
        store(cell, dealt);
    }
    run.worker = select(run.worker + 1u, 0u, run.worker + 1u == scenario.workers);
    return size;
}
