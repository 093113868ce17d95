// Twin of src/technique/adaptive.rs.

// The worker being served: (seconds, squares), and (tasks, reports). Its third cell holds its rate
// and spread as they stand in the totals.
var<private> sums: vec4<u32>;
var<private> counts: vec2<u32>;

fn rule_size() -> u32 {
    sums = load(worker_cell());
    counts = load(worker_cell() + 1u).xy;
    if counts.y < 2u {
        return rule.probe;
    }
    if counts.y == 2u {
        run.reporters += 1u;
        run.scale = div(real(scenario.workers), real(run.reporters));
    }
    let rate = div(real(counts.x), sums.xy);
    let spread = div(mul(sums.zw, rate), real(counts.y - 1u));
    let held = load(worker_cell() + 2u);
    run.total_rate = add(excess(run.total_rate, held.xy), rate);
    run.total_spread = add(excess(run.total_spread, held.zw), spread);
    store(worker_cell() + 2u, vec4(rate, spread));

    let half_d = halved(mul(run.scale, run.total_spread));
    let tr = div(real(run.left), mul(run.scale, run.total_rate));
    let root = square_root(mul(half_d, add(half_d, doubled(tr))));
    return min(near(mul(excess(add(half_d, tr), root), rate)), rule.largest);
}

fn rule_note(report: Report) {
    let seconds = report_seconds(report, rule.times_round_trip != 0u);
    var squares = sums.zw;
    if counts.y > 0u {
        let fresh = real(report.tasks);
        let old = real(counts.x);
        let gap = distance_between(mul(seconds, old), mul(sums.xy, fresh));
        squares = add(squares, div(mul(gap, gap), mul(mul(old, fresh), real(counts.x + report.tasks))));
    }
    store(worker_cell(), vec4(add(sums.xy, seconds), squares));
    store(worker_cell() + 1u, vec4(counts.x + report.tasks, counts.y + 1u, 0u, 0u));
}
