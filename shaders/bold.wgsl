// Twin of src/technique/bold.rs. `run.size` counts the tasks that have been reported,
// `run.total_spread` is the progress, and `run.scale` the time.

// The places in the rule's table.
const A = 0u;
const B_ABOVE = 1u;
const B_BELOW = 2u;
const C1 = 3u;
const C2 = 4u;
const MEAN_S = 5u;
const REQUEST_S = 6u;
const LN_2 = 7u;
const SERIES = 8u;
const TERMS = 10u;

fn constant_at(place: u32) -> Real {
    return table(plan.rule_table_at + place);
}

fn ln(value: Real) -> Real {
    let x = larger(value, ONE);
    let z = div(excess(significand(x), ONE), add(significand(x), ONE));
    let square = mul(z, z);
    var sum = ZERO;
    for (var term = 0u; term < TERMS + hidden_zero; term++) {
        sum = add(mul(sum, square), constant_at(SERIES + term));
    }
    return add(mul(real(octaves(x)), constant_at(LN_2)), mul(z, sum));
}

fn bold_size(unfinished: Real, undone: Real) -> Real {
    if run.left <= scenario.workers {
        return ONE;
    }
    let left = real(run.left);
    let workers = real(scenario.workers);
    let q = div(left, workers);
    let r = larger(left, undone);
    let t = div(r, workers);
    let ln_q = ln(q);
    let b_above = constant_at(B_ABOVE);
    let v = div(q, excess(add(q, b_above), constant_at(B_BELOW)));
    let d = div(left, excess(add(ONE, div(ONE, ln_q)), v));
    if !less(constant_at(C2), d) {
        return t;
    }
    let s = mul(mul(constant_at(A), ln(div(d, constant_at(C2)))), add(ONE, div(unfinished, mul(r, workers))));
    let w = ln(select(mul(mul(b_above, v), ln_q), ln_q, is_zero(b_above)));
    let margin = square_root(mul(s, add(t, halved(halved(s)))));
    return smaller(excess(add(add(t, mul(constant_at(C1), w)), halved(s)), margin), t);
}

// When the worker being served asked, and the rate that is expected of its new chunk.
var<private> asked_s: Real;
var<private> expected: Real;

// A worker's cells hold (seconds, asked_s), and (rate, tasks).
fn rule_size() -> u32 {
    let times = load(worker_cell());
    let held = load(worker_cell() + 1u);
    asked_s = add(times.zw, times.xy);
    let further = mul(excess(asked_s, run.scale), run.total_rate);
    run.total_spread = excess(add(run.total_spread, further), mul(times.xy, held.xy));
    run.scale = larger(run.scale, asked_s);
    run.size += held.z;

    let unfinished = real(scenario.tasks - run.size);
    let size = min(max(whole(bold_size(unfinished, excess(unfinished, run.total_spread))), plan.least), run.left);
    expected = div(real(size), add(mul(real(size), constant_at(MEAN_S)), constant_at(REQUEST_S)));
    run.total_rate = add(excess(run.total_rate, held.xy), expected);
    return size;
}

fn rule_note(report: Report) {
    store(worker_cell(), vec4(report_seconds(report, true), asked_s));
    store(worker_cell() + 1u, vec4(expected, report.tasks, 0u));
}
