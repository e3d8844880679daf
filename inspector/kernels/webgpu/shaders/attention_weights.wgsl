// The softmax of a row of scores, from the sums of its chunks. The launcher supplies HAS_SINKS and ZEROES_BLIND_ROWS.

fn weight(i: u32) -> f32 {
    let row = i / params.keys;
    let first = 4u * row * params.chunks;
    let end = first + 4u * params.chunks;
    var sink = with_bits(MINUS_INFINITY);
    if HAS_SINKS { sink = sinks(row / params.queries % params.heads); }
    var largest = sink;
    var seen = 0.0;
    for (var at = first; at < end; at += 4u) {
        largest = float_max(largest, sums(at));
        seen += sums(at + 2u);
    }
    if ZEROES_BLIND_ROWS && seen == 0.0 { return 0.0; }
    if magnitude_bits(largest) >= INFINITY { return with_bits(NAN); }
    var total = power_below(sink, largest);
    for (var at = first; at < end; at += 4u) {
        total += sums(at + 1u) * power_below(sums(at), largest);
    }
    return power_below(score(row_of(row), i % params.keys), largest) / total;
}
