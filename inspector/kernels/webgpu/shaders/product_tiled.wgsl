// A tile of 8 rows by 4 columns of a matrix product, over one chunk of the depth, held in registers.
// The rows depend on the workgroup alone, so that a whole workgroup loads each left factor together.

@group(0) @binding(1) var<storage, read_write> output_terms: array<Term>;

alias Four = vec4<Term>;

fn four_rows(batch: u32, first: u32) -> vec4u {
    let row = min(first + vec4u(0u, 1u, 2u, 3u), vec4u(params.rows - 1u));
    return vec4u(row_start(batch, row.x), row_start(batch, row.y), row_start(batch, row.z), row_start(batch, row.w));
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

@compute @workgroup_size(64)
fn main(
    @builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32
) {
    let group = id.y * grid.x + id.x;
    let row = group % params.down * 8u;
    let column = (group / params.down % params.across * 64u + lane) * 4u;
    let matrix = group / params.down / params.across;
    if group >= params.groups || column >= params.columns { return; }

    let batch = matrix % params.batches;
    let upper = four_rows(batch, row);
    let lower = four_rows(batch, row + 4u);
    let c = min(column + vec4u(0u, 1u, 2u, 3u), vec4u(params.columns - 1u));
    let columns = vec4u(
        column_start(batch, c.x), column_start(batch, c.y), column_start(batch, c.z), column_start(batch, c.w)
    );
    let first = matrix / params.batches * params.chunk;
    let end = min(first + params.chunk, params.depth);
    var totals = array<Four, 8>();
    for (var k = first; k < end; k++) {
        let at = columns + along_column(k);
        let right = Four(term(b(at.x)), term(b(at.y)), term(b(at.z)), term(b(at.w)));
        let step = along_row(k);
        totals[0] += term(a(upper.x + step)) * right;
        totals[1] += term(a(upper.y + step)) * right;
        totals[2] += term(a(upper.z + step)) * right;
        totals[3] += term(a(upper.w + step)) * right;
        totals[4] += term(a(lower.x + step)) * right;
        totals[5] += term(a(lower.y + step)) * right;
        totals[6] += term(a(lower.z + step)) * right;
        totals[7] += term(a(lower.w + step)) * right;
    }
    store(matrix, row, column, totals[0]);
    store(matrix, row + 1u, column, totals[1]);
    store(matrix, row + 2u, column, totals[2]);
    store(matrix, row + 3u, column, totals[3]);
    store(matrix, row + 4u, column, totals[4]);
    store(matrix, row + 5u, column, totals[5]);
    store(matrix, row + 6u, column, totals[6]);
    store(matrix, row + 7u, column, totals[7]);
}
