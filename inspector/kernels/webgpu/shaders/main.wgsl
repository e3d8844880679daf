// The usual entry point. One invocation writes one word, or the two words of a 64-bit element.
// The launcher supplies OUTPUT_BITS, `result` and `encoded`, and dispatches once for each page of the output.

@group(0) @binding(1) var<storage, read_write> output_words: array<u32>;

const LANE_BITS = min(OUTPUT_BITS, 32u);
const LANES = 32u / LANE_BITS;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let slot = params.first_group * 64u + id.x;
    let first = slot * LANES;
    if first >= params.count { return; }
    if LANES == 1u {
        let bits = encoded(result(params.page_start + slot));
        if OUTPUT_BITS == 64u {
            output_words[2u * slot] = bits.x;
            output_words[2u * slot + 1u] = bits.y;
        } else {
            output_words[slot] = bits.x;
        }
        return;
    }
    var word = 0u;
    for (var lane = 0u; lane < LANES && first + lane < params.count; lane++) {  // short: a turn for each element
        word = insertBits(word, encoded(result(params.page_start + first + lane)).x, lane * LANE_BITS, LANE_BITS);
    }
    output_words[slot] = word;
}
