// Trilu. Zero has no bit set in any type.

fn beyond_diagonal(i: u32) -> i32 {
    return i32(i % params.columns) - i32(i / params.columns % params.rows) - bitcast<i32>(params.diagonal);
}

fn upper_triangle(i: u32) -> Wide { return select(ZERO, x(i), beyond_diagonal(i) >= 0); }
fn lower_triangle(i: u32) -> Wide { return select(ZERO, x(i), beyond_diagonal(i) <= 0); }
