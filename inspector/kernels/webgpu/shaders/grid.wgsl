// GridSample. Axes count from the innermost. `scaled` is (grid + 1) times the span of each axis.
// The launcher supplies `padded`, which gives the pixel that stands for an index, or -1 for a zero.

fn with_zeros(index: i32, size: i32) -> i32 { return select(-1, index, index >= 0 && index < size); }
fn with_border(index: i32, size: i32) -> i32 { return clamp(index, 0, size - 1); }

fn with_reflection(index: i32, size: i32) -> i32 {
    // Without aligned corners the mirror lies half a pixel outside, so the edge repeats.
    let repeated = 1 - i32(params.aligned);
    let period = max(1, 2 * (size - 1 + repeated));
    let folded = select(index, -index - repeated, index < 0) % period;
    return select(folded, period - repeated - folded, folded >= size);
}

fn coordinate(i: u32, axis: u32) -> f32 {
    let point = i / params.points / params.channels * params.points + i % params.points;
    let twice = with_bits(scaled_word(point * params.rank + axis)) - f32(1u - params.aligned);
    return clamp(twice, -2.0 * params.farthest, 2.0 * params.farthest) * 0.5;
}

fn nearest(i: u32) -> X {
    var at = i / params.points * params.pixels;
    var stride = 1u;
    for (var axis = 0u; axis < params.rank; axis++) {
        let index = padded(i32(round(coordinate(i, axis))), i32(sizes(axis).x));
        if index < 0 { return X(); }
        at += u32(index) * stride;
        stride *= sizes(axis).x;
    }
    return x(at);
}
