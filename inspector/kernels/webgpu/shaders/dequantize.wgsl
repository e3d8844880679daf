// DequantizeLinear, four elements at a time. Each looks up its own scale: the four may span rows and blocks.

// In 64 bits, as a difference of unsigned numbers may be negative.
fn difference(u: Wide, v: Wide) -> f32 {
    let exact = wide_add(u, wide_negate(v));
    return select(f32(exact.x), -f32(0u - exact.x), wide_is_negative(exact));
}

fn dequantize(first: u32) -> vec4f {
    let i = min(first + vec4u(0u, 1u, 2u, 3u), vec4u(params.page_start + params.count - 1u));
    let at = vec4u(scale_index(i.x), scale_index(i.y), scale_index(i.z), scale_index(i.w));
    let levels = vec4f(
        centred(x(i.x), zero_point(at.x)),
        centred(x(i.y), zero_point(at.y)),
        centred(x(i.z), zero_point(at.z)),
        centred(x(i.w), zero_point(at.w)),
    );
    return levels * vec4f(scale(at.x), scale(at.y), scale(at.z), scale(at.w));
}
