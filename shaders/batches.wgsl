// A long run with listed sizes, a batch of requests at a time. Twin of src/engine/cpu/batches.rs.
//
// The pending requests lie in a binary heap whose nodes each hold WIDTH of them in order, one for
// each lane. All of a node's requests go before all of its children's, so the root is the next batch.
// A lane reads and writes only its own cell of each node.

// The arrival, and the worker, which breaks ties.
alias Request = vec3<u32>;

// The lane's request in the root, which stays out of memory during a dispatch.
var<private> root: Request;
var<workgroup> inputs: array<Request, 2u * WIDTH>;
var<workgroup> outputs: array<Request, 2u * WIDTH>;
var<workgroup> batch_length: atomic<u32>;

fn precedes(a: Request, b: Request) -> bool {
    return less(a.xy, b.xy) | (all(a.xy == b.xy) & (a.z < b.z));
}

// An odd number, so that a node has two children or none.
fn nodes() -> u32 {
    return div_ceil(scenario.workers, WIDTH) | 1u;
}

fn node_cell(node: u32) -> u32 {
    return LINE + WIDTH * node + lane;
}

fn bisect(at: u32, half: u32, request: Request) -> u32 {
    return at + select(0u, half, precedes(inputs[at + half - 1u], request));
}

// How many of the 32 sorted inputs from `first` on go before `request`.
fn rank(first: u32, request: Request) -> u32 {
    let coarse = bisect(bisect(bisect(first, 16u, request), 8u, request), 4u, request);
    return bisect(bisect(bisect(coarse, 2u, request), 1u, request), 1u, request) - first;
}

struct Merged {
    early: Request,
    late: Request,
    // Whether the last request of all came from the second node.
    second_ends_later: bool,
}

// Merges two sorted nodes, of which each lane gives and gets its own requests.
fn merge(first: Request, second: Request) -> Merged {
    inputs[lane] = first;
    inputs[WIDTH + lane] = second;
    workgroupBarrier();
    outputs[lane + rank(WIDTH, first)] = first;
    outputs[lane + rank(0u, second)] = second;
    let second_ends_later = precedes(inputs[WIDTH - 1u], inputs[2u * WIDTH - 1u]);
    workgroupBarrier();
    return Merged(outputs[lane], outputs[WIDTH + lane], second_ends_later);
}

// Sorts the root, and sifts it down.
fn restore_heap() {
    inputs[lane] = root;
    workgroupBarrier();
    var place = 0u;
    for (var other = 0u; other < min(WIDTH, scenario.workers); other++) {
        place += u32(precedes(inputs[other], root));
    }
    outputs[select(lane, place, lane < scenario.workers)] = root;
    workgroupBarrier();
    root = outputs[lane];

    var sinking = root;
    var node = 0u;
    while 2u * node + 1u < nodes() {
        let left = 2u * node + 1u;
        let children = merge(load(node_cell(left)).xyz, load(node_cell(left + 1u)).xyz);
        // The later half still goes before the children of the child that ended later.
        store(node_cell(left + u32(children.second_ends_later)), vec4(children.late, 0u));
        let merged = merge(sinking, children.early);
        if node == 0u {
            root = merged.early;
        } else {
            store(node_cell(node), vec4(merged.early, 0u));
        }
        sinking = merged.late;
        node = left + u32(!children.second_ends_later);
    }
    if node != 0u {
        store(node_cell(node), vec4(sinking, 0u));
    }
}

fn start_batches() {
    if (order.flags & NEW) != 0u {
        // The cells past the last worker hold requests that never arrive.
        for (var node = 0u; node < nodes(); node++) {
            let worker = WIDTH * node + lane;
            store(node_cell(node), vec4(select(NEVER, plan.first_arrival_s, worker < scenario.workers), worker, 0u));
        }
    }
    root = load(node_cell(0u)).xyz;
}

// Returns the number of chunks. The batch is cut short where one of its own workers is back in time
// to go before the rest.
fn hand_out_batch() -> u32 {
    let offered = min(min(WIDTH, scenario.workers), plan.all_chunks - run.chunks);
    inputs[lane] = root;
    if lane == 0u {
        atomicStore(&batch_length, offered);
    }
    workgroupBarrier();
    var next = root;
    if lane < offered {
        for (var skipped = 0u; skipped < lane; skipped++) {
            run.left -= rule_size();
            run.master_s = add(larger(run.master_s, inputs[skipped].xy), scenario.overhead_s);
        }
        run.chunks += lane;
        skip_work();
        run.arrival_s = root.xy;
        run.worker = root.z;
        next = Request(add(serve().end_s, scenario.delay_s), root.z);
        atomicMin(&batch_length, max(rank(0u, next), lane + 1u));
    }
    workgroupBarrier();
    let count = atomicLoad(&batch_length);
    root = select(root, next, lane < count);
    restore_heap();
    return count;
}

fn end_batches() {
    store(node_cell(0u), vec4(root, 0u));
}
