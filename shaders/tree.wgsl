// Each worker's pending request, in a loser tree. Twin of src/engine/cpu/tree.rs.
//
// Three levels make a tier, and each subtree of a tier has a cache line, so one trip to memory
// serves three matches. Within the line, a match is stored under the lowest leaf of its right half.
//
// First requests are served in the workers' order, so a match is first played when the lowest worker
// of its left half is first served, against a request that is known. The tree is thus never set up,
// and no step costs O(P).

// The places in a tier of the three matches above its leaf `leaf`.
fn matches(leaf: u32) -> vec3<u32> {
    return (vec3(leaf) & ~vec3(1u, 3u, 7u)) | vec3(1u, 2u, 4u);
}

fn load_losers(tier_at: u32, leaf: u32) -> array<vec3<u32>, 3> {
    let cells = tier_at + matches(leaf);
    return array(load(cells.x).xyz, load(cells.y).xyz, load(cells.z).xyz);
}

// Plays the match in `cell`, whose right half starts at worker `right`, and returns its winner.
fn play(winner: vec3<u32>, loser: vec3<u32>, cell: u32, right: u32, first_visit: bool) -> vec3<u32> {
    if right >= scenario.workers {
        return winner;
    }
    let unplayed = first_visit & (run.worker == (right & (right - 1u)));
    let rival = select(loser, vec3(plan.first_arrival_s, right), unplayed);
    let beaten = select(less(rival.xy, winner.xy), !less(winner.xy, rival.xy), run.worker >= right);
    if beaten | unplayed {
        store(cell, vec4(select(rival, winner, beaten), 0u));
    }
    return select(winner, rival, beaten);
}

// Replaces the first request with its worker's next.
fn replace_first(arrival_s: Real, first_visit: bool) {
    var winner = vec3(arrival_s, run.worker);
    var tier_at = LINE + LINE * div_ceil(WORKER_CELLS * scenario.workers, LINE);
    var losers = load_losers(tier_at, run.worker);
    for (var shift = 0u; (1u << shift) < scenario.workers; shift += 3u) {
        // The next tier is on its way while this one is played.
        let lines = ((scenario.workers - 1u) >> (shift + 3u)) + 1u;
        let here = losers;
        if lines > 1u {
            losers = load_losers(tier_at + LINE * lines, run.worker >> (shift + 3u));
        }
        let places = matches(run.worker >> shift);
        winner = play(winner, here[0], tier_at + places.x, places.x << shift, first_visit);
        winner = play(winner, here[1], tier_at + places.y, places.y << shift, first_visit);
        winner = play(winner, here[2], tier_at + places.z, places.z << shift, first_visit);
        tier_at += LINE * lines;
    }
    run.arrival_s = winner.xy;
    run.worker = winner.z;
}

// The first of the cells that are kept for the worker being served. The host adds WORKER_CELLS.
fn worker_cell() -> u32 {
    return LINE + WORKER_CELLS * run.worker;
}
