// One pass of a merge sort. `order` holds sorted runs of positions along a line of `a`, `kept` in each.
// A short run is filled up with `params.length`, which sorts last. The launcher supplies `is_unordered`.

fn position_in(line: u32, run: u32, place: u32) -> u32 {
    if run >= params.runs || place >= params.kept { return params.length; }
    return order((line * params.runs + run) * params.kept + place).x;
}

fn is_smaller(u: A, v: A) -> bool { return is_below(u, v) || (is_unordered(v) && !is_unordered(u)); }

// Does a position of the right run go before one of the left? Among equals it does not.
fn overtakes(line: u32, right: u32, left: u32) -> bool {
    if right == params.length || left == params.length { return right < left; }
    let start = line / params.inner * params.length * params.inner + line % params.inner;
    let u = a(start + right * params.inner);
    let v = a(start + left * params.inner);
    return select(is_smaller(u, v), is_smaller(v, u), params.descending != 0u);
}

fn merge(i: u32) -> Wide {
    let place = i % params.merged;
    let run = i / params.merged % params.pairs * 2u;
    let line = i / params.merged / params.pairs;
    // Bisects for how many of the earlier places the left run fills.
    var low = max(place, params.kept) - params.kept;
    var high = min(place, params.kept);
    while low < high {
        let middle = (low + high) / 2u;
        if overtakes(line, position_in(line, run + 1u, place - middle - 1u), position_in(line, run, middle)) {
            high = middle;
        } else {
            low = middle + 1u;
        }
    }
    let left = position_in(line, run, low);
    let right = position_in(line, run + 1u, place - low);
    return Wide(select(left, right, overtakes(line, right, left)), 0u);
}
