// Folds one chunk of one row. The launcher repeats this until a row is one element.
// It supplies `term_of` an element, `combine`, and `finish`, which is applied to the total.

// Totals of short runs lose less to rounding than one long total.
const FOLD_RUN = 64u;

fn fold_run(first: u32, end: u32) -> A {
    var total = term_of(a(first));
    for (var k = first + 1u; k < min(first + FOLD_RUN, end); k++) {
        total = combine(total, term_of(a(k)));
    }
    return total;
}

fn fold(i: u32) -> A {
    let row = i / params.chunks * params.length;
    let first = row + i % params.chunks * params.chunk;
    let end = min(first + params.chunk, row + params.length);
    var total = fold_run(first, end);
    for (var k = first + FOLD_RUN; k < end; k += FOLD_RUN) {
        total = combine(total, fold_run(k, end));
    }
    return finish(total);
}
