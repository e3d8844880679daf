// Arithmetic on f32. Adapters disagree on NaN and on zero divisors, so those are spelt out.

fn float_add(u: f32, v: f32) -> f32 { return u + v; }
fn float_sub(u: f32, v: f32) -> f32 { return u - v; }
fn float_mul(u: f32, v: f32) -> f32 { return u * v; }
fn float_neg(v: f32) -> f32 { return with_bits(bitcast<u32>(v) ^ SIGN); }
fn float_abs(v: f32) -> f32 { return with_bits(magnitude_bits(v)); }
fn float_floor(v: f32) -> f32 { return floor(v); }
fn float_ceil(v: f32) -> f32 { return ceil(v); }
fn float_round(v: f32) -> f32 { return round(v); }
fn with_sign_of(size: f32, v: f32) -> f32 { return with_bits(magnitude_bits(size) | sign_bit(v)); }

// Integers that sort as the floats do, so that no denormal is flushed in a comparison.
fn rank_of(v: f32) -> i32 { return select(1, -1, sign_bit(v) != 0u) * i32(magnitude_bits(v)); }
fn ordered(u: f32, v: f32) -> bool { return !is_nan(u) && !is_nan(v); }
fn is_below(u: f32, v: f32) -> bool { return ordered(u, v) && rank_of(u) < rank_of(v); }

fn float_equal(u: f32, v: f32) -> Wide { return truth(ordered(u, v) && rank_of(u) == rank_of(v)); }
fn float_less(u: f32, v: f32) -> Wide { return truth(is_below(u, v)); }
fn float_greater(u: f32, v: f32) -> Wide { return truth(is_below(v, u)); }
fn float_less_or_equal(u: f32, v: f32) -> Wide { return truth(ordered(u, v) && !is_below(v, u)); }
fn float_greater_or_equal(u: f32, v: f32) -> Wide { return float_less_or_equal(v, u); }

fn float_max(u: f32, v: f32) -> f32 { return select(u, v, is_nan(v) || is_below(u, v)); }
fn float_min(u: f32, v: f32) -> f32 { return select(u, v, is_nan(v) || is_below(v, u)); }
fn float_sign(v: f32) -> f32 { return select(f32(sign(rank_of(v))), v, is_nan(v)); }
fn float_relu(v: f32) -> f32 { return float_max(v, 0.0); }
fn float_leaky_relu(v: f32, slope: f32) -> f32 { return select(v, v * slope, is_below(v, 0.0)); }
fn float_clip(v: f32, low: f32, high: f32) -> f32 { return float_min(float_max(v, low), high); }

// Correctly rounded. WGSL's own may be several ULP off, even for a square, which a Floor turns into a whole step.
fn float_sqrt(v: f32) -> f32 {
    let size = magnitude_bits(v);
    if is_nan(v) || is_below(v, 0.0) { return with_bits(NAN); }
    if size == 0u || size == INFINITY { return v; }

    let shift = max(countLeadingZeros(size), 8u) - 8u;  // not zero for denormals only
    let twice_exponent = max(size >> 23u, 1u) + 127u - shift;
    let digits = (((size << shift) & 0x7fffffu) | 0x800000u) << (twice_exponent & 1u);
    // The estimate is close, so the remainder is small and its low word is all of it.
    let estimate = i32(sqrt(f32(digits) * 0x1p23f));
    let square = bitcast<i32>(digits << 23u);
    let near = estimate + i32(round(f32(square - estimate * estimate) / f32(2 * estimate)));
    let rest = square - near * near;
    let root = near + i32(rest > near) - i32(rest <= -near);
    return with_bits(((twice_exponent / 2u - 1u) << 23u) + u32(root));
}

// Correctly rounded. WGSL's own may be 2.5 ULP off, which a Ceil or a quantiser turns into a whole step.
fn float_div(u: f32, v: f32) -> f32 {
    let sign = sign_bit(u) ^ sign_bit(v);
    let top = magnitude_bits(u);
    let bottom = magnitude_bits(v);
    if !ordered(u, v) || (top == bottom && (top == 0u || top == INFINITY)) { return with_bits(NAN); }
    if top == INFINITY || bottom == 0u { return with_bits(sign | INFINITY); }
    if top == 0u || bottom == INFINITY { return with_bits(sign); }

    let top_shift = max(countLeadingZeros(top), 8u) - 8u;  // not zero for denormals only
    let bottom_shift = max(countLeadingZeros(bottom), 8u) - 8u;
    let divisor = ((bottom << bottom_shift) & 0x7fffffu) | 0x800000u;
    var dividend = ((top << top_shift) & 0x7fffffu) | 0x800000u;
    var exponent = i32(max(top >> 23u, 1u) + bottom_shift) - i32(max(bottom >> 23u, 1u) + top_shift) + 127;
    if dividend < divisor {
        dividend *= 2u;
        exponent -= 1;
    }
    if exponent >= 255 { return with_bits(sign | INFINITY); }
    if exponent <= 0 { return with_bits(sign); }  // a denormal result is flushed
    // The estimate is close, so the remainder is small and its low word is all of it.
    let estimate = u32(f32(dividend) / f32(divisor) * 0x1p23f);
    let remainder = bitcast<i32>((dividend << 23u) - estimate * divisor);
    let correction = i32(round(f32(remainder) / f32(divisor)));
    let twice_rest = 2 * (remainder - correction * i32(divisor));
    let quotient = i32(estimate) + correction + i32(twice_rest > i32(divisor)) - i32(twice_rest < -i32(divisor));
    return with_bits(sign | ((u32(exponent - 1) << 23u) + u32(quotient)));
}

fn float_reciprocal(v: f32) -> f32 { return float_div(1.0, v); }
