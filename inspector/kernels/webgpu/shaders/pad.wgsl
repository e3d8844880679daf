// Pad along one axis. An offset counts from the input's first element, and wraps around before it.

fn offset_of(i: u32) -> u32 { return i / params.inner % params.padded - params.before; }

fn element_at(i: u32, offset: u32) -> Wide {
    return x((i / params.inner / params.padded * params.length + offset) * params.inner + i % params.inner);
}

// Unsigned, as adapters disagree on the remainder of a negative number.
fn within(offset: u32, period: u32) -> u32 { return (offset + (params.before / period + 1u) * period) % period; }

fn pad_with_fill(i: u32) -> Wide {
    if offset_of(i) < params.length { return element_at(i, offset_of(i)); }
    return fill(0u);
}

fn pad_with_edge(i: u32) -> Wide {
    return element_at(i, u32(clamp(bitcast<i32>(offset_of(i)), 0, i32(params.length) - 1)));
}

fn pad_wrapping(i: u32) -> Wide { return element_at(i, within(offset_of(i), params.length)); }

fn pad_reflecting(i: u32) -> Wide {
    let period = max(2u * params.length - 2u, 1u);
    let phase = within(offset_of(i), period);
    return element_at(i, min(phase, period - phase));
}
