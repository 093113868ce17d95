// What recovery.wgsl needs of a family whose replies hold one chunk each.

const DEALS = false;

fn deal() -> u32 {
    return 0u;
}

fn has_chunks() -> bool {
    return run.left != 0u;
}

fn cut() -> Cut {
    let size = min(max(rule_size(), plan.least), run.left);
    return Cut(size, take_flop(size));
}

fn reply_s(owner: u32) -> Real {
    return scenario.reply_s;
}

fn next_arrival_s(end_s: Real) -> Real {
    return add(end_s, scenario.delay_s);
}
