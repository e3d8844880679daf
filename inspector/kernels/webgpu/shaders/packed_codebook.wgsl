// The factors of MatMulBnb4. The right one is dequantised as it is read.

const CODEBOOKS = array<f32, 32>(
    // FP4
    0.0, 0.0625 / 12.0, 8.0 / 12.0, 1.0, 4.0 / 12.0, 0.5, 2.0 / 12.0, 0.25,
    -0.0, -0.0625 / 12.0, -8.0 / 12.0, -1.0, -4.0 / 12.0, -0.5, -2.0 / 12.0, -0.25,
    // NF4
    -1.0, -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0.0,
    0.079580300, 0.16093020, 0.24611230, 0.33791524, 0.44070983, 0.56261700, 0.72295684, 1.0,
);

// The first code of each byte is in its high bits.
fn b(at: u32) -> f32 {
    let code = unsigned_field(pairs_word(at / 8u), at ^ 1u, 4u).x;
    return CODEBOOKS[16u * params.codebook + code] * absmax(at / params.block_size);
}

fn row_start(batch: u32, row: u32) -> u32 { return row * params.depth; }
fn along_row(k: u32) -> u32 { return k; }
fn column_start(batch: u32, column: u32) -> u32 { return column * params.column_stride; }
fn along_column(k: u32) -> u32 { return k * params.b_step; }
