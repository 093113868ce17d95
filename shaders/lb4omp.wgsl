// Twin of src/technique/lb4omp.rs. The round's size is kept in `run.size`.

const FIRST_SIZE = 100u;
const PARTS = 10u;

// The worker being served: its two sums, and (reports, due, part). Its third cell holds its rate
// and spread as they stand in the totals.
var<private> sums: vec4<u32>;
var<private> counts: vec3<u32>;

fn ceiling(x: Real) -> u32 {
    return min(whole(x), 0x7fffffffu) + u32(less(floored(x), x));
}

fn publish(rate: Real, spread: Real) {
    let held = load(worker_cell() + 2u);
    run.reporters += u32(is_zero(held.xy));
    run.total_rate = add(excess(run.total_rate, held.xy), rate);
    run.total_spread = add(excess(run.total_spread, held.zw), spread);
    store(worker_cell() + 2u, vec4(rate, spread));
}

fn weighted_size() -> u32 {
    let first_size = div_ceil(scenario.tasks, 2u * scenario.workers);
    if run.in_round == 0u {
        run.size = select(div_ceil(run.size, 2u), first_size, run.chunks == 0u);
        run.in_round = scenario.workers;
    }
    run.in_round -= 1u;
    var even = run.size;
    if rule.variant == CHUNKED {
        even = select(div_ceil(run.left, 2u * scenario.workers), first_size, counts.x == 0u);
    }
    var weight = ONE;
    if rule.variant == GIVEN {
        weight = table(plan.rule_table_at + run.worker);
    } else if rule.variant != EQUAL && counts.x > 0u {
        let rate = div(sums.xy, sums.zw);
        publish(rate, ZERO);
        weight = div(mul(rate, real(run.reporters)), run.total_rate);
    }
    return ceiling(mul(weight, real(even)));
}

fn adaptive_size() -> u32 {
    let rate = div(real(counts.x), sums.xy);
    let spread = div(excess(mul(sums.zw, rate), sums.xy), real(max(counts.x, 2u) - 1u));
    publish(rate, spread);
    let others = real(scenario.workers - run.reporters);
    let half_d = halved(add(run.total_spread, mul(others, spread)));
    let tr = div(real(run.left), add(run.total_rate, mul(others, rate)));
    let root = square_root(mul(half_d, add(half_d, doubled(tr))));
    return min(ceiling(mul(excess(add(half_d, tr), root), rate)), run.left);
}

fn next_part() -> u32 {
    var due = counts.y;
    var part = counts.z;
    if due == 0u {
        due = FIRST_SIZE;
        if counts.x > 0u {
            due = adaptive_size();
        }
        part = max(select(due / PARTS, due, due < PARTS), plan.least);
    }
    let size = select(part, due, part < due && due < 2u * part);
    counts = vec3(counts.x, due - min(size, due), part);
    return size;
}

fn rule_size() -> u32 {
    sums = load(worker_cell());
    counts = load(worker_cell() + 1u).xyz;
    if rule.variant == ADAPTIVE {
        return next_part();
    }
    return weighted_size();
}

fn rule_note(report: Report) {
    let seconds = report_seconds(report, rule.times_round_trip != 0u);
    counts.x += 1u;
    var more: vec4<u32>;
    if rule.variant == ADAPTIVE {
        let each_s = div(seconds, real(report.tasks));
        more = vec4(each_s, mul(each_s, each_s));
    } else {
        more = vec4(mul(real(counts.x), real(report.tasks)), mul(real(counts.x), seconds));
    }
    store(worker_cell(), vec4(add(sums.xy, more.xy), add(sums.zw, more.zw)));
    store(worker_cell() + 1u, vec4(counts, 0u));
}
