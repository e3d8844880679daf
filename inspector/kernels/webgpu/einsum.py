"""Einsum, as one batched matrix product for each operand after the first."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from inspector.graph.types import FLOAT
from inspector.kernels.webgpu.casting import converted
from inspector.kernels.webgpu.launch import kernel, same_type
from inspector.kernels.webgpu.linear import multiply
from inspector.kernels.webgpu.movement import gathered
from inspector.kernels.webgpu.reduction import fold
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.kernels.webgpu.walks import Walk, strides_of
from inspector.operators.equations import Equation, parse_equation


@dataclass(frozen=True)
class _Labelled:
    tensor: DeviceTensor  # of any shape with these elements
    labels: Sequence[str]


@kernel("Einsum", since=12)
def einsum(*inputs: DeviceTensor, equation: str) -> DeviceTensor:
    same_type(*inputs)
    parsed = parse_equation(equation, [x.shape for x in inputs])
    total, *rest = map(_Labelled, inputs, parsed.operands)
    while rest:
        factor = rest.pop(0)
        total = _product(parsed, total, factor, {*parsed.output}.union(*(later.labels for later in rest)))
    total = _summed(parsed, total, parsed.output)
    y = _arranged(parsed, total, parsed.output).reshape(parsed.shape_of(parsed.output))
    return converted(y, inputs[0].element)


def _product(equation: Equation, a: _Labelled, b: _Labelled, needed: set[str]) -> _Labelled:
    a, b = _summed(equation, a, needed.union(b.labels)), _summed(equation, b, needed.union(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in needed]
    depth = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    y = multiply(_arranged(equation, a, batch, rows, depth), _arranged(equation, b, batch, depth, columns))
    return _Labelled(y, [*batch, *rows, *columns])


def _summed(equation: Equation, x: _Labelled, needed: Collection[str]) -> _Labelled:
    """Leaves each needed label once, and adds up along the others."""
    kept = [label for label in dict.fromkeys(x.labels) if label in needed]
    dropped = [label for label in dict.fromkeys(x.labels) if label not in needed]
    rows = _arranged(equation, x, kept, dropped)
    return _Labelled(
        fold("add", rows, (1,), FLOAT if rows.element.is_floating else rows.element) if dropped else rows, kept
    )


def _arranged(equation: Equation, x: _Labelled, *groups: Sequence[str]) -> DeviceTensor:
    """One axis for each group of labels. A repeated label steps along all its axes at once, down the diagonal."""
    order, tensor = [label for group in groups for label in group], x.tensor
    if order != list(x.labels):
        strides = list(zip(x.labels, strides_of(equation.shape_of(x.labels))))
        steps = [sum(stride for own, stride in strides if own == label) for label in order]
        tensor = gathered(tensor, Walk(equation.shape_of(order), {"x": steps}))
    return tensor.reshape(tuple(math.prod(equation.shape_of(group)) for group in groups))
