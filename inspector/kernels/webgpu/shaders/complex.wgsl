// Complex numbers are pairs of floats, the real part first.

// One part of the product of a number of `x` and a number of `factors`.
fn part_of_product(part: u32, number: u32, factor: u32) -> f32 {
    let crossed = x(2u * number + 1u) * factors(2u * factor + 1u - part);
    return x(2u * number) * factors(2u * factor + part) + select(-crossed, crossed, part == 1u);
}
