// One axis of a transposed convolution: [outer, tap, between, position, inner] to [outer, between, size, inner].

fn overlap(i: u32) -> f32 {
    let spot = i / params.inner % params.size + params.before;
    let line = i / params.inner / params.size;
    // Without dilation, only every stride-th tap can land here.
    let skip = select(1u, params.stride, params.dilation == 1u);
    var total = 0.0;
    for (var tap = spot % skip; tap < params.taps && tap * params.dilation <= spot; tap += skip) {
        let start = spot - tap * params.dilation;
        let position = start / params.stride;
        if position * params.stride == start && position < params.positions {
            let source = (line / params.between * params.taps + tap) * params.between + line % params.between;
            total += parts((source * params.positions + position) * params.inner + i % params.inner);
        }
    }
    return total;
}
