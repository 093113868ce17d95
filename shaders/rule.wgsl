// What the rules share. Twin of src/technique/sizing.rs and rule.rs.

struct Report {
    tasks: u32,
    start_s: Real,
    end_s: Real,
}

fn report_seconds(report: Report, round_trip: bool) -> Real {
    var seconds = excess(report.end_s, select(report.start_s, run.arrival_s, round_trip));
    if round_trip {
        seconds = add(seconds, scenario.delay_s);
    }
    return larger(seconds, NANOSECOND);
}

fn near(x: Real) -> u32 {
    return whole(add(x, POINT_55));
}

fn div_ceil(a: u32, b: u32) -> u32 {
    return (a + b - 1u) / b;
}
