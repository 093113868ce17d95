// What the rules share. Twin of src/technique/plan.rs and rule.rs.

struct Report {
    tasks: u32,
    start_s: Real,
    end_s: Real,
}

const ROUND_TRIP = 1u;

fn report_seconds(report: Report, clock: u32) -> Real {
    var seconds = excess(report.end_s, select(report.start_s, run.arrival_s, clock == ROUND_TRIP));
    if clock == ROUND_TRIP {
        seconds = add(seconds, run.delay_s);
    }
    return larger(seconds, NANOSECOND);
}

fn near(x: Real) -> u32 {
    return whole(add(x, POINT_55));
}

fn div_ceil(a: u32, b: u32) -> u32 {
    return (a + b - 1u) / b;
}
