// A reconstruction, wrong on purpose. uint8 to float, in blocks along the last axis.
struct Params { count: u32, columns: u32, block_size: u32, blocks_per_row: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage> scale: array<f32>;
@group(0) @binding(3) var<storage> zero_point: array<u32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;

fn byte_at(word: u32, index: u32) -> f32 {
    return f32(extractBits(word, 8u * (index % 4u), 8u));
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= params.count { return; }
    let in_row = i % params.columns / params.block_size;
    let block = i / params.columns * params.blocks_per_row + in_row;
    // The fault: the zero point is taken at `in_row`, not at `block`.
    y[i] = (byte_at(x[i / 4u], i) - byte_at(zero_point[in_row / 4u], in_row)) * scale[block];
}
