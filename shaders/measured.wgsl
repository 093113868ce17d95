// Twin of src/technique/measured.rs.

// The worker being served: (Σ c·k, Σ c·t), and (its rate in the total, its reports, unused).
var<private> sums: vec4<u32>;
var<private> held: vec4<u32>;

fn rule_size() -> u32 {
    var even = 0u;
    if rule.is_batched != 0u {
        even = batch_size();
    } else {
        even = div_ceil(run.left, 2u * scenario.workers);
    }
    sums = load(worker_cell());
    held = load(worker_cell() + 1u);
    var size = rule.probe;
    if held.z > 0u {
        let rate = div(sums.xy, sums.zw);
        run.total_rate = add(excess(run.total_rate, held.xy), rate);
        run.reporters += u32(held.z == 1u);
        held = vec4(rate, held.zw);
        size = near(mul(div(mul(rate, real(run.reporters)), run.total_rate), real(even)));
    }
    if rule.is_batched != 0u {
        size = batch_take(size);
    }
    return size;
}

fn rule_note(report: Report) {
    held.z += 1u;
    let tasks = add(sums.xy, mul(real(held.z), real(report.tasks)));
    let seconds = add(sums.zw, mul(real(held.z), report_seconds(report, rule.times_round_trip != 0u)));
    store(worker_cell(), vec4(tasks, seconds));
    store(worker_cell() + 1u, held);
}
