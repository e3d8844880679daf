// For each row, 1 + the last update that aims at it; or 0.

@group(0) @binding(1) var<storage, read_write> winners: array<atomic<u32>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let update = params.first_group * 64u + id.x;
    if update >= params.updates { return; }
    atomicMax(&winners[rows(update).x], update + 1u);
}
