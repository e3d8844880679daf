// From the products of queries and keys to scores. A row holds the scores of one query in one head.
// The launcher supplies HAS_BIAS, HAS_CAP and SKIPS_HIDDEN.

const MINUS_INFINITY = SIGN | INFINITY;

struct Row { start: u32, first_key: u32, end_key: u32, bias_start: u32 }

fn row_of(row: u32) -> Row {
    let span = spans_at(row);
    return Row(row * params.keys, spans(span).x, min(spans(span + 1u).x, params.biased_keys), bias_at(row));
}

fn is_hidden(row: Row, key: u32) -> bool { return key < row.first_key || key >= row.end_key; }

fn added(row: Row, key: u32) -> f32 {
    if is_hidden(row, key) { return with_bits(MINUS_INFINITY); }
    if HAS_BIAS { return bias(row.bias_start + key); }
    return 0.0;
}

fn scaled_score(i: u32) -> f32 { return products(i) * params.scale; }

fn capped_score(i: u32) -> f32 {
    if HAS_CAP { return float_tanh(scaled_score(i) / params.softcap) * params.softcap; }
    return scaled_score(i);
}

fn score(row: Row, key: u32) -> f32 {
    if SKIPS_HIDDEN && is_hidden(row, key) { return with_bits(MINUS_INFINITY); }
    return capped_score(row.start + key) + added(row, key);
}

fn biased_score(i: u32) -> f32 {
    let row = row_of(i / params.keys);
    return select(score(row, i % params.keys), 0.0, SKIPS_HIDDEN && is_hidden(row, i % params.keys));
}

// e^(v - largest), which is zero for a hidden key even if all keys so far are hidden.
fn power_below(v: f32, largest: f32) -> f32 {
    return select(float_exp(v - largest), 0.0, bitcast<u32>(v) == MINUS_INFINITY);
}

// For one chunk of one row: the largest score, the sum of the powers below it, and how many keys are seen.
fn chunk_sums(i: u32) -> vec4f {
    let row = row_of(i / params.chunks);
    let first = i % params.chunks * params.chunk;
    let end = min(first + params.chunk, params.keys);
    var largest = score(row, first);
    for (var key = first + 1u; key < end; key++) {
        largest = float_max(largest, score(row, key));
    }
    var total = 0.0;
    var seen = 0u;
    for (var key = first; key < end; key++) {
        total += power_below(score(row, key), largest);
        seen += u32(bitcast<u32>(added(row, key)) != MINUS_INFINITY);
    }
    return vec4f(largest, total, f32(seen), 0.0);
}
