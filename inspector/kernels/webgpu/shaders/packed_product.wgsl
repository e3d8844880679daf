// One element of a product with a matrix that `weight` dequantises, over one chunk of the depth.

fn product(i: u32) -> f32 {
    let left = i / params.columns % params.rows * params.depth;
    let first = i / params.columns / params.rows * params.chunk;
    var total = 0.0;
    for (var k = first; k < min(first + params.chunk, params.depth); k++) {
        total += a(left + k) * weight(k, i % params.columns);
    }
    return total;
}
