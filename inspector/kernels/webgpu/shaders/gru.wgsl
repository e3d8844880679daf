// One time step of a GRU. Gates are ordered z, r, h. The launcher supplies the activations `gate` and `squash`.

fn reset(i: u32) -> f32 { return gate(clipped(from_both(i, 1u))); }

// `recalled` is the old state's part in the new one, after the reset gate.
fn advance(i: u32, recalled: f32) -> f32 {
    if has_ended(i) { return state(i); }
    let kept = gate(clipped(from_both(i, 0u)));
    return (1.0 - kept) * squash(clipped(from_input(i, 2u) + recalled)) + kept * state(i);
}
