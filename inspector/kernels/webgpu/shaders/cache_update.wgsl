// TensorScatter. `starts` holds where each item of the batch begins to write, within the cache.

fn updated(i: u32) -> Wide {
    let along = i / params.inner % params.length;
    let written = (along + params.length - starts(i / params.per_item).x) % params.length;
    if written >= params.fresh { return cache(i); }
    return update((i / params.inner / params.length * params.fresh + written) * params.inner + i % params.inner);
}
