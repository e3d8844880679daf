// What follows from the sine, the cosine and the arctangent. Beyond ±1, the root makes the NaN.

fn float_tan(v: f32) -> f32 { return float_div(float_sin(v), float_cos(v)); }
fn float_asin(v: f32) -> f32 { return float_atan(float_div(v, float_sqrt((1.0 - v) * (1.0 + v)))); }
fn float_acos(v: f32) -> f32 { return 2.0 * float_atan(float_sqrt(float_div(1.0 - v, 1.0 + v))); }
