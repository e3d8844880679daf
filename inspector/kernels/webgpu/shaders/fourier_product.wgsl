// Multiplies the first `taken` numbers of each line of `size` by `factors`, into lines of `length`.

fn scaled(i: u32) -> f32 {
    let place = i / 2u % params.length;
    if place >= params.taken { return 0.0; }
    return part_of_product(i % 2u, i / 2u / params.length * params.size + place, place);
}
