"""RNN, GRU and LSTM. A time step is a matrix product and a dispatch for the gates."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inspector.graph.types import BOOL, FLOAT, Array, Shape
from inspector.kernels.recurrence import Direction, check_peepholes, check_state, check_weights, directions_of
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.elementwise import binary, where
from inspector.kernels.webgpu.launch import FLOAT_MATH, Params, kernel, launch, scalar
from inspector.kernels.webgpu.linear import multiply
from inspector.kernels.webgpu.movement import concat, slice_, transpose
from inspector.kernels.webgpu.tensors import DeviceTensor


@dataclass(frozen=True)
class _Step:
    """One time step of one direction."""

    recurrence: DeviceTensor
    inputs: Mapping[str, DeviceTensor]
    params: Params
    glue: str

    def run(self, shader: str, expression: str, **more: DeviceTensor) -> DeviceTensor:
        shaders, inputs = [*FLOAT_MATH, "logarithmic", "recurrent", shader], {**self.inputs, **more}
        return launch(shaders, expression, FLOAT, inputs["state"].shape, inputs, params=self.params, glue=self.glue)


@dataclass(frozen=True)
class _Cell:
    gates: int
    usual: Mapping[str, str]  # the default activation, by the name under which the shader calls it
    advance: Callable[[_Step], DeviceTensor]


@kernel("RNN", since=7)
def rnn(
    x: DeviceTensor,
    w: DeviceTensor,
    r: DeviceTensor,
    bias: DeviceTensor | None = None,
    lengths: DeviceTensor | None = None,
    initial_h: DeviceTensor | None = None,
    **attributes: Any,
) -> tuple[DeviceTensor, ...]:
    cell = _Cell(1, {"squash": "Tanh"}, lambda step: step.run("rnn", "advance(i)"))
    return _unrolled(cell, x, w, r, bias, lengths, [initial_h], **attributes)


@kernel("GRU", since=7)
def gru(
    x: DeviceTensor,
    w: DeviceTensor,
    r: DeviceTensor,
    bias: DeviceTensor | None = None,
    lengths: DeviceTensor | None = None,
    initial_h: DeviceTensor | None = None,
    *,
    linear_before_reset: int = 0,
    **attributes: Any,
) -> tuple[DeviceTensor, ...]:
    def advance(step: _Step) -> DeviceTensor:
        if linear_before_reset:
            return step.run("gru", "advance(i, reset(i) * from_state(i, 2u))")
        # All three gates are multiplied again, which costs less than a dispatch to take two off.
        again = multiply(step.run("gru", "reset(i) * state(i)"), step.recurrence, turn_b=1)
        return step.run("gru", "advance(i, again(gate_at(i, 2u)) + state_bias(i, 2u))", again=again)

    cell = _Cell(3, {"gate": "Sigmoid", "squash": "Tanh"}, advance)
    return _unrolled(cell, x, w, r, bias, lengths, [initial_h], **attributes)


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
    input_forget: int = 0,
    **attributes: Any,
) -> tuple[DeviceTensor, ...]:
    check_peepholes(peepholes, r.shape[0], r.shape[-1])
    weights = peepholes or _zeros((r.shape[0], 3 * r.shape[-1]))

    def advance(step: _Step) -> DeviceTensor:
        return step.run("lstm", f"advance(i, {'true' if input_forget else 'false'})", peepholes=weights)

    cell = _Cell(4, {"gate": "Sigmoid", "squash": "Tanh", "release": "Tanh"}, advance)
    return _unrolled(cell, x, w, r, bias, lengths, [initial_h, initial_c], **attributes)


def _unrolled(
    cell: _Cell,
    x: DeviceTensor,
    w: DeviceTensor,
    r: DeviceTensor,
    bias: DeviceTensor | None,
    lengths: DeviceTensor | None,
    initial: Sequence[DeviceTensor | None],
    *,
    clip: float = math.inf,
    layout: int = 0,
    **attributes: Any,
) -> tuple[DeviceTensor, ...]:
    """Every h, and the last of each part of the state. A sequence of no steps ends in zeros, as in ONNX Runtime."""

    def laid_out(tensor: DeviceTensor) -> DeviceTensor:
        return transpose(tensor, perm=(1, 0, 2)) if layout else tensor

    check_weights(cell.gates, x.shape, w.shape, r.shape)
    x, initial = laid_out(x), [given and laid_out(given) for given in initial]
    (steps, batch, size), (count, _, hidden), parts = x.shape, r.shape, len(initial)
    check_state(cell.gates, (steps, count, batch, hidden), bias, lengths, initial)
    starts = [converted(given, FLOAT) if given else _zeros((count, batch, hidden)) for given in initial]
    lengths = lengths or DeviceTensor.of(np.full(batch, steps, np.int32))
    given = {"bias": bias or _zeros((count, 2 * cell.gates * hidden)), "lengths": lengths}
    sizes = {"hidden": hidden, "batch": batch, "gates": cell.gates, "limit": float(clip)}
    outputs, ends = [], []
    for d, direction in enumerate(directions_of(tuple(cell.usual.values()), count, hidden, **attributes)):
        fed, recurrence = multiply(x.reshape((steps * batch, size)), _item(w, d), turn_b=1), _item(r, d)
        glue, arguments = _activations(cell, direction)
        states = [concat(*(_item(start, d) for start in starts), axis=0)]  # h above c
        for t in direction.times(steps):
            # The rows of c are multiplied too, which costs less than a dispatch to take them off.
            inputs = {**given, "fed": fed, "mixed": multiply(states[-1], recurrence, turn_b=1), "state": states[-1]}
            params = {**sizes, **arguments, "direction": d, "time": t}
            states.append(cell.advance(_Step(recurrence, inputs, params, glue)))
        trace = concat(*states, axis=0).reshape((steps + 1, parts, batch, hidden))
        first, end, stride = (steps, 0, -1) if direction.is_backwards else (1, steps + 1, 1)
        outputs.append(slice_(trace, [first, 0], [end, 1], [0, 1], [stride, 1]))
        ends.append(states[-1].reshape((parts, 1, batch, hidden)))
    y = _while_running(concat(*outputs, axis=1), np.arange(steps).reshape(steps, 1, 1, 1), lengths)
    last = _while_running(concat(*ends, axis=1), np.zeros(()), lengths)
    finals = (laid_out(_item(last, part)) for part in range(parts))
    return tuple(converted(each, x.element) for each in (transpose(y, perm=(2, 0, 1, 3)) if layout else y, *finals))


def _while_running(states: DeviceTensor, times: Array, lengths: DeviceTensor) -> DeviceTensor:
    """Zero for each item of the batch whose sequence has ended by that time."""
    running = binary("less", DeviceTensor.of(times.astype(lengths.dtype)), lengths.reshape((lengths.size, 1)), BOOL)
    return where(running, states, scalar(0, FLOAT))


def _activations(cell: _Cell, direction: Direction) -> tuple[str, dict[str, float]]:
    """A WGSL function for each of the cell's activations, and the uniforms that they read."""
    lines = []
    uniforms: dict[str, float] = {}
    for role, activation in zip(cell.usual, direction.activations):
        own = {f"{role}_{name}": float(value) for name, value in zip(["alpha", "beta"], activation.arguments)}
        arguments = ", ".join(["v", *(f"params.{name}" for name in own)])
        lines.append(f"fn {role}(v: f32) -> f32 {{ return as_{activation.name}({arguments}); }}")
        uniforms |= own
    return "\n".join(lines), uniforms


def _item(tensor: DeviceTensor, index: int) -> DeviceTensor:
    return slice_(tensor, [index], [index + 1], [0]).reshape(tensor.shape[1:])


def _zeros(shape: Shape) -> DeviceTensor:
    return DeviceTensor.of(np.zeros(shape, np.float32))
