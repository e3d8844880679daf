// One time step of an LSTM. The state holds h for every item of the batch, then c. Gates are ordered i, o, f, c.
// The launcher supplies the activations `gate`, `squash` and `release`.

fn peeping_gate(i: u32, which: u32, cell: f32) -> f32 {
    let weight = peepholes((3u * params.direction + which) * params.hidden + i % params.hidden);
    return gate(clipped(from_both(i, which) + weight * cell));
}

fn advance(i: u32, is_coupled: bool) -> f32 {
    if has_ended(i) { return state(i); }
    let part = params.batch * params.hidden;
    let old = state(part + i % part);
    let admitted = peeping_gate(i, 0u, old);
    let kept = select(peeping_gate(i, 2u, old), 1.0 - admitted, is_coupled);
    let cell = kept * old + admitted * squash(clipped(from_both(i, 3u)));
    if i >= part { return cell; }
    return peeping_gate(i, 1u, cell) * release(cell);
}
