// Where the factors of a product of heads lie. The walk gives the start of each head.

fn row_start(head: u32, row: u32) -> u32 { return a_at(head) + row * params.row_stride; }
fn along_row(k: u32) -> u32 { return k; }
fn column_start(head: u32, column: u32) -> u32 { return b_at(head) + column * params.column_stride; }
fn along_column(k: u32) -> u32 { return k * params.b_step; }
