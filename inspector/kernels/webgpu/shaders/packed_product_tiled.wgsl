// MatMulNBits on a tile of ROWS rows (1 or 8) by 4 columns, over one chunk of a depth of whole words.
// The rows depend on the workgroup alone, so that a whole workgroup loads each left factor together.
// The launcher supplies BITS, ROWS and `zero_point`.

@group(0) @binding(1) var<storage, read_write> output: array<f32>;

const PER_WORD = 32u / BITS;

var<private> totals: array<vec4f, 8>;
var<private> scale: vec4f;
var<private> zero: vec4f;

fn dequantised(words: vec4u, place: u32) -> vec4f {
    return (vec4f(vec4i((words >> vec4u(place * BITS)) & vec4u((1u << BITS) - 1u))) - zero) * scale;
}

fn four_factors(row: u32, k: u32) -> vec4f {
    let at = min(row, params.rows - 1u) * params.depth + k;
    return vec4f(a(at), a(at + 1u), a(at + 2u), a(at + 3u));
}

// Adds the terms of four codes of each word, from `place` on. The words start at depth `k`.
fn add_four(words: vec4u, place: u32, row: u32, k: u32) {
    let right = mat4x4f(
        dequantised(words, place),
        dequantised(words, place + 1u),
        dequantised(words, place + 2u),
        dequantised(words, place + 3u),
    );
    totals[0] += right * four_factors(row, k + place);
    if ROWS == 1u { return; }
    totals[1] += right * four_factors(row + 1u, k + place);
    totals[2] += right * four_factors(row + 2u, k + place);
    totals[3] += right * four_factors(row + 3u, k + place);
    totals[4] += right * four_factors(row + 4u, k + place);
    totals[5] += right * four_factors(row + 5u, k + place);
    totals[6] += right * four_factors(row + 6u, k + place);
    totals[7] += right * four_factors(row + 7u, k + place);
}

fn store(chunk: u32, row: u32, column: u32, total: vec4f) {
    if row >= params.rows { return; }
    let at = (chunk * params.rows + row) * params.columns + column;
    let left = params.columns - column;
    output[at] = total.x;
    if left > 1u { output[at + 1u] = total.y; }
    if left > 2u { output[at + 2u] = total.z; }
    if left > 3u { output[at + 3u] = total.w; }
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = params.first_group + id.x;
    let row = group % params.down * ROWS;
    let column = (group / params.down % params.across * 64u + lane) * 4u;
    let chunk = group / params.down / params.across;
    if column >= params.columns { return; }

    let c = min(column + vec4u(0u, 1u, 2u, 3u), vec4u(params.columns - 1u));
    let first_words = c * params.blocks * (params.block_size / PER_WORD);
    let end = min((chunk + 1u) * params.chunk, params.depth);
    for (var start = chunk * params.chunk; start < end; start += params.block_size) {
        let block = start / params.block_size;
        let at = c * params.blocks + block;
        scale = vec4f(scales(at.x), scales(at.y), scales(at.z), scales(at.w));
        zero = vec4f(zero_point(c.x, block), zero_point(c.y, block), zero_point(c.z, block), zero_point(c.w, block));
        for (var k = start; k < min(start + params.block_size, end); k += PER_WORD) {
            let w = first_words + k / PER_WORD;
            let words = vec4u(weights_word(w.x), weights_word(w.y), weights_word(w.z), weights_word(w.w));
            add_four(words, 0u, row, k);
            if PER_WORD > 4u { add_four(words, 4u, row, k); }
            if PER_WORD > 8u {
                add_four(words, 8u, row, k);
                add_four(words, 12u, row, k);
            }
        }
    }
    store(chunk, row, column, totals[0]);
    if ROWS == 1u { return; }
    store(chunk, row + 1u, column, totals[1]);
    store(chunk, row + 2u, column, totals[2]);
    store(chunk, row + 3u, column, totals[3]);
    store(chunk, row + 4u, column, totals[4]);
    store(chunk, row + 5u, column, totals[5]);
    store(chunk, row + 6u, column, totals[6]);
    store(chunk, row + 7u, column, totals[7]);
}
