// A tile of ROWS rows by 4 columns of a matrix product, over one chunk of the depth, held in registers.
// The rows depend on the workgroup alone, so that a whole workgroup loads each left factor together.
// The launcher supplies ROWS, which is 8 or 16.

@group(0) @binding(1) var<storage, read_write> output_terms: array<Term>;

alias Four = vec4<Term>;
alias Block = array<Four, 4>;  // four rows of the tile

fn four_rows(batch: u32, first: u32) -> vec4u {
    let row = min(first + vec4u(0u, 1u, 2u, 3u), vec4u(params.rows - 1u));
    return vec4u(row_start(batch, row.x), row_start(batch, row.y), row_start(batch, row.z), row_start(batch, row.w));
}

fn add_terms(totals: ptr<function, Block>, at: vec4u, right: Four) {
    (*totals)[0] += term(a(at.x)) * right;
    (*totals)[1] += term(a(at.y)) * right;
    (*totals)[2] += term(a(at.z)) * right;
    (*totals)[3] += term(a(at.w)) * right;
}

fn store(matrix: u32, row: u32, column: u32, totals: Four) {
    if row >= params.rows { return; }
    let at = (matrix * params.rows + row) * params.columns + column;
    let left = params.columns - column;
    output_terms[at] = totals.x;
    if left > 1u { output_terms[at + 1u] = totals.y; }
    if left > 2u { output_terms[at + 2u] = totals.z; }
    if left > 3u { output_terms[at + 3u] = totals.w; }
}

fn store_block(matrix: u32, row: u32, column: u32, totals: Block) {
    store(matrix, row, column, totals[0]);
    store(matrix, row + 1u, column, totals[1]);
    store(matrix, row + 2u, column, totals[2]);
    store(matrix, row + 3u, column, totals[3]);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = params.first_group + id.x;
    let row = group % params.down * ROWS;
    let column = (group / params.down % params.across * 64u + lane) * 4u;
    let matrix = group / params.down / params.across;
    if column >= params.columns { return; }

    let batch = matrix % params.batches;
    let rows = array(
        four_rows(batch, row), four_rows(batch, row + 4u), four_rows(batch, row + 8u), four_rows(batch, row + 12u)
    );
    let c = min(column + vec4u(0u, 1u, 2u, 3u), vec4u(params.columns - 1u));
    let columns = vec4u(
        column_start(batch, c.x), column_start(batch, c.y), column_start(batch, c.z), column_start(batch, c.w)
    );
    let first = matrix / params.batches * params.chunk;
    let end = min(first + params.chunk, params.depth);
    var top = Block();
    var upper = Block();
    var lower = Block();
    var bottom = Block();
    for (var k = first; k < end; k++) {
        let at = columns + along_column(k);
        let right = Four(term(b(at.x)), term(b(at.y)), term(b(at.z)), term(b(at.w)));
        let step = along_row(k);
        add_terms(&top, rows[0] + step, right);
        add_terms(&upper, rows[1] + step, right);
        if ROWS > 8u {
            add_terms(&lower, rows[2] + step, right);
            add_terms(&bottom, rows[3] + step, right);
        }
    }
    store_block(matrix, row, column, top);
    store_block(matrix, row + 4u, column, upper);
    if ROWS > 8u {
        store_block(matrix, row + 8u, column, lower);
        store_block(matrix, row + 12u, column, bottom);
    }
}
