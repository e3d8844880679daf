// One time step. The state holds h for every item of the batch, then c. Gates are ordered i, o, f, c.
// The launcher supplies the activations `gate`, `squash` and `release`.

fn activation_input(item: u32, unit: u32, which: u32, seen: f32) -> f32 {
    let at = (item * 4u + which) * params.hidden + unit;
    var total = fed(params.time * params.batch * 4u * params.hidden + at) + mixed(at);
    if which < 3u { total += peepholes(which * params.hidden + unit) * seen; }
    return select(total, float_clip(total, -params.limit, params.limit), params.limit > 0.0);
}

fn advance(i: u32) -> f32 {
    let unit = i % params.hidden;
    let item = i / params.hidden % params.batch;
    if params.time >= lengths(item).x { return state(i); }
    let old = state((params.batch + item) * params.hidden + unit);
    let admitted = gate(activation_input(item, unit, 0u, old));
    let kept = select(gate(activation_input(item, unit, 2u, old)), 1.0 - admitted, params.coupled != 0u);
    let cell = kept * old + admitted * squash(activation_input(item, unit, 3u, old));
    if i >= params.batch * params.hidden { return cell; }
    return gate(activation_input(item, unit, 1u, cell)) * release(cell);
}
