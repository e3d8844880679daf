// Arithmetic on f32. Adapters disagree on NaN, on zero divisors and on pow, so those are spelt out.

fn float_add(u: f32, v: f32) -> f32 { return u + v; }
fn float_sub(u: f32, v: f32) -> f32 { return u - v; }
fn float_mul(u: f32, v: f32) -> f32 { return u * v; }
fn float_neg(v: f32) -> f32 { return with_bits(bitcast<u32>(v) ^ SIGN); }
fn float_abs(v: f32) -> f32 { return with_bits(magnitude_bits(v)); }
fn float_floor(v: f32) -> f32 { return floor(v); }
fn float_ceil(v: f32) -> f32 { return ceil(v); }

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
fn float_relu(v: f32) -> f32 { return float_max(v, 0.0); }

fn float_sqrt(v: f32) -> f32 {
    if is_nan(v) || is_below(v, 0.0) { return with_bits(NAN); }
    return select(sqrt(v), v, magnitude_bits(v) == INFINITY);
}

fn float_exp(v: f32) -> f32 {
    if is_nan(v) { return v; }
    if v > 88.7228 { return with_bits(INFINITY); }
    // In halves, since the built-in exp saturates near both ends of the range.
    let half = exp(max(v, -104.0) * 0.5);
    return select(exp(v), half * half, abs(v) > 80.0);
}

fn float_exp_of_difference(u: f32, v: f32) -> f32 { return float_exp(u - v); }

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

fn float_pow(base: f32, exponent: f32) -> f32 {
    if rank_of(exponent) == 0 || bitcast<u32>(base) == 0x3f800000u { return 1.0; }
    if !ordered(base, exponent) { return with_bits(NAN); }
    let size = float_abs(base);
    let is_whole = floor(exponent) == exponent;
    let is_odd = is_whole && abs(exponent) < 0x1p24f && (i32(exponent) & 1) == 1;
    let is_extreme = magnitude_bits(base) == 0u || magnitude_bits(base) == INFINITY;
    if sign_bit(base) != 0u && !is_whole && !is_extreme { return with_bits(NAN); }
    var result = 1.0;
    if size == 1.0 {
    } else if is_extreme || magnitude_bits(exponent) == INFINITY {
        result = select(0.0, with_bits(INFINITY), (size > 1.0) == (exponent > 0.0));
    } else if is_whole && abs(exponent) <= 16.0 {
        var square = select(size, float_div(1.0, size), exponent < 0.0);
        for (var left = u32(abs(exponent)); left != 0u; left >>= 1u) {
            if (left & 1u) == 1u { result *= square; }
            square *= square;
        }
    } else {
        result = float_exp(exponent * log(size));
    }
    return with_bits(magnitude_bits(result) | select(0u, sign_bit(base), is_odd));
}

fn float_erf(v: f32) -> f32 {
    if is_nan(v) { return v; }
    let size = min(float_abs(v), 4.0);
    let s = size * size;
    // The Maclaurin series keeps small results accurate.
    let high_terms = 1.0 / 216.0 - s * (1.0 / 1320.0 - s * (1.0 / 9360.0 - s * (1.0 / 75600.0 - s / 685440.0)));
    let series = 1.1283791671 * size * (1.0 - s * (1.0 / 3.0 - s * (0.1 - s * (1.0 / 42.0 - s * high_terms))));
    // Abramowitz and Stegun 7.1.26, within 1.5e-7.
    let t = 1.0 / (1.0 + 0.3275911 * size);
    let tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return with_bits(magnitude_bits(select(1.0 - tail * exp(-s), series, size < 0.9)) | sign_bit(v));
}
