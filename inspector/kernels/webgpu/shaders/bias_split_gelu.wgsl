// A row of `x` is twice as wide as a row of the result. Its second half gates its first.

fn bias_split_gelu(i: u32) -> f32 {
    let row = i / params.width * 2u * params.width;
    let left = i % params.width;
    let right = left + params.width;
    return (x(row + left) + bias(left)) * float_gelu(x(row + right) + bias(right));
}
