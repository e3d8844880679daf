// What the time steps of RNN, GRU and LSTM share. Element `i` of the state is one unit of one item of the batch.
// `fed` is the whole input times its weights, and `mixed` is the state times the recurrence weights.

fn item_of(i: u32) -> u32 { return i / params.hidden % params.batch; }
fn has_ended(i: u32) -> bool { return params.time >= lengths(item_of(i)).x; }
fn gate_at(i: u32, which: u32) -> u32 { return (item_of(i) * params.gates + which) * params.hidden + i % params.hidden; }

fn input_bias(i: u32, which: u32) -> f32 {
    return bias((2u * params.direction * params.gates + which) * params.hidden + i % params.hidden);
}

fn state_bias(i: u32, which: u32) -> f32 { return input_bias(i, params.gates + which); }

fn from_input(i: u32, which: u32) -> f32 {
    return fed(params.time * params.batch * params.gates * params.hidden + gate_at(i, which)) + input_bias(i, which);
}

fn from_state(i: u32, which: u32) -> f32 { return mixed(gate_at(i, which)) + state_bias(i, which); }
fn from_both(i: u32, which: u32) -> f32 { return from_input(i, which) + from_state(i, which); }
fn clipped(v: f32) -> f32 { return float_clip(v, float_neg(params.limit), params.limit); }

fn as_sigmoid(v: f32) -> f32 { return float_sigmoid(v); }
fn as_tanh(v: f32) -> f32 { return float_tanh(v); }
fn as_relu(v: f32) -> f32 { return float_relu(v); }
fn as_softsign(v: f32) -> f32 { return float_div(v, 1.0 + float_abs(v)); }
fn as_softplus(v: f32) -> f32 { return float_softplus(v); }
fn as_affine(v: f32, alpha: f32, beta: f32) -> f32 { return alpha * v + beta; }
fn as_scaledtanh(v: f32, alpha: f32, beta: f32) -> f32 { return alpha * float_tanh(beta * v); }
fn as_hardsigmoid(v: f32, alpha: f32, beta: f32) -> f32 { return float_clip(alpha * v + beta, 0.0, 1.0); }
fn as_leakyrelu(v: f32, alpha: f32) -> f32 { return float_leaky_relu(v, alpha); }
fn as_thresholdedrelu(v: f32, alpha: f32) -> f32 { return select(0.0, v, is_below(alpha, v)); }
fn as_elu(v: f32, alpha: f32) -> f32 { return select(v, alpha * float_expm1(v), is_below(v, 0.0)); }
