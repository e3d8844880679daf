// Where the factors of a convolution lie. A row is one filter, and a column is one window of the padded input.

fn row_start(batch: u32, row: u32) -> u32 { return (a_at(batch) * params.rows + row) * params.depth; }
fn along_row(k: u32) -> u32 { return k; }
fn column_start(batch: u32, column: u32) -> u32 { return b_at(batch) * params.b_size + corners(column).x; }
fn along_column(k: u32) -> u32 { return taps(k).x; }
