// A lane for each run. The lane takes its orders one after another, and a chunk at a step.
// The host adds WORKGROUP_SIZE, and the family adds `step`.

fn first_order_of(lane: u32) -> u32 {
    return orders.cells[orders.count + lane / 4u][lane % 4u];
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn advance(@builtin(global_invocation_id) id: vec3<u32>) {
    hidden_zero = orders.zero;
    var next = first_order_of(min(id.x, orders.lanes));
    let last = first_order_of(min(id.x + 1u, orders.lanes));
    var allowed = 0u;
    var steps = 0u;
    // One loop for all of a lane's runs keeps it in step with lanes whose runs end at other times.
    while allowed != 0u || next != last {
        if allowed == 0u {
            allowed = take_order(next);
            next += 1u;
        }
        if allowed != 0u {
            let size = step();
            steps += 1u;
            if (order.flags & LISTS_SIZES) != 0u && (!FAILS || size != 0u) {
                results.items[atomicAdd(&results.count, 1u)] = vec4(order.id, 0u, size, 0u);
            }
            allowed = select(allowed - 1u, 0u, has_ended());
            if allowed == 0u {
                end_order();
            }
        }
    }
    end_dispatch(steps, steps);
}
