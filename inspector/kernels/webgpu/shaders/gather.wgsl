// Gather along one axis.

fn gather(i: u32) -> Wide {
    let along = from_the_start(indices(i / params.inner % params.picks), params.length);
    let outer = i / params.inner / params.picks;
    return data((outer * params.length + along) * params.inner + i % params.inner);
}
