// Which scale and zero point an element takes: per tensor, per axis or per block, as the strides say.

fn scale_index(i: u32) -> u32 {
    if params.block_stride == 0u { return 0u; }
    let along = i / params.inner % params.length;
    return i / params.inner / params.length * params.outer_stride
        + along / params.block * params.block_stride
        + i % params.inner * params.inner_stride;
}
