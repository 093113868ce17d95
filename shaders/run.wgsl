// The buffers, and a run's record in them. src/engine/gpu/pool.rs writes and reads the same layout.
// The host adds `table(at)`, which reads the 8-byte word `at` of the shared tables.

// Each run owns cells of `state`: its record, then what it keeps for each worker. They lie `stride`
// apart, with those of other runs between them.
@group(0) @binding(0) var<storage, read_write> state: array<vec4<u32>>;
// Cell 0 counts the runs to advance (x) and the new ones among them (y). A cell per run follows:
// its place in `state` (x), its slot on the host (y), what it lists (z) and its stride (w).
// Then come the new runs' descriptions.
@group(0) @binding(1) var<storage, read> orders: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> news: News;

struct News {
    next_order: atomic<u32>,
    count: atomic<u32>,
    working_steps: atomic<u32>,
    // Lanes that came to their end, so that a dispatch cut short cannot pass for a whole one.
    canaries: atomic<u32>,
    // Calls of the functions that `loopcast bench` counts.
    tallies: array<atomic<u32>, 8>,
    // A finished run is (slot, chunks, end) and then (engaged_s, 0). A listed size is (slot, 0, size, 0).
    // A tallied chunk is (slot, 0, size, worker + 1) and then (start, end).
    items: array<vec4<u32>>,
}

const DESCRIPTION_CELLS = 5u;
const RECORD_CELLS = 11u;
const NO_TABLE = 0xffffffffu;
const VARIES = 0x80000000u;
const LISTS_SIZES = 1u;
const TALLIES = 2u;

struct Run {
    at: u32,
    stride: u32,
    // The description.
    tasks: u32,
    workers: u32,
    varies: bool,
    costs_at: u32,
    platform_at: u32,
    least: u32,
    variant: u32,
    a: u32,
    b: u32,
    x: Real,
    task_flop: Real,
    overhead_s: Real,
    delay_s: Real,
    first_arrival_s: Real,
    // The weighted family's rates, or the listed family's sizes.
    rule_table_at: u32,
    // The event loop's state.
    left: u32,
    chunks: u32,
    workers_seen: u32,
    worker: u32,
    arrival_s: Real,
    master_s: Real,
    end_s: Real,
    done_flop: Real,
    // The rule's state.
    size: u32,
    in_round: u32,
    reporters: u32,
    repeats_read: u32,
    total_rate: Real,
    total_spread: Real,
    scale: Real,
    // See `Totals` in src/engine/mod.rs.
    engaged_s: Real,
}

var<private> run: Run;
// The cell of `orders` that the lane is working on.
var<private> order: vec4<u32>;

fn load(cell: u32) -> vec4<u32> {
    return state[run.at + cell * run.stride];
}

fn store(cell: u32, value: vec4<u32>) {
    state[run.at + cell * run.stride] = value;
}

fn load_run(at: u32, stride: u32) {
    run.at = at;
    run.stride = stride;
    let counts = load(0u);
    let plan = load(1u);
    let reals = load(2u);
    let times = load(3u);
    let start = load(4u);
    let progress = load(5u);
    let clock = load(6u);
    let sums = load(7u);
    let rule = load(8u);
    let totals = load(9u);
    let rest = load(10u);
    run = Run(
        at, stride, counts.x, counts.y & ~VARIES, counts.y >= VARIES, counts.z, counts.w,
        plan.x, plan.y, plan.z, plan.w, reals.xy, reals.zw, times.xy, times.zw, start.xy, start.z,
        progress.x, progress.y, progress.z, progress.w, clock.xy, clock.zw, sums.xy, sums.zw,
        rule.x, rule.y, rule.z, rule.w, totals.xy, totals.zw, rest.xy, rest.zw,
    );
}

fn store_run() {
    store(5u, vec4(run.left, run.chunks, run.workers_seen, run.worker));
    store(6u, vec4(run.arrival_s, run.master_s));
    store(7u, vec4(run.end_s, run.done_flop));
    store(8u, vec4(run.size, run.in_round, run.reporters, run.repeats_read));
    store(9u, vec4(run.total_rate, run.total_spread));
    store(10u, vec4(run.scale, run.engaged_s));
}

// Takes the next `size` tasks, and returns their work.
fn take_flop(size: u32) -> Real {
    run.left -= size;
    run.chunks += 1u;
    if run.costs_at == NO_TABLE {
        return mul(real(size), run.task_flop);
    }
    let before_flop = run.done_flop;
    run.done_flop = table(run.costs_at + run.tasks - run.left - 1u);
    return excess(run.done_flop, before_flop);
}
