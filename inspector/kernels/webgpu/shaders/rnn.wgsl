// One time step of an RNN. The launcher supplies the activation `squash`.

fn advance(i: u32) -> f32 {
    if has_ended(i) { return state(i); }
    return squash(clipped(from_both(i, 0u)));
}
