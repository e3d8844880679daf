// QuantizeLinear. The launcher supplies `rounded`, to the precision of the division, and `level`.

// Ties go to even before the zero point is added. NaN, which ONNX leaves open, gives 0.
fn saturated(ratio: f32, zero: Wide, least: f32, most: f32) -> Wide {
    let bounded = clamp(round(ratio) + f32(bitcast<i32>(zero.x)), least, most);
    return Wide(select(bitcast<u32>(i32(bounded)), 0u, is_nan(ratio)), 0u);
}

fn quantize(i: u32) -> Wide {
    let at = scale_index(i);
    return level(rounded(float_div(x(i), scale(at))), zero_point(at));
}
