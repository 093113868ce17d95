// Twin of src/technique/weighted.rs.

fn rule_size() -> u32 {
    var size = batch_size();
    if !is_zero(run.x) {
        size = near(mul(mul(table(run.rule_table_at + run.worker), run.x), real(size)));
    }
    return batch_take(size);
}

// The host adds the chunks up, in this order, for AWF's next time step.
fn rule_note(report: Report) {
    if (order.z & TALLIES) != 0u {
        let item = atomicAdd(&news.count, 2u);
        news.items[item] = vec4(order.y, 0u, report.tasks, run.worker + 1u);
        news.items[item + 1u] = vec4(report.start_s, report.end_s);
    }
}
