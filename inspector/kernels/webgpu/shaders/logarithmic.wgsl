// Functions built on the exponential and the logarithm, in forms that neither cancel nor overflow early.

// Below 2^-24, each function that starts as the identity still is it.
fn is_negligible(v: f32) -> bool { return magnitude_bits(v) < 0x33800000u; }

fn float_log1p(v: f32) -> f32 {
    if is_nan(v) || is_negligible(v) { return v; }
    return select(float_log(1.0 + v), log_of_ratio(v / (2.0 + v)), v > -0.5 && v < 1.0);
}

fn float_expm1(v: f32) -> f32 {
    if is_nan(v) || is_negligible(v) { return v; }
    if abs(v) >= 1.0 { return float_exp(v) - 1.0; }
    var series = 1.0;
    for (var k = 11; k > 1; k--) { series = 1.0 + series * v / f32(k); }  // short: 10 turns
    return v * series;
}

const LOG_OF_TWO = 0.69314718;

// It is finite a little further than the exponential is.
fn half_exp(size: f32) -> f32 {
    if is_nan(size) || size < 88.0 { return 0.5 * float_exp(size); }
    let root = float_exp(0.5 * size);
    return root * with_bits(bitcast<u32>(root) - 0x800000u);
}

fn float_cosh(v: f32) -> f32 {
    let half = half_exp(float_abs(v));
    return half + float_div(0.25, half);
}

fn float_sinh(v: f32) -> f32 {
    if is_nan(v) || is_negligible(v) { return v; }
    let size = float_abs(v);
    let half = half_exp(size);
    let rise = float_expm1(size);
    return with_sign_of(select(half - float_div(0.25, half), 0.5 * (rise + rise / (rise + 1.0)), size < 1.0), v);
}

fn float_asinh(v: f32) -> f32 {
    if is_nan(v) || is_negligible(v) { return v; }
    let size = float_abs(v);
    if size > 1e4 { return with_sign_of(float_log(size) + LOG_OF_TWO, v); }
    return with_sign_of(float_log1p(size + size * size / (1.0 + sqrt(1.0 + size * size))), v);
}

fn float_acosh(v: f32) -> f32 {
    if is_nan(v) || v < 1.0 { return with_bits(NAN); }
    if v > 1e4 { return float_log(v) + LOG_OF_TWO; }
    // Through its bits, or the compiler may add the root before it takes off the 1.
    let excess = float_abs(v - 1.0);
    return float_log1p(excess + float_sqrt(excess * (v + 1.0)));
}

fn float_atanh(v: f32) -> f32 {
    if is_negligible(v) { return v; }
    let size = float_abs(v);
    return with_sign_of(0.5 * float_log1p(float_div(2.0 * size, 1.0 - size)), v);
}
