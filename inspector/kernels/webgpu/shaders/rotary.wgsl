// Turns the pairs of each head by the angles of its position.

fn rotated(i: u32) -> f32 {
    let at = x_at(i);
    let place = i % params.size;
    if place >= 2u * params.pairs { return x(at); }
    let interleaved = params.interleaved != 0u;
    let pair = select(place % params.pairs, place / 2u, interleaved);
    let apart = select(params.pairs, 1u, interleaved);
    let angle = rows(rows_at(i) + pair * params.row_step).x * params.table_width + pair;
    let cosine = cosines(angle) * params.scale;
    let sine = sines(angle) * params.scale;
    if place / apart % 2u == 0u { return x(at) * cosine - x(at + apart) * sine; }
    return x(at) * cosine + x(at - apart) * sine;
}
