// GridSample's linear and cubic modes, with 2 and 4 taps along each axis.

fn weight_at(distance: f32) -> f32 {
    if params.taps == 2u { return 1.0 - distance; }
    // Keys' cubic with a = -3/4, in factors, so that it is exactly 0 at whole distances.
    if distance <= 1.0 { return (distance - 1.0) * ((1.25 * distance - 1.0) * distance - 1.0); }
    return -0.75 * (distance - 1.0) * (distance - 2.0) * (distance - 2.0);
}

fn filtered(i: u32) -> f32 {
    var total = 0.0;
    for (var corner = 0u; corner < params.corners; corner++) {
        var at = i / params.points * params.pixels;
        var stride = 1u;
        var digits = corner;
        var weight = 1.0;
        var is_inside = true;
        for (var axis = 0u; axis < params.rank; axis++) {
            let position = coordinate(i, axis);
            let offset = i32(digits % params.taps) + 1 - i32(params.taps / 2u);
            let index = padded(i32(floor(position)) + offset, i32(sizes(axis).x));
            weight *= weight_at(abs(fract(position) - f32(offset)));
            is_inside &= index >= 0;
            at += u32(index) * stride;
            stride *= sizes(axis).x;
            digits /= params.taps;
        }
        if is_inside { total += weight * x(at); }
    }
    return total;
}
