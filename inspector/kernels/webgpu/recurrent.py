"""LSTM. A time step is one matrix product and one dispatch for the gates."""

import numpy as np

from inspector.graph.types import BOOL, FLOAT
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary, where
from inspector.kernels.webgpu.launch import FLOAT_MATH, formula, kernel, launch, scalar
from inspector.kernels.webgpu.linear import multiply
from inspector.kernels.webgpu.movement import concat, slice_, split_, transpose
from inspector.kernels.webgpu.tensors import DeviceTensor

_ACTIVATIONS = ("sigmoid", "tanh", "relu", "softplus")


@kernel("LSTM", since=7)
def lstm(
    x: DeviceTensor,
    w: DeviceTensor,
    r: DeviceTensor,
    bias: DeviceTensor | None = None,
    lengths: DeviceTensor | None = None,
    initial_h: DeviceTensor | None = None,
    initial_c: DeviceTensor | None = None,
    peepholes: DeviceTensor | None = None,
    *,
    activation_alpha: tuple[float, ...] = (),
    activation_beta: tuple[float, ...] = (),
    activations: tuple[str, ...] = (),
    clip: float = 0.0,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
) -> tuple[DeviceTensor, ...]:
    def laid_out(tensor: DeviceTensor) -> DeviceTensor:
        return transpose(tensor, perm=(1, 0, 2)) if layout else tensor

    backwards, hidden = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction], r.shape[2]
    if hidden_size not in (0, hidden) or w.shape[0] != len(backwards):
        raise ValueError("its weights do not fit `hidden_size` and `direction`")
    x = laid_out(x)
    (steps, batch, _), glues = x.shape, _glues(activations or ("Sigmoid", "Tanh", "Tanh") * 2)
    zeros = DeviceTensor.of(np.zeros((len(backwards), batch, hidden), np.float32))
    starts = [converted(laid_out(given), FLOAT) if given else zeros for given in (initial_h, initial_c)]
    lengths = lengths or DeviceTensor.of(np.full(batch, steps, np.int32))
    peepholes = peepholes or DeviceTensor.of(np.zeros((len(backwards), 3 * hidden), np.float32))
    options = {"hidden": hidden, "batch": batch, "limit": float(clip), "coupled": input_forget}
    outputs, ends = [], []
    for d, backward in enumerate(backwards):
        fed = multiply(x.reshape((steps * batch, x.shape[2])), _item(w, d), turn_b=1)
        if bias:
            halves = dict(zip(["first", "second"], split_(_item(bias, d), outputs=2)))
            fed = formula("{fed} + ({first} + {second})", FLOAT, {"fed": fed, **halves})
        fixed, recurrence = {"fed": fed, "peepholes": _item(peepholes, d), "lengths": lengths}, _item(r, d)
        states = [concat(*(_item(start, d) for start in starts), axis=0)]  # h above c
        for t in range(steps)[:: -1 if backward else 1]:
            # The rows of c are multiplied too, which costs less than a dispatch to take them off.
            inputs = {**fixed, "mixed": multiply(states[-1], recurrence, turn_b=1), "state": states[-1]}
            shaders, params = [*FLOAT_MATH, "lstm"], options | {"time": t}
            states.append(launch(shaders, "advance(i)", FLOAT, states[0].shape, inputs, params=params, glue=glues[d]))
        trace = concat(*states, axis=0).reshape((steps + 1, 2, batch, hidden))
        first, end, step = (steps, 0, -1) if backward else (1, steps + 1, 1)
        outputs.append(slice_(trace, [first, 0], [end, 1], [0, 1], [step, 1]))
        ends.append(states[-1].reshape((2, 1, batch, hidden)))
    times = DeviceTensor.of(np.arange(steps, dtype=lengths.dtype).reshape(steps, 1, 1, 1))
    y = where(binary("less", times, lengths.reshape((batch, 1)), BOOL), concat(*outputs, axis=1), scalar(0, FLOAT))
    h, c = (laid_out(_item(concat(*ends, axis=1), part)) for part in (0, 1))
    return tuple(converted(each, x.element) for each in (transpose(y, perm=(2, 0, 1, 3)) if layout else y, h, c))


def _item(tensor: DeviceTensor, index: int) -> DeviceTensor:
    return slice_(tensor, [index], [index + 1], [0]).reshape(tensor.shape[1:])


def _glues(activations: tuple[str, ...]) -> list[str]:
    """For each direction, its three activations."""
    names = [name.lower() for name in activations]
    if not set(names).issubset(_ACTIVATIONS):
        raise UnsupportedError(f"only the activations {', '.join(_ACTIVATIONS)} are covered")
    roles = ("gate", "squash", "release")
    return [
        "\n".join(f"fn {role}(v: f32) -> f32 {{ return float_{name}(v); }}" for role, name in zip(roles, names[i:]))
        for i in range(0, len(names), len(roles))
    ]
