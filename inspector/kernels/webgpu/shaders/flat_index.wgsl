// A tuple of indices, and the batch that it is in, as the number of one row.

fn flat_index(i: u32) -> Wide {
    var row = i / params.per_batch;
    for (var k = 0u; k < params.depth; k++) {
        row = row * sizes(k).x + from_the_start(indices(i * params.depth + k), sizes(k).x);
    }
    return Wide(row, 0u);
}
