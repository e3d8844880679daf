// Gather along one axis of a table that is quantised in blocks along any. The launcher supplies `code` and `zero_point`.

fn gathered(i: u32) -> f32 {
    let index = indices(i / params.inner % params.picks);
    let along = select(index, wide_add(index, Wide(params.length, 0u)), wide_is_negative(index));
    if !wide_below(along, Wide(params.length, 0u)) { return 0.0; }

    let at = (i / params.inner / params.picks * params.length + along.x) * params.inner + i % params.inner;
    let line = at / params.stride;
    let blocked_line = line / params.depth * params.blocks + line % params.depth / params.block_size;
    let block = blocked_line * params.stride + at % params.stride;
    return (code(at) - zero_point(block)) * scales(scales_at(block));
}
