// Twin of src/technique/weighted.rs.

fn rule_size() -> u32 {
    var size = batch_size();
    if !is_zero(rule.scale) {
        size = near(mul(mul(table(plan.rule_table_at + run.worker), rule.scale), real(size)));
    }
    return batch_take(size);
}

// The host adds the chunks up, in this order, for AWF's next time step.
fn rule_note(report: Report) {
    if (order.flags & TALLIES) != 0u {
        let item = atomicAdd(&results.count, 2u);
        results.items[item] = vec4(order.id, 0u, report.tasks, run.worker + 1u);
        results.items[item + 1u] = vec4(report.start_s, report.end_s);
    }
}
