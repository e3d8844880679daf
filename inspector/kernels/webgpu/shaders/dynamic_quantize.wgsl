// DynamicQuantizeLinear, given the least and the greatest element.

fn chosen_scale() -> f32 {
    let span = float_max(most(0u), 0.0) - float_min(least(0u), 0.0);
    return select(float_div(span, 255.0), 1.0, rank_of(span) == 0);
}

fn to_byte(v: f32) -> f32 { return select(clamp(v, 0.0, 255.0), 0.0, is_nan(v)); }

fn chosen_zero_point() -> f32 {
    return round(to_byte(float_div(-float_min(least(0u), 0.0), chosen_scale())));
}

fn quantize(i: u32) -> Wide {
    return Wide(u32(to_byte(round(float_div(x(i), chosen_scale())) + chosen_zero_point())), 0u);
}
