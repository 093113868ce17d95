// The buffers, and a run's place in them. The host adds the records and constants of
// src/engine/gpu/layout.rs, `table(at)`, which reads the 8-byte word `at` of the tables, and `add_up_tallies`.

// Each run owns cells of `state`: its progress, then what it keeps for each worker.
@group(0) @binding(0) var<storage, read_write> state: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read> orders: Orders;
@group(0) @binding(2) var<storage, read_write> results: Results;

// The progress has a cache line to itself.
const PROGRESS_CELLS = 6u;
const UNEQUAL_CURVES = 1u;
const CHECK_TURNS = 4u;

struct Run {
    // The event loop's progress.
    left: u32,
    chunks: u32,
    workers_seen: u32,
    worker: u32,
    arrival_s: Real,
    master_s: Real,
    end_s: Real,
    engaged_s: Real,
    done_flop: Real,
    // The rule's progress.
    size: u32,
    in_round: u32,
    reporters: u32,
    repeats_read: u32,
    total_rate: Real,
    total_spread: Real,
    scale: Real,
}

// A kernel with FAILS keeps two more cells in that cache line. The first holds the work lost and
// repeated, which stays out of the registers.
const LOSSES = 6u;

struct Recovery {
    // The first chunk on the master's list, by its worker, and the length of the list.
    first: u32,
    listed: u32,
    has_ended: u32,
}

alias Progress = array<vec4<u32>, PROGRESS_CELLS>;

// What the lane is working on.
var<private> order: Order;
var<private> scenario: Scenario;
var<private> plan: Plan;
var<private> rule: Rule;
var<private> run: Run;
var<private> recovery: Recovery;

fn has_ended() -> bool {
    return select(run.left == 0u, recovery.has_ended != 0u, FAILS);
}

fn load(cell: u32) -> vec4<u32> {
    return state[order.state_at + cell];
}

fn store(cell: u32, value: vec4<u32>) {
    state[order.state_at + cell] = value;
}

fn progress() -> Progress {
    return Progress(
        vec4(run.left, run.chunks, run.workers_seen, run.worker),
        vec4(run.arrival_s, run.master_s),
        vec4(run.end_s, run.engaged_s),
        vec4(run.done_flop, run.scale),
        vec4(run.size, run.in_round, run.reporters, run.repeats_read),
        vec4(run.total_rate, run.total_spread),
    );
}

fn set_progress(cells: Progress) {
    run.left = cells[0].x;
    run.chunks = cells[0].y;
    run.workers_seen = cells[0].z;
    run.worker = cells[0].w;
    run.arrival_s = cells[1].xy;
    run.master_s = cells[1].zw;
    run.end_s = cells[2].xy;
    run.engaged_s = cells[2].zw;
    run.done_flop = cells[3].xy;
    run.scale = cells[3].zw;
    run.size = cells[4].x;
    run.in_round = cells[4].y;
    run.reporters = cells[4].z;
    run.repeats_read = cells[4].w;
    run.total_rate = cells[5].xy;
    run.total_spread = cells[5].zw;
}

// Makes a run of an order's scenario and plan, and returns the steps that it may take. Orders are
// written a round ahead, so the run may have ended already.
fn take_order(index: u32) -> u32 {
    let cell = orders.cells[index];
    order = Order(cell.x, cell.y, cell.z, cell.w);
    plan = read_plan(order.plan_at);
    rule = read_rule(order.plan_at + RULE_AT);
    scenario = read_scenario(plan.scenario_at);
    if (order.flags & NEW) != 0u {
        set_progress(Progress());
        run.left = scenario.tasks;
        run.arrival_s = plan.first_arrival_s;
        if FAILS {
            recovery = Recovery();
            store(LOSSES, vec4(0u));
        }
    } else {
        set_progress(Progress(load(0u), load(1u), load(2u), load(3u), load(4u), load(5u)));
        if FAILS {
            let list = load(7u);
            recovery = Recovery(list.x, list.y, list.z);
        }
    }
    return select(order.flags & ALLOWED_STEPS, 0u, has_ended());
}

// Saves the run's progress, and reports the run if it has ended.
fn end_order() {
    let cells = progress();
    store(0u, cells[0]);
    if FAILS {
        store(7u, vec4(recovery.first, recovery.listed, recovery.has_ended, 0u));
    }
    if has_ended() {
        let item = atomicAdd(&results.count, 2u + u32(FAILS));
        results.items[item] = vec4(order.id, run.chunks | select(0u, WITH_LOSSES, FAILS), run.end_s);
        results.items[item + 1u] = vec4(run.engaged_s, ZERO);
        if FAILS {
            results.items[item + 2u] = load(LOSSES);
        }
    } else {
        store(1u, cells[1]);
        store(2u, cells[2]);
        store(3u, cells[3]);
        store(4u, cells[4]);
        store(5u, cells[5]);
    }
}

// Takes the next `size` tasks, and returns their work.
fn take_flop(size: u32) -> Real {
    run.left -= size;
    run.chunks += 1u;
    if scenario.costs_at == NO_TABLE {
        return mul(real(size), scenario.task_flop);
    }
    let before_flop = run.done_flop;
    run.done_flop = table(scenario.costs_at + scenario.tasks - run.left - 1u);
    return excess(run.done_flop, before_flop);
}

// Tells the host of a chunk of `run.worker`, if the run is one whose chunks it adds up.
fn tally(tasks: u32, start_s: Real, end_s: Real) {
    if (order.flags & TALLIES) != 0u {
        let item = atomicAdd(&results.count, 2u);
        results.items[item] = vec4(order.id, 0u, tasks, run.worker + 1u);
        results.items[item + 1u] = vec4(start_s, end_s);
    }
}

// Every lane ends with this, so that the host can tell that all of this very round was run.
fn end_dispatch(steps: u32, chunks: u32) {
    atomicAdd(&results.steps, steps);
    atomicAdd(&results.chunks, chunks);
    add_up_tallies();
    // A driver that caps a lane's loop iterations ends this loop early too. No compiler can unroll it.
    var turns = 0u;
    var noise = steps;
    for (; turns < CHECK_TURNS + hidden_zero; turns++) {
        noise = noise * noise + turns;
    }
    if turns == CHECK_TURNS && (noise & hidden_zero) == 0u {
        if atomicAdd(&results.lanes_ended, 1u) == 0u {
            atomicStore(&results.round, orders.round);
        }
    }
}
