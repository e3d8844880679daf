"""RNN, GRU, LSTM, and ONNX Runtime's quantised LSTM."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.cpu.elementwise import sigmoid
from inspector.kernels.cpu.quantization import dynamic_quantize_linear
from inspector.kernels.recurrence import Activation, check_peepholes, check_state, check_weights, directions_of
from inspector.operators.operator import MICROSOFT

Function = Callable[[Array], Array]

_ACTIVATIONS: dict[str, Callable[..., Array]] = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "affine": lambda x, a, b: a * x + b,
    "scaledtanh": lambda x, a, b: a * np.tanh(b * x),
    "hardsigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "leakyrelu": lambda x, a: np.where(x < 0, a * x, x),
    "thresholdedrelu": lambda x, a: np.where(x > a, x, 0),
    "elu": lambda x, a: np.where(x < 0, a * np.expm1(x), x),
}


@kernel("LSTM", since=7)
def lstm(x: Array, w: Array, r: Array, *state: Array | None, **attributes: Any) -> tuple[Array, ...]:
    def product(weights: Array) -> Function:
        matrix = np.ascontiguousarray(widened(weights)).T
        return lambda rows: np.ascontiguousarray(rows) @ matrix

    check_weights(4, x.shape, w.shape, r.shape)
    return _lstm(x, list(zip(map(product, w), map(product, r))), r.shape[2], *state, **attributes)


@kernel("DynamicQuantizeLSTM", since=1, domain=MICROSOFT)
def dynamic_quantize_lstm(x: Array, w: Array, r: Array, *rest: Any, **attributes: Any) -> tuple[Array, ...]:
    """The weights are quantised and transposed. The whole input, and each hidden state, is quantised on the way."""
    *state, w_scale, w_zero_point, r_scale, r_zero_point = rest

    def product(weights: Array, scale: Array, zero_point: Array) -> Function:
        matrix = weights.astype(np.float64) - zero_point

        def multiply(rows: Array) -> Array:
            levels, step, zero = dynamic_quantize_linear(rows)
            return ((levels.astype(np.float64) - zero) @ matrix).astype(np.float32) * (step * scale)

        return multiply

    products = list(zip(map(product, w, w_scale, w_zero_point), map(product, r, r_scale, r_zero_point)))
    return _lstm(x, products, r.shape[1], *state, **attributes)


def _lstm(
    x: Array,
    products: list[tuple[Function, Function]],
    hidden: int,
    bias: Array | None = None,
    lengths: Array | None = None,
    initial_h: Array | None = None,
    initial_c: Array | None = None,
    peepholes: Array | None = None,
    *,
    clip: float = np.inf,
    input_forget: int = 0,
    layout: int = 0,
    **attributes: Any,
) -> tuple[Array, ...]:
    directions = directions_of(("Sigmoid", "Tanh", "Tanh"), len(products), hidden, **attributes)
    wide = widened(x).swapaxes(0, layout)
    steps, batch, size = wide.shape
    y = np.zeros((steps, len(directions), batch, hidden), wide.dtype)
    h, c = _initial_state(4, y, bias, lengths, [initial_h, initial_c], layout)
    check_peepholes(peepholes, len(directions), hidden)
    for d, (direction, (from_input, from_state)) in enumerate(zip(directions, products)):
        gate, squash, release = map(_function, direction.activations)
        fed = from_input(wide.reshape(steps * batch, size)).reshape(steps, batch, 4 * hidden)
        if bias is not None:
            fed += widened(bias[d]).reshape(2, -1).sum(0)
        p_i, p_o, p_f = np.zeros((3, 1), y.dtype) if peepholes is None else widened(peepholes[d]).reshape(3, hidden)
        for t in direction.times(steps):
            i, o, f, new = (fed[t] + from_state(h[d])).reshape(batch, 4, hidden).swapaxes(0, 1)
            i = gate((i + p_i * c[d]).clip(-clip, clip))
            f = 1 - i if input_forget else gate((f + p_f * c[d]).clip(-clip, clip))
            cell = f * c[d] + i * squash(new.clip(-clip, clip))
            running = slice(None) if lengths is None else t < lengths
            y[t, d, running] = (gate((o + p_o * cell).clip(-clip, clip)) * release(cell))[running]
            h[d, running], c[d, running] = y[t, d, running], cell[running]
    results = (y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1)) if layout else (y, h, c)
    return tuple(result.astype(x.dtype, copy=False) for result in results)


@kernel("RNN", since=7)
def rnn(x: Array, w: Array, r: Array, *state: Array | None, **attributes: Any) -> tuple[Array, Array]:
    def cell(fed: Array, h: Array, weights: Array, bias: Array, functions: list[Function]) -> Array:
        return functions[0](fed + h @ weights.T + bias)

    return _with_one_state(cell, 1, ("Tanh",), x, w, r, *state, **attributes)


@kernel("GRU", since=7)
def gru(
    x: Array, w: Array, r: Array, *state: Array | None, linear_before_reset: int = 0, **attributes: Any
) -> tuple[Array, Array]:
    def cell(fed: Array, h: Array, weights: Array, bias: Array, functions: list[Function]) -> Array:
        gate, squash = functions
        gates, new = slice(2 * h.shape[1]), slice(2 * h.shape[1], None)
        kept, reset = np.split(gate(fed[:, gates] + h @ weights[gates].T + bias[gates]), 2, axis=1)
        if linear_before_reset:
            recalled = reset * (h @ weights[new].T + bias[new])
        else:
            recalled = (reset * h) @ weights[new].T + bias[new]
        return (1 - kept) * squash(fed[:, new] + recalled) + kept * h

    return _with_one_state(cell, 3, ("Sigmoid", "Tanh"), x, w, r, *state, **attributes)


def _with_one_state(
    cell: Callable[..., Array],
    gates: int,
    usual: tuple[str, ...],
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    initial_h: Array | None = None,
    *,
    clip: float = np.inf,
    layout: int = 0,
    **attributes: Any,
) -> tuple[Array, Array]:
    check_weights(gates, x.shape, w.shape, r.shape)
    directions, wide = directions_of(usual, len(w), r.shape[2], **attributes), widened(x).swapaxes(0, layout)
    y = np.zeros((len(wide), len(directions), wide.shape[1], r.shape[2]), wide.dtype)
    (h,) = _initial_state(gates, y, bias, lengths, [initial_h], layout)
    for d, direction in enumerate(directions):
        functions = [partial(_clipped, _function(each), clip) for each in direction.activations]
        of_input, of_state = np.zeros((2, w.shape[1]), y.dtype) if bias is None else widened(bias[d]).reshape(2, -1)
        fed = np.ascontiguousarray(wide) @ np.ascontiguousarray(widened(w[d])).T + of_input
        weights = np.ascontiguousarray(widened(r[d]))
        for t in direction.times(len(wide)):
            running = slice(None) if lengths is None else t < lengths
            y[t, d, running] = h[d, running] = cell(fed[t], h[d], weights, of_state, functions)[running]
    y, h = (y.transpose(2, 0, 1, 3), h.swapaxes(0, 1)) if layout else (y, h)
    return y.astype(x.dtype, copy=False), h.astype(x.dtype, copy=False)


def _clipped(function: Function, bound: float, x: Array) -> Array:
    return function(x.clip(-bound, bound))


def _function(activation: Activation) -> Function:
    return lambda x: _ACTIVATIONS[activation.name](x, *activation.arguments)


def _initial_state(
    gates: int, y: Array, bias: Array | None, lengths: Array | None, initial: list[Array | None], layout: int
) -> list[Array]:
    """A sequence of no steps ends in zeros, as in ONNX Runtime, so it starts with them."""
    parts = [np.zeros(y.shape[1:], y.dtype) if each is None else widened(each).swapaxes(0, layout) for each in initial]
    check_state(gates, y.shape, bias, lengths, parts)
    has_steps = len(y) > 0 if lengths is None else lengths[:, None] > 0
    return [np.where(has_steps, part, 0).copy() for part in parts]
