// Resize along one axis: each position is a weighted sum of a few input positions.

fn interpolate(i: u32) -> f32 {
    let first = i / params.inner % params.resized * params.taps;
    let line = i / params.inner / params.resized * params.length;
    var total = 0.0;
    for (var tap = first; tap < first + params.taps; tap++) {
        total += weights(tap) * x((line + indices(tap).x) * params.inner + i % params.inner);
    }
    return total;
}
