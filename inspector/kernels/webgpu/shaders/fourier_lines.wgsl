// Between a DFT's tensors, which are [outer, size, inner, parts], and complex lines of `length`.

// An infinity becomes NaN, which then fills its line: which infinities survive would depend on the algorithm.
fn into_lines(i: u32) -> f32 {
    let part = i % 2u;
    let place = i / 2u % params.length;
    let line = i / 2u / params.length;
    // The upper half of a real signal's spectrum is the conjugate of the lower.
    let is_mirrored = params.mirrored != 0u && place > params.length / 2u;
    let source = select(place, params.length - place, is_mirrored);
    if source >= params.taken || part >= params.parts { return 0.0; }
    let v = x(((line / params.inner * params.size + source) * params.inner + line % params.inner) * params.parts + part);
    if magnitude_bits(v) >= INFINITY { return with_bits(NAN); }
    return select(v, -v, is_mirrored && part == 1u);
}

fn from_lines(i: u32) -> f32 {
    let number = i / params.parts;
    let line = number / params.inner / params.size * params.inner + number % params.inner;
    return params.scale * x((line * params.length + number / params.inner % params.size) * 2u + i % params.parts);
}
