// One element of a batched matrix product.

fn matmul(i: u32) -> A {
    let column = i % params.columns;
    let row = i / params.columns % params.rows;
    let batch = i / params.columns / params.rows;
    let left = (a_at(batch) * params.rows + row) * params.depth;
    let right = b_at(batch) * params.depth * params.columns + column;
    var total = A();
    for (var k = 0u; k < params.depth; k++) {
        total += a(left + k) * b(right + k * params.columns);
    }
    return total;
}
