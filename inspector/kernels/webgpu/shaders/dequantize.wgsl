// DequantizeLinear per tensor, per axis or per block: the strides say which coordinates choose the scale.

fn dequantize(i: u32) -> f32 {
    let along = i / params.inner % params.length;
    let at = i / params.inner / params.length * params.outer_stride
        + along / params.block * params.block_stride
        + i % params.inner * params.inner_stride;
    return f32(bitcast<i32>(x(i).x - zero_point(at).x)) * scale(at);
}
