// Cast between any two numeric types: decode exactly, then round once. Only integer instructions
// are used, so denormals, NaN and double come out the same on every adapter.

struct Format { exponent_bits: u32, fraction_bits: u32 }

const FLOAT16 = Format(5u, 10u);
const BFLOAT16 = Format(8u, 7u);
const FLOAT = Format(8u, 23u);
const DOUBLE = Format(11u, 52u);

// digits * 2^exponent. An infinity is a number too large for every type.
struct Number { negative: bool, nan: bool, digits: Wide, exponent: i32 }

fn bias_of(format: Format) -> i32 { return i32(1u << (format.exponent_bits - 1u)) - 1; }

fn from_integer(v: Wide, is_signed: bool) -> Number {
    let negative = is_signed && wide_is_negative(v);
    return Number(negative, false, wide_negate_if(v, negative), 0);
}

fn from_float(bits: Wide, format: Format) -> Number {
    let all_ones = (1u << format.exponent_bits) - 1u;
    let above = wide_right(bits, format.fraction_bits).x;
    let field = above & all_ones;
    let negative = (above >> format.exponent_bits) == 1u;
    let fraction = bits & wide_mask(format.fraction_bits);
    if field == all_ones { return Number(negative, !wide_is_zero(fraction), ONE, 5000); }
    let digits = fraction | wide_left(truth(field != 0u), format.fraction_bits);
    return Number(negative, false, digits, i32(max(field, 1u)) - bias_of(format) - i32(format.fraction_bits));
}

fn to_bool(n: Number) -> Wide { return truth(!wide_is_zero(n.digits)); }

// digits * 2^by, truncated.
fn scaled(digits: Wide, by: i32) -> Wide {
    return select(wide_right(digits, u32(-by)), wide_left(digits, u32(by)), by >= 0);
}

fn scaled_to_nearest_even(digits: Wide, by: i32) -> Wide {
    let kept = scaled(digits, by);
    if by >= 0 { return kept; }
    let half = (wide_right(digits, u32(-by) - 1u).x & 1u) == 1u;
    let beyond_half = !wide_is_zero(digits & wide_mask(u32(-by) - 1u));
    return wide_add(kept, truth(half && (beyond_half || (kept.x & 1u) == 1u)));
}

fn to_float(n: Number, format: Format) -> Wide {
    let sign = wide_left(truth(n.negative), format.exponent_bits + format.fraction_bits);
    let infinity = wide_left(wide_mask(format.exponent_bits), format.fraction_bits);
    if n.nan { return infinity | wide_left(ONE, format.fraction_bits - 1u); }
    if wide_is_zero(n.digits) { return sign; }
    let bias = bias_of(format);
    let exponent = max(wide_top(n.digits) + n.exponent, 1 - bias);
    if exponent > bias { return sign | infinity; }
    let digits = scaled_to_nearest_even(n.digits, n.exponent - exponent + i32(format.fraction_bits));
    // The leading digit adds the last 1 to the exponent, and a carry runs on, up to infinity.
    return sign | wide_add(wide_left(Wide(u32(exponent + bias - 1), 0u), format.fraction_bits), digits);
}

// ONNX leaves a value out of range undefined. Like our numpy kernel, this saturates and makes NaN 0.
fn to_integer(n: Number, bits: u32, is_signed: bool) -> Wide {
    if n.nan || wide_is_zero(n.digits) || (n.negative && !is_signed) { return ZERO; }
    let room = bits - u32(is_signed);
    if wide_top(n.digits) + n.exponent >= i32(room) { return select(wide_mask(room), ~wide_mask(room), n.negative); }
    return wide_negate_if(scaled(n.digits, n.exponent), n.negative);
}

// For 4 and 2 bits, ONNX's conformance cases make a value out of range 0.
fn to_packed(n: Number, bits: u32, is_signed: bool) -> Wide {
    let bounded = to_integer(n, bits, is_signed);
    return select(ZERO, bounded, all(bounded == to_integer(n, 64u, true)));
}
