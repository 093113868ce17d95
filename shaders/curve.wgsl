// When a worker ends a piece of work. Twin of src/scenario/curve.rs, and of Platform::finish_s.

// How many of the `count` knots from `at` on lie below `value`, or also at it if `or_equal`. The
// first two probes bracket `guess` by `reach`, and the rest bisect.
fn knots_below(at: u32, count: u32, value: Real, or_equal: bool, guess: u32, reach: u32) -> u32 {
    var low = 0u;
    var high = count;
    var probe = guess + reach;
    for (var turn = 0u; low < high; turn++) {
        probe = clamp(probe, low, high - 1u);
        let knot = table(at + probe);
        let below = select(less(knot, value), !less(value, knot), or_equal);
        low = select(low, probe + 1u, below);
        high = select(probe, high, below);
        probe = select((low + high) >> 1u, max(guess, reach + 1u) - reach - 1u, turn == 0u && !below);
    }
    return low;
}

// `starts` holds where a curve's times (x) and flop (y) begin.
fn segment_rate(starts: vec2<u32>, segment: u32) -> Real {
    let at = starts + segment;
    return div(excess(table(at.y + 1u), table(at.y)), excess(table(at.x + 1u), table(at.x)));
}

fn finish_s(worker: u32, start_s: Real, work_flop: Real) -> Real {
    // Every case ends in from_s + rest_flop / rate, so that lanes share that division.
    var from_s = start_s;
    var rest_flop = work_flop;
    var rate = ONE;
    var laps_s = ZERO;
    // Where the curve's times and flop begin, and the numbers of its segments and of its lead.
    var starts = vec2(0u);
    var lengths = vec2(0u);
    if scenario.knots == UNEQUAL_CURVES {
        let place = scenario.platform_at + scenario.workers + 2u * worker;
        starts = scenario.platform_at + table(place);
        lengths = table(place + 1u);
    } else if scenario.knots != 0u {
        starts = scenario.platform_at + 3u * scenario.workers + vec2(0u, scenario.knots * (worker + 1u));
        lengths.x = scenario.knots - 1u;
    }
    let segments = lengths.x;
    if segments == 0u {
        rate = table(scenario.platform_at + worker);
    } else if !is_zero(work_flop) {
        let lead_s = table(starts.x + lengths.y);
        let last_s = table(starts.x + segments);
        let cycle_s = excess(last_s, lead_s);
        var laps = ZERO;
        var time_s = start_s;
        if !less(time_s, last_s) {
            laps = floored(div(excess(time_s, lead_s), cycle_s));
            time_s = larger(excess(time_s, mul(laps, cycle_s)), lead_s);
        }
        let segment = knots_below(starts.x + 1u, segments - 1u, time_s, true, about_scaled(segments, time_s, last_s), 0u);
        rate = segment_rate(starts, segment);
        let room_flop = mul(excess(table(starts.x + segment + 1u), time_s), rate);
        if less(room_flop, work_flop) {
            let last_flop = table(starts.y + segments);
            var goal_flop = add(table(starts.y + segment + 1u), excess(work_flop, room_flop));
            // Most work that leaves a segment ends in one of the next few.
            var guess = segment + 1u + about_scaled(segments, work_flop, last_flop);
            if less(last_flop, goal_flop) {
                let lead_flop = table(starts.y + lengths.y);
                let cycle_flop = excess(last_flop, lead_flop);
                var more = floored(div(excess(goal_flop, lead_flop), cycle_flop));
                goal_flop = smaller(excess(goal_flop, mul(more, cycle_flop)), last_flop);
                if !less(lead_flop, goal_flop) {
                    more = excess(more, ONE);
                    goal_flop = last_flop;
                }
                laps = add(laps, more);
                guess = about_scaled(segments, goal_flop, last_flop);
            }
            let last = knots_below(starts.y + 1u, segments - 1u, goal_flop, false, guess, 1u);
            from_s = table(starts.x + last);
            rest_flop = excess(goal_flop, table(starts.y + last));
            rate = segment_rate(starts, last);
            if !is_zero(laps) {
                laps_s = mul(laps, cycle_s);
            }
        }
    }
    var end_s = add(from_s, div(rest_flop, rate));
    if !is_zero(laps_s) {
        end_s = add(laps_s, end_s);
    }
    return larger(end_s, start_s);
}
