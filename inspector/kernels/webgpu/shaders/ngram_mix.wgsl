// For each token and each n from 2 on: the last n ids, multiplied and joined by xor. `a` is the past ids, then the new.

fn mix_of(i: u32) -> Wide {
    let token = i / params.remembered;
    let time = token % params.steps;
    let newest = token + (token / params.steps + 1u) * params.remembered;
    var total = wide_mul(a(newest), multipliers(0u));
    var is_cut = false;
    for (var back = 1u; back <= i % params.remembered + 1u; back++) {
        let id = a(newest - back);
        is_cut |= params.resets != 0u && all(id == filler(0u));
        is_cut |= back <= time && any(segments(token - back) != segments(token));
        total ^= wide_mul(select(id, filler(0u), is_cut), multipliers(back));
    }
    return total;
}
