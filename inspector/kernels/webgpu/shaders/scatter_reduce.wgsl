// Folds into each element of `a` one chunk of the updates that aim at its row, in their order.
// `order` lists the updates by their row. The launcher supplies `combine`, which is also told the number of terms.

fn first_from(row: u32) -> u32 {
    var low = 0u;
    var high = params.updates;
    while low < high {
        let middle = (low + high) / 2u;
        if rows(order(middle).x).x < row { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

fn terms_of(i: u32) -> u32 { return 1u + first_from(i / params.inner + 1u) - first_from(i / params.inner); }

fn reduced(i: u32) -> A {
    let first = first_from(i / params.inner);
    let end = first_from(i / params.inner + 1u);
    var total = a(i);
    for (var k = first + params.done; k < min(end, first + params.done + params.chunk); k++) {
        total = combine(total, b(order(k).x * params.inner + i % params.inner), 1u + end - first);
    }
    return total;
}
