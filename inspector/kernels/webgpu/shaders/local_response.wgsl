// LRN: divides by a power of the squares in the neighbouring channels.

fn local_response(i: u32) -> f32 {
    let channel = i / params.inner % params.channels;
    let last = min(channel + params.ahead, params.channels - 1u);
    var squares = 0.0;
    for (var c = channel - min(channel, params.back); c <= last; c++) {
        let v = x(i + (c - channel) * params.inner);
        squares += v * v;
    }
    return float_div(x(i), float_pow(params.bias + params.share * squares, params.beta));
}
