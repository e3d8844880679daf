// The launcher has checked the indices, so their low words are all that matters.

fn gather(i: u32) -> Wide {
    let index = indices(i / params.inner % params.picks);
    let along = select(index.x, index.x + params.length, wide_is_negative(index));
    let outer = i / params.inner / params.picks;
    return data((outer * params.length + along) * params.inner + i % params.inner);
}
