// The remainders of floats. WGSL's % goes through a rounded quotient; these divide the digits as integers.

fn digits_of(size: u32) -> u32 { return (size & 0x7fffffu) | select(0u, 0x800000u, size >= 0x800000u); }

// Exact, with the sign of the dividend.
fn float_fmod(u: f32, v: f32) -> f32 {
    let top = magnitude_bits(u);
    let bottom = magnitude_bits(v);
    if top >= INFINITY || bottom == 0u || is_nan(v) { return with_bits(NAN); }
    if top < bottom { return u; }

    let exponent = max(bottom >> 23u, 1u);
    var rest = digits_of(top) % digits_of(bottom);
    for (var left = i32(max(top >> 23u, 1u) - exponent); left > 0; left -= 8) {  // short: 32 turns
        rest = (rest << u32(min(left, 8))) % digits_of(bottom);
    }
    if rest == 0u { return with_bits(sign_bit(u)); }
    let shift = min(countLeadingZeros(rest) - 8u, exponent - 1u);
    return with_bits(sign_bit(u) | (((exponent - shift - 1u) << 23u) + (rest << shift)));
}

// With the sign of the divisor.
fn float_mod(u: f32, v: f32) -> f32 {
    let rest = float_fmod(u, v);
    return with_sign_of(select(rest, rest + v, magnitude_bits(rest) != 0u && sign_bit(u) != sign_bit(v)), v);
}
