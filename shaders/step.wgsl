// A step of a run in which nothing fails.

// Serves the first request, and returns the size of the chunk.
fn step() -> u32 {
    let first_visit = run.worker == run.workers_seen;
    if first_visit {
        run.workers_seen += 1u;
        for (var cell = 0u; cell < WORKER_CELLS; cell++) {
            store(worker_cell() + cell, vec4(0u));
        }
    }
    let report = serve();
    tally(report.tasks, report.start_s, report.end_s);
    replace_first(add(report.end_s, scenario.delay_s), first_visit);
    return report.tasks;
}
