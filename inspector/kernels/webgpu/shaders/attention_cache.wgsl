// A cache of keys or values. Each of its rows is a row of the past, a new row, or zeros.

fn cached(i: u32) -> f32 {
    let row = rows(rows_at(i));
    if wide_is_negative(row) { return 0.0; }
    if row.x < params.past_rows { return past(past_at(i) + row.x * params.past_step); }
    return fresh(fresh_at(i) + (row.x - params.past_rows) * params.fresh_step);
}
