// A reconstruction, wrong on purpose. uint8 to float, per tensor, four elements at a time.
struct Params { groups: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage> scale: array<f32>;
@group(0) @binding(3) var<storage> zero_point: array<u32>;
@group(0) @binding(4) var<storage, read_write> y: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.groups { return; }
    let four = (vec4u(x[id.x]) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u);
    y[id.x] = (vec4f(four) - f32(zero_point[0] & 255u)) * scale[0];
}
