// Each worker's pending request, in a loser tree. Twin of src/engine/cpu/tree.rs.
//
// A match is stored under the lowest worker of its right half, which needs P cells and no padding.
// First requests are served in the workers' order, so a match is first played when the lowest worker
// of its left half is first served, against a request that is known. The tree is thus never set up,
// and no step costs O(P).

// Replaces the first request with its worker's next.
fn replace_first(arrival_s: Real, first_visit: bool) {
    let leaf = run.worker;
    var winner = vec3(arrival_s, leaf);
    for (var half = 1u; half < run.workers; half <<= 1u) {
        let low = leaf & ~(2u * half - 1u);
        let right = low + half;
        if right < run.workers {
            let cell = RECORD_CELLS + right;
            let unplayed = first_visit & (leaf == low);
            let rival = select(load(cell).xyz, vec3(run.first_arrival_s, right), unplayed);
            let beaten = select(less(rival.xy, winner.xy), !less(winner.xy, rival.xy), leaf >= right);
            if beaten | unplayed {
                store(cell, vec4(select(rival, winner, beaten), 0u));
            }
            winner = select(winner, rival, beaten);
        }
    }
    run.arrival_s = winner.xy;
    run.worker = winner.z;
}
