// WGSL promises little of its own functions: sin to 2^-11 and only near zero, log not near 1, and nothing of
// tanh or pow at their extremes. These are good to a few ULP everywhere, on every adapter.

const PI = 3.14159265358979;

fn power_of_two(n: i32) -> f32 { return with_bits(u32(n + 127) << 23u); }

fn float_exp(v: f32) -> f32 {
    if is_nan(v) { return v; }
    if v > 88.72283 { return with_bits(INFINITY); }
    let bounded = max(v, -104.0);
    let n = i32(round(bounded * 1.44269504));
    // ln 2 in two parts. The first is multiplied as an integer, or the compiler would join them again.
    let rest = bounded - f32(n * 45426) / 65536.0 - f32(n) * 1.42860682e-6;
    return with_bits(bitcast<u32>(exp(rest)) + (u32(n / 2) << 23u)) * power_of_two(n - n / 2);
}

fn float_exp_of_difference(u: f32, v: f32) -> f32 { return float_exp(u - v); }

// ln((1 + s) / (1 - s)), for |s| up to 1/3.
fn log_of_ratio(s: f32) -> f32 {
    let q = s * s;
    let high_terms = 1.0 / 9.0 + q * (1.0 / 11.0 + q * (1.0 / 13.0 + q / 15.0));
    return 2.0 * s * (1.0 + q * (1.0 / 3.0 + q * (0.2 + q * (1.0 / 7.0 + q * high_terms))));
}

fn float_log(v: f32) -> f32 {
    let size = magnitude_bits(v);
    if size == 0u { return with_bits(SIGN | INFINITY); }
    if is_nan(v) || sign_bit(v) != 0u { return with_bits(NAN); }
    if size == INFINITY { return v; }
    let shift = max(countLeadingZeros(size), 8u) - 8u;  // not zero for denormals only
    let fraction = (size << shift) & 0x7fffffu;
    let above_root = u32(fraction > 0x3504f3u);
    let near_one = with_bits(fraction | ((127u - above_root) << 23u));
    let exponent = i32(max(size >> 23u, 1u) + above_root) - i32(shift) - 127;
    return f32(exponent) * 0.69314718 + log_of_ratio((near_one - 1.0) / (near_one + 1.0));
}

fn float_sigmoid(v: f32) -> f32 {
    let small = float_exp(float_neg(float_abs(v)));
    return select(1.0, small, sign_bit(v) != 0u) / (1.0 + small);
}

fn float_softplus(v: f32) -> f32 {
    let small = float_exp(float_neg(float_abs(v)));
    return float_relu(v) + select(log_of_ratio(small / (2.0 + small)), small, small < 1e-10);
}

fn float_tanh(v: f32) -> f32 {
    if is_nan(v) { return v; }
    let size = min(float_abs(v), 10.0);
    let q = size * size;
    let high_terms = 17.0 / 315.0 - q * (62.0 / 2835.0 - q * 1382.0 / 155925.0);
    let series = size * (1.0 - q * (1.0 / 3.0 - q * (2.0 / 15.0 - q * high_terms)));
    return with_sign_of(select(1.0 - 2.0 / (float_exp(2.0 * size) + 1.0), series, size < 0.4), v);
}

fn float_atan(v: f32) -> f32 {
    if is_nan(v) { return v; }
    let size = min(float_abs(v), 1e20);
    let inside = select(size, 1.0 / size, size > 1.0);
    let t = select(inside, (inside - 1.0) / (inside + 1.0), inside > 0.41421356);
    let q = t * t;
    let high_terms = 1.0 / 9.0 - q * (1.0 / 11.0 - q * (1.0 / 13.0 - q * (1.0 / 15.0 - q / 17.0)));
    let series = t * (1.0 - q * (1.0 / 3.0 - q * (0.2 - q * (1.0 / 7.0 - q * high_terms))));
    let angle = series + select(0.0, PI / 4.0, inside > 0.41421356);
    return with_sign_of(select(angle, PI / 2.0 - angle, size > 1.0), v);
}

