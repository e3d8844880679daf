// Narrow types share words. The 16-bit floats are converted by bit operations,
// because drivers optimise f32(f16(v)) away and disagree on pack2x16float.

fn unsigned_field(word: u32, index: u32, bits: u32) -> Wide {
    return Wide((word >> (index * bits)) & (0xffffffffu >> (32u - bits)), 0u);
}

fn signed_field(word: u32, index: u32, bits: u32) -> Wide {
    let value = bitcast<i32>((word >> (index * bits)) << (32u - bits)) >> (32u - bits);
    return Wide(bitcast<u32>(value), bitcast<u32>(value >> 31u));
}

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;

// A function, since a constant expression may not be infinite.
fn with_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn magnitude_bits(v: f32) -> u32 { return bitcast<u32>(v) & ~SIGN; }
fn sign_bit(v: f32) -> u32 { return bitcast<u32>(v) & SIGN; }
// `v != v` is optimised to false.
fn is_nan(v: f32) -> bool { return magnitude_bits(v) > INFINITY; }

fn shift_to_nearest_even(v: u32, by: u32) -> u32 {
    return (v + (1u << (by - 1u)) - 1u + ((v >> by) & 1u)) >> by;
}

fn float_value(bits: Wide) -> f32 { return with_bits(bits.x); }
fn float_bits(v: f32) -> Wide { return Wide(bitcast<u32>(v), 0u); }

fn bfloat16_value(bits: Wide) -> f32 { return with_bits(bits.x << 16u); }
fn bfloat16_bits(v: f32) -> Wide {
    return Wide(select(shift_to_nearest_even(bitcast<u32>(v), 16u), NAN >> 16u, is_nan(v)), 0u);
}

const REBIAS = (127u - 15u) << 23u;

fn float16_value(bits: Wide) -> f32 {
    let size = bits.x & 0x7fffu;
    let normal = select((size << 13u) + REBIAS, (size << 13u) | INFINITY, size >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);
    return with_bits(select(normal, subnormal, size < 0x400u) | ((bits.x & 0x8000u) << 16u));
}

fn float16_bits(v: f32) -> Wide {
    let size = magnitude_bits(v);
    let exponent = size >> 23u;
    let normal = min(shift_to_nearest_even(size - REBIAS, 13u), 0x7c00u);
    let subnormal = shift_to_nearest_even((size & 0x7fffffu) | 0x800000u, min(126u - exponent, 25u));
    let finite = select(normal, subnormal, exponent < 113u);
    return Wide(select(finite, 0x7e00u, is_nan(v)) | (sign_bit(v) >> 16u), 0u);
}
