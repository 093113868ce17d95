// Reads the sizes that src/technique/listed.rs has listed: words of a size and how often it repeats.

fn rule_size() -> u32 {
    if run.in_round == 0u {
        let repeat = table(plan.rule_table_at + run.repeats_read);
        run.repeats_read += 1u;
        run.size = repeat.x;
        run.in_round = repeat.y;
    }
    run.in_round -= 1u;
    return run.size;
}

fn rule_note(report: Report) {}
