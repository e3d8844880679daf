// Folds one chunk of one row with `combine`. The launcher repeats this until a row is one element.

fn fold(i: u32) -> A {
    let row = i / params.chunks * params.length;
    let first = i % params.chunks * params.chunk;
    let end = min(first + params.chunk, params.length);
    var total = a(row + first);
    for (var k = first + 1u; k < end; k++) {
        total = combine(total, a(row + k));
    }
    return total;
}
