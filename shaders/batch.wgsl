// Twin of src/technique/batch.rs. The budget is kept in `run.in_round`.

fn batch_size() -> u32 {
    if run.in_round == 0u {
        run.size = div_ceil(run.left, 2u * scenario.workers);
        run.in_round = min(run.left, scenario.workers * run.size);
    }
    return run.size;
}

fn batch_take(wanted: u32) -> u32 {
    let size = max(min(wanted, run.in_round), plan.least);
    run.in_round -= min(size, run.in_round);
    return size;
}
