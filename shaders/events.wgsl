// The master serves the request of `run.worker`. Twin of src/engine/cpu/events.rs.
// The family adds `rule_size` and `rule_note`.

fn serve() -> Report {
    let size = min(max(rule_size(), plan.least), run.left);
    let work_flop = take_flop(size);
    run.master_s = add(larger(run.master_s, run.arrival_s), scenario.overhead_s);
    let start_s = add(run.master_s, scenario.reply_s);
    let report = Report(size, start_s, finish_s(run.worker, start_s, work_flop));
    run.end_s = larger(run.end_s, report.end_s);
    run.engaged_s = add(run.engaged_s, excess(report.end_s, run.arrival_s));
    rule_note(report);
    return report;
}
