// 64-bit integers as two words, the low one first. WGSL has no i64.

alias Wide = vec2u;

const ZERO = Wide(0u, 0u);
const ONE = Wide(1u, 0u);

fn truth(holds: bool) -> Wide { return Wide(u32(holds), 0u); }
fn wide_is_zero(v: Wide) -> bool { return (v.x | v.y) == 0u; }
fn wide_is_negative(v: Wide) -> bool { return (v.y >> 31u) == 1u; }
fn wide_below(u: Wide, v: Wide) -> bool { return u.y < v.y || (u.y == v.y && u.x < v.x); }

fn wide_add(u: Wide, v: Wide) -> Wide {
    let low = u.x + v.x;
    return Wide(low, u.y + v.y + u32(low < u.x));
}

fn wide_mul(u: Wide, v: Wide) -> Wide {
    // The carry out of the low words needs their 16-bit halves.
    let p = vec2u(u.x & 0xffffu, u.x >> 16u);
    let q = vec2u(v.x & 0xffffu, v.x >> 16u);
    let outer = Wide(p.x * q.x, p.y * q.y + u.x * v.y + u.y * v.x);
    return wide_add(outer, wide_left(wide_add(Wide(p.x * q.y, 0u), Wide(p.y * q.x, 0u)), 16u));
}

fn wide_negate(v: Wide) -> Wide { return wide_add(~v, ONE); }
fn wide_negate_if(v: Wide, negate: bool) -> Wide { return select(v, wide_negate(v), negate); }

// WGSL takes a shift's count modulo 32; these shift by any count.
fn wide_left(v: Wide, by: u32) -> Wide {
    if by == 0u { return v; }
    if by >= 64u { return ZERO; }
    if by >= 32u { return Wide(0u, v.x << (by - 32u)); }
    return Wide(v.x << by, (v.y << by) | (v.x >> (32u - by)));
}

fn wide_right(v: Wide, by: u32) -> Wide {
    if by == 0u { return v; }
    if by >= 64u { return ZERO; }
    if by >= 32u { return Wide(v.y >> (by - 32u), 0u); }
    return Wide((v.x >> by) | (v.y << (32u - by)), v.y >> by);
}

// The lowest `bits` bits set.
fn wide_mask(bits: u32) -> Wide { return ~wide_left(~ZERO, bits); }

// The position of the highest set bit of a value that is not zero.
fn wide_top(v: Wide) -> i32 {
    return i32(select(firstLeadingBit(v.x), 32u + firstLeadingBit(v.y), v.y != 0u));
}

// A negative index counts from the end. Indices have been checked, so the low word is all that matters.
fn from_the_start(index: Wide, length: u32) -> u32 { return index.x + select(0u, length, wide_is_negative(index)); }