// The bits of 1 / 2π, after one word of zeros.
const TURNS_PER_RADIAN = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);

fn turn_bits(first: u32) -> u32 {
    var words = TURNS_PER_RADIAN;
    return wide_left(Wide(words[first / 32u + 1u], words[first / 32u]), first % 32u).y;
}

// sin(|v| + quarters · π/2). Whole turns are taken off in integers, so a large angle loses nothing.
fn turned_sine(v: f32, quarters: u32) -> f32 {
    let size = magnitude_bits(v);
    if size >= INFINITY { return with_bits(NAN); }
    var angle = with_bits(size);
    var quadrant = quarters;
    if angle > PI / 4.0 {
        let digits = Wide((size & 0x7fffffu) | 0x800000u, 0u);
        let first = (size >> 23u) - 118u;  // earlier bits make only whole turns
        let upper = wide_mul(digits, Wide(turn_bits(first + 32u), turn_bits(first)));
        let turn = wide_add(upper, Wide(wide_mul(digits, Wide(turn_bits(first + 64u), 0u)).y, 0u));
        quadrant += (turn.y + 0x20000000u) >> 30u;
        let rest = wide_left(turn, 2u);
        let distance = wide_negate_if(rest, wide_is_negative(rest));
        angle = (f32(distance.y) + f32(distance.x) * 0x1p-32f) * select(PI, -PI, wide_is_negative(rest)) * 0x1p-33f;
    }
    let q = angle * angle;
    let sine = angle * (1.0 - q * (1.0 / 6.0 - q * (1.0 / 120.0 - q * (1.0 / 5040.0 - q / 362880.0))));
    let cosine = 1.0 - q * (0.5 - q * (1.0 / 24.0 - q * (1.0 / 720.0 - q * (1.0 / 40320.0 - q / 3628800.0))));
    return with_bits(bitcast<u32>(select(sine, cosine, (quadrant & 1u) == 1u)) ^ ((quadrant & 2u) << 30u));
}

fn float_sin(v: f32) -> f32 { return with_bits(bitcast<u32>(turned_sine(v, 0u)) ^ sign_bit(v)); }
fn float_cos(v: f32) -> f32 { return turned_sine(v, 1u); }

fn float_pow(base: f32, exponent: f32) -> f32 {
    if rank_of(exponent) == 0 || bitcast<u32>(base) == 0x3f800000u { return 1.0; }
    if !ordered(base, exponent) { return with_bits(NAN); }
    let size = float_abs(base);
    // The base is read by its bits, so a denormal exponent must not be flushed either.
    let is_whole = abs(exponent) >= 1.0 && floor(exponent) == exponent;
    let is_odd = is_whole && abs(exponent) < 0x1p24f && (i32(exponent) & 1) == 1;
    let is_extreme = magnitude_bits(base) == 0u || magnitude_bits(base) == INFINITY;
    if sign_bit(base) != 0u && !is_whole && !is_extreme { return with_bits(NAN); }
    var result = 1.0;
    if size == 1.0 {
    } else if is_extreme || magnitude_bits(exponent) == INFINITY {
        result = select(0.0, with_bits(INFINITY), (size > 1.0) == (sign_bit(exponent) == 0u));
    } else if is_whole && abs(exponent) <= 16.0 {
        var square = select(size, float_div(1.0, size), exponent < 0.0);
        for (var left = u32(abs(exponent)); left != 0u; left >>= 1u) {  // short: 5 turns
            if (left & 1u) == 1u { result *= square; }
            square *= square;
        }
    } else {
        result = float_exp(exponent * float_log(size));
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
    return with_sign_of(select(1.0 - tail * exp(-s), series, size < 0.9), v);
}

fn float_gelu(v: f32) -> f32 { return 0.5 * v * (1.0 + float_erf(v * 0.70710678)); }
fn float_fast_gelu(v: f32) -> f32 { return 0.5 * v * (1.0 + float_tanh(0.79788456 * (v + 0.044715 * v * v * v))); }
