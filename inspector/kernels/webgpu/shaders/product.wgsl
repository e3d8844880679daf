// One element of a matrix product, over one chunk of the depth.

fn product(i: u32) -> A {
    let matrix = i / params.columns / params.rows;
    let left = row_start(matrix % params.batches, i / params.columns % params.rows);
    let right = column_start(matrix % params.batches, i % params.columns);
    let first = matrix / params.batches * params.chunk;
    var total = A();
    for (var k = first; k < min(first + params.chunk, params.depth); k++) {
        total = add_product(total, a(left + along_row(k)), b(right + along_column(k)));
    }
    return total;
}
