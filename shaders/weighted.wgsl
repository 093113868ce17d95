// Twin of src/technique/weighted.rs.

fn rule_size() -> u32 {
    var size = batch_size();
    if !is_zero(rule.scale) {
        size = near(mul(mul(table(plan.rule_table_at + run.worker), rule.scale), real(size)));
    }
    return batch_take(size);
}

fn rule_note(report: Report) {}
