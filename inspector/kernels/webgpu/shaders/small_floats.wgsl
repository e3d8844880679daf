// The floats of 8 bits and fewer. They differ in their bias and in which codes, if any, are not numbers.

struct Small {
    sign: u32,
    fraction_bits: u32,
    bias: u32,
    largest: u32,  // the code of the largest finite value; those above it are infinite or NaN
    infinity: u32,  // what an overflow gives if it does not saturate
    nan: u32,
}

const FLOAT8E4M3FN = Small(0x80u, 3u, 7u, 0x7eu, 0x7fu, 0x7fu);
const FLOAT8E4M3FNUZ = Small(0x80u, 3u, 8u, 0x7fu, 0x80u, 0x80u);
const FLOAT8E5M2 = Small(0x80u, 2u, 15u, 0x7bu, 0x7cu, 0x7eu);
const FLOAT8E5M2FNUZ = Small(0x80u, 2u, 16u, 0x7fu, 0x80u, 0x80u);
// These have no NaN, and store one as a zero.
const FLOAT6E2M3 = Small(0x20u, 3u, 1u, 0x1fu, 0x1fu, 0x20u);
const FLOAT6E3M2 = Small(0x20u, 2u, 3u, 0x1fu, 0x1fu, 0x20u);
const FLOAT4E2M1 = Small(0x8u, 1u, 1u, 0x7u, 0x7u, 0x8u);

const OVERFLOW = 0u;
const SATURATE_FINITE = 1u;
const SATURATE = 2u;

fn has_one_zero(format: Small) -> bool { return format.nan == 0x80u; }

fn small_value(bits: Wide, format: Small) -> f32 {
    let size = bits.x & (format.sign - 1u);
    let sign = select(0u, SIGN, (bits.x & format.sign) != 0u);
    if has_one_zero(format) && bits.x == format.nan { return with_bits(NAN); }
    if size > format.largest { return with_bits(select(sign | INFINITY, NAN, size != 0x7cu)); }
    let normal = (size << (23u - format.fraction_bits)) + ((127u - format.bias) << 23u);
    let subnormal = f32(size) * with_bits((128u - format.bias - format.fraction_bits) << 23u);
    return with_bits(sign | select(normal, bitcast<u32>(subnormal), (size >> format.fraction_bits) == 0u));
}

fn small_bits(v: f32, format: Small, on_overflow: u32) -> Wide {
    if is_nan(v) { return Wide(format.nan, 0u); }
    let size = magnitude_bits(v);
    let first_normal = 128u - format.bias;
    let dropped = 23u - format.fraction_bits;
    var code = shift_to_nearest_even(size - ((first_normal - 1u) << 23u), dropped);
    if (size >> 23u) < first_normal {
        code = shift_to_nearest_even((size & 0x7fffffu) | 0x800000u, min(dropped + first_normal - (size >> 23u), 25u));
    }
    if code > format.largest {
        let saturates = on_overflow == SATURATE || (on_overflow == SATURATE_FINITE && size != INFINITY);
        code = select(format.infinity, format.largest, saturates);
    }
    return Wide(code | select(0u, format.sign, sign_bit(v) != 0u && !(has_one_zero(format) && code == 0u)), 0u);
}

fn float8e4m3fn_value(bits: Wide) -> f32 { return small_value(bits, FLOAT8E4M3FN); }
fn float8e4m3fnuz_value(bits: Wide) -> f32 { return small_value(bits, FLOAT8E4M3FNUZ); }
fn float8e5m2_value(bits: Wide) -> f32 { return small_value(bits, FLOAT8E5M2); }
fn float8e5m2fnuz_value(bits: Wide) -> f32 { return small_value(bits, FLOAT8E5M2FNUZ); }
fn float6e2m3_value(bits: Wide) -> f32 { return small_value(bits, FLOAT6E2M3); }
fn float6e3m2_value(bits: Wide) -> f32 { return small_value(bits, FLOAT6E3M2); }
fn float4e2m1_value(bits: Wide) -> f32 { return small_value(bits, FLOAT4E2M1); }

// A bare exponent. Its least value is a denormal in f32.
fn float8e8m0_value(bits: Wide) -> f32 { return with_bits(select(max(bits.x << 23u, 0x400000u), NAN, bits.x == 255u)); }
