// Joins `radix` transforms of length `done` into one. `factors` holds the roots of unity of the whole length.

fn butterfly(i: u32) -> f32 {
    let place = i / 2u % params.length;
    let joined = params.done * params.radix;
    let first = i / 2u - place + place / joined * params.done + place % params.done;
    let step = place % joined * (params.length / joined);
    var turn = 0u;
    var total = 0.0;
    for (var k = 0u; k < params.radix; k++) {
        total += part_of_product(i % 2u, first + k * (params.length / params.radix), turn);
        turn = (turn + step) % params.length;
    }
    return total;
}
