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
    let high_terms = 1.0 / 5040.0 + v * (1.0 / 40320.0 + v * (1.0 / 362880.0 + v / 3628800.0));
    return v * (1.0 + v * (0.5 + v * (1.0 / 6.0 + v * (1.0 / 24.0 + v * (1.0 / 120.0 + v * (1.0 / 720.0 + v * high_terms))))));
}
