// Where the factors of a batched matrix product lie. Strides make a transpose free.

fn row_start(batch: u32, row: u32) -> u32 { return a_at(batch) * params.rows * params.depth + row * params.row_stride; }
fn along_row(k: u32) -> u32 { return k * params.a_step; }

fn column_start(batch: u32, column: u32) -> u32 {
    return b_at(batch) * params.depth * params.columns + column * params.column_stride;
}

fn along_column(k: u32) -> u32 { return k * params.b_step; }
