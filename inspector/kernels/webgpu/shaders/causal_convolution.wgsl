// CausalConvWithState. A line is one channel of one item. Its positions lie `inner` apart: 1 with channels first.

fn line_of(i: u32, length: u32) -> u32 { return i / params.inner / length * params.inner + i % params.inner; }

fn place_in(line: u32, position: u32, length: u32) -> u32 {
    return (line / params.inner * length + position) * params.inner + line % params.inner;
}

// The last slot of the past state, followed by the input.
fn history(line: u32, position: u32) -> f32 {
    if position >= params.remembered { return x(place_in(line, position - params.remembered, params.steps)); }
    return past(place_in((params.slots - 1u) * params.lines + line, position, params.remembered));
}

fn convolved(i: u32) -> f32 {
    let line = line_of(i, params.steps);
    let channel = line % params.channels;
    var total = 0.0;
    for (var tap = 0u; tap < params.taps; tap++) {
        total += weight(channel * params.taps + tap) * history(line, i / params.inner % params.steps + tap * params.dilation);
    }
    return total + bias(channel);
}

fn silu(v: f32) -> f32 { return v * float_sigmoid(v); }

// The last slot is the state after the last step, and each earlier one is a step older.
fn carried(i: u32) -> f32 {
    let line = line_of(i, params.remembered);
    let back = params.slots - 1u - line / params.lines;
    if back >= max(params.steps, 1u) { return 0.0; }
    return history(line % params.lines, params.steps - back + i / params.inner % params.remembered);
}
