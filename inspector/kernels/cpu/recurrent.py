"""RNN, GRU, LSTM, and ONNX Runtime's quantised LSTM."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, widened
from inspector.kernels.cpu.elementwise import sigmoid
from inspector.kernels.cpu.quantization import dynamic_quantize_linear
from inspector.operators.operator import MICROSOFT

Function = Callable[[Array], Array]

# Each with its default alpha and beta; `None` where it takes none.
_ACTIVATIONS: dict[str, tuple[Callable[..., Array], float | None, float | None]] = {
    "sigmoid": (sigmoid, None, None),
    "tanh": (np.tanh, None, None),
    "relu": (lambda x: np.maximum(x, 0), None, None),
    "softsign": (lambda x: x / (1 + np.abs(x)), None, None),
    "softplus": (lambda x: np.logaddexp(x, 0), None, None),
    "affine": (lambda x, a, b: a * x + b, 1, 0),
    "scaledtanh": (lambda x, a, b: a * np.tanh(b * x), 1, 1),
    "hardsigmoid": (lambda x, a, b: np.clip(a * x + b, 0, 1), 0.2, 0.5),
    "leakyrelu": (lambda x, a: np.where(x < 0, a * x, x), 0.01, None),
    "thresholdedrelu": (lambda x, a: np.where(x > a, x, 0), 1, None),
    "elu": (lambda x, a: np.where(x < 0, a * np.expm1(x), x), 1, None),
}


@kernel("LSTM", since=7)
def lstm(x: Array, w: Array, r: Array, *state: Array | None, **attributes: Any) -> tuple[Array, ...]:
    def product(weights: Array) -> Function:
        matrix = np.ascontiguousarray(widened(weights)).T
        return lambda rows: np.ascontiguousarray(rows) @ matrix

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
    activation_alpha: tuple[float, ...] = (),
    activation_beta: tuple[float, ...] = (),
    activations: tuple[str, ...] = (),
    clip: float = np.inf,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
) -> tuple[Array, ...]:
    backwards = _directions(direction, len(products), hidden_size, hidden)
    wide = widened(x).swapaxes(0, layout)
    steps, batch, size = wide.shape
    y = np.zeros((steps, len(backwards), batch, hidden), wide.dtype)
    h, c = (
        np.zeros(y.shape[1:], y.dtype) if given is None else widened(given).swapaxes(0, layout).copy()
        for given in (initial_h, initial_c)
    )
    functions = _functions(activations or ("Sigmoid", "Tanh", "Tanh") * 2, activation_alpha, activation_beta)
    for d, (from_input, from_state) in enumerate(products):
        gate, squash, release = next(functions), next(functions), next(functions)
        fed = from_input(wide.reshape(steps * batch, size)).reshape(steps, batch, 4 * hidden)
        if bias is not None:
            fed += widened(bias[d]).reshape(2, -1).sum(0)
        p_i, p_o, p_f = np.zeros((3, 1), y.dtype) if peepholes is None else widened(peepholes[d]).reshape(3, hidden)
        for t in range(steps)[:: -1 if backwards[d] else 1]:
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

    return _with_one_state(cell, ("Tanh",), x, w, r, *state, **attributes)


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

    return _with_one_state(cell, ("Sigmoid", "Tanh"), x, w, r, *state, **attributes)


def _with_one_state(
    cell: Callable[..., Array],
    usual: tuple[str, ...],
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    initial_h: Array | None = None,
    *,
    activation_alpha: tuple[float, ...] = (),
    activation_beta: tuple[float, ...] = (),
    activations: tuple[str, ...] = (),
    clip: float = np.inf,
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
) -> tuple[Array, Array]:
    backwards, wide = _directions(direction, len(w), hidden_size, r.shape[2]), widened(x).swapaxes(0, layout)
    y = np.zeros((len(wide), len(backwards), wide.shape[1], r.shape[2]), wide.dtype)
    h = np.zeros(y.shape[1:], y.dtype) if initial_h is None else widened(initial_h).swapaxes(0, layout).copy()
    supply = _functions(activations or usual * 2, activation_alpha, activation_beta)
    for d, is_backwards in enumerate(backwards):
        functions = [partial(_clipped, function, clip) for function in islice(supply, len(usual))]
        of_input, of_state = np.zeros((2, w.shape[1]), y.dtype) if bias is None else widened(bias[d]).reshape(2, -1)
        fed, weights = np.ascontiguousarray(wide) @ widened(w[d]).T + of_input, widened(r[d])
        for t in range(len(wide))[:: -1 if is_backwards else 1]:
            running = slice(None) if lengths is None else t < lengths
            y[t, d, running] = h[d, running] = cell(fed[t], h[d], weights, of_state, functions)[running]
    y, h = (y.transpose(2, 0, 1, 3), h.swapaxes(0, 1)) if layout else (y, h)
    return y.astype(x.dtype, copy=False), h.astype(x.dtype, copy=False)


def _clipped(function: Function, bound: float, x: Array) -> Array:
    return function(x.clip(-bound, bound))


def _directions(direction: str, count: int, hidden_size: int, hidden: int) -> list[bool]:
    """Whether each runs backwards."""
    backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
    if hidden_size not in (0, hidden) or count != len(backwards):
        raise ValueError("its weights do not fit `hidden_size` and `direction`")
    return backwards


def _functions(names: tuple[str, ...], alphas: tuple[float, ...], betas: tuple[float, ...]) -> Iterator[Function]:
    """The alphas and betas are used up in order, by the activations that take them."""
    supplies = iter(alphas), iter(betas)
    for name in names:
        function, *defaults = _ACTIVATIONS[name.lower()]
        extra = [next(supply, default) for supply, default in zip(supplies, defaults) if default is not None]
        yield lambda x, function=function, extra=extra: function(x, *extra)  # type: ignore[misc]
