// Works out what src/engine/gpu/self_test.rs compares with the CPU. A case comes as a, b and zeros.

@group(0) @binding(0) var<storage, read_write> cases: array<array<Real, 10>>;

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3<u32>) {
    let a = cases[id.x][0];
    let b = cases[id.x][1];
    hidden_zero = cases[id.x][2].x;
    // The last two show a compiler that fuses or reorders.
    cases[id.x] = array(
        add(a, b), excess(a, b), mul(a, b), div(a, select(b, ONE, is_zero(b))), square_root(a),
        floored(a), real(whole(a)), real(a.x), add(mul(a, a), b), excess(add(a, b), a),
    );
}
