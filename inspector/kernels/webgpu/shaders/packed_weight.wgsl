// One weight of MatMulNBits. The launcher supplies BITS, `block_of` and `zero_point`.

fn weight(k: u32, column: u32) -> f32 {
    let at = column * params.blocks * params.block_size + k;
    let code = unsigned_field(weights_word(at / (32u / BITS)), at, BITS).x;
    let block = block_of(k);
    return (f32(code) - zero_point(column, block)) * scales(column * params.blocks + block);
}
