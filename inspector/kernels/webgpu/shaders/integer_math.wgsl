// Arithmetic on integers of any width, and on bool. It is done in 64 bits; storing keeps the low ones.
// The first input is named `a`.

fn is_negative(v: Wide) -> bool { return A_IS_SIGNED && wide_is_negative(v); }

fn is_below(u: Wide, v: Wide) -> bool {
    let offset = Wide(0u, select(0u, SIGN, A_IS_SIGNED));
    return wide_below(u ^ offset, v ^ offset);
}

fn integer_add(u: Wide, v: Wide) -> Wide { return wide_add(u, v); }
fn integer_sub(u: Wide, v: Wide) -> Wide { return wide_add(u, wide_negate(v)); }
fn integer_mul(u: Wide, v: Wide) -> Wide { return wide_mul(u, v); }
fn integer_neg(v: Wide) -> Wide { return wide_negate(v); }
fn integer_abs(v: Wide) -> Wide { return wide_negate_if(v, is_negative(v)); }
fn integer_sign(v: Wide) -> Wide { return wide_negate_if(truth(!wide_is_zero(v)), is_negative(v)); }
fn integer_leaky_relu(v: Wide, slope: Wide) -> Wide { return select(v, wide_mul(v, slope), is_negative(v)); }
fn integer_relu(v: Wide) -> Wide { return select(v, ZERO, is_negative(v)); }
fn integer_max(u: Wide, v: Wide) -> Wide { return select(u, v, is_below(u, v)); }
fn integer_min(u: Wide, v: Wide) -> Wide { return select(u, v, is_below(v, u)); }

fn integer_equal(u: Wide, v: Wide) -> Wide { return truth(all(u == v)); }
fn integer_less(u: Wide, v: Wide) -> Wide { return truth(is_below(u, v)); }
fn integer_greater(u: Wide, v: Wide) -> Wide { return truth(is_below(v, u)); }
fn integer_less_or_equal(u: Wide, v: Wide) -> Wide { return truth(!is_below(v, u)); }
fn integer_greater_or_equal(u: Wide, v: Wide) -> Wide { return truth(!is_below(u, v)); }

fn integer_not(v: Wide) -> Wide { return truth(wide_is_zero(v)); }
fn integer_and(u: Wide, v: Wide) -> Wide { return u & v; }
fn integer_or(u: Wide, v: Wide) -> Wide { return u | v; }
fn integer_xor(u: Wide, v: Wide) -> Wide { return u ^ v; }
fn integer_invert(v: Wide) -> Wide { return ~v; }

// A negative amount counts as beyond the width.
fn shift_amount(v: Wide) -> u32 { return select(v.x, 64u, v.y != 0u); }
fn integer_shift_left(u: Wide, v: Wide) -> Wide { return wide_left(u, shift_amount(v)); }
fn integer_shift_right(u: Wide, v: Wide) -> Wide {
    let fill = select(ZERO, ~ZERO, is_negative(u));
    return wide_right(u ^ fill, shift_amount(v)) ^ fill;
}

fn integer_pow(base: Wide, exponent: Wide, is_signed: bool) -> Wide {
    // A negative power truncates to 0, unless the base is 1 or -1.
    if is_signed && wide_is_negative(exponent) && any(integer_abs(base) != ONE) { return ZERO; }
    var total = ONE;
    var square = base;
    for (var left = exponent; !wide_is_zero(left); left = wide_right(left, 1u)) {  // short: 64 turns
        if (left.x & 1u) == 1u { total = wide_mul(total, square); }
        square = wide_mul(square, square);
    }
    return total;
}

// Truncates toward zero. ONNX leaves a zero divisor open; like our numpy kernel, this gives 0.
fn integer_div(u: Wide, v: Wide) -> Wide {
    if wide_is_zero(v) { return ZERO; }
    let divisor = integer_abs(v);
    var rest = integer_abs(u);
    var quotient = ZERO;
    if (rest.y | divisor.y) == 0u {
        quotient.x = rest.x / divisor.x;
    } else if !wide_is_zero(rest) {
        for (var bit = wide_top(rest) - wide_top(divisor); bit >= 0; bit--) {  // short: 64 turns
            let part = wide_left(divisor, u32(bit));
            if !wide_below(rest, part) {
                rest = integer_sub(rest, part);
                quotient |= wide_left(ONE, u32(bit));
            }
        }
    }
    return wide_negate_if(quotient, is_negative(u) != is_negative(v));
}

// With the sign of the dividend. A zero divisor gives 0.
fn integer_fmod(u: Wide, v: Wide) -> Wide {
    return select(integer_sub(u, wide_mul(integer_div(u, v), v)), ZERO, wide_is_zero(v));
}

// With the sign of the divisor.
fn integer_mod(u: Wide, v: Wide) -> Wide {
    let rest = integer_fmod(u, v);
    return select(rest, wide_add(rest, v), !wide_is_zero(rest) && is_negative(u) != is_negative(v));
}
