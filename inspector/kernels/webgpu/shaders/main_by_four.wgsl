// An entry point for a `result` that gives four floats. The output is taken as flat, so the four may span rows,
// and only the last four can fall short.

@group(0) @binding(1) var<storage, read_write> output_words: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let first = 4u * (params.first_group * 64u + id.x);
    if first >= params.count { return; }
    let four = result(params.page_start + first);
    let bits = vec4u(encoded(four.x).x, encoded(four.y).x, encoded(four.z).x, encoded(four.w).x);
    let left = params.count - first;
    if OUTPUT_BITS == 16u {
        output_words[first / 2u] = bits.x | (bits.y << 16u);
        if left > 2u { output_words[first / 2u + 1u] = bits.z | (bits.w << 16u); }
        return;
    }
    output_words[first] = bits.x;
    if left > 1u { output_words[first + 1u] = bits.y; }
    if left > 2u { output_words[first + 2u] = bits.z; }
    if left > 3u { output_words[first + 3u] = bits.w; }
}
