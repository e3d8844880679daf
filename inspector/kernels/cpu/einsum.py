"""Einsum."""

import sys
from typing import Any

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu.common import kernel, same_type, widened
from inspector.operators.equations import parse_equation


@kernel("Einsum", since=12)
def einsum(*inputs: Array, equation: str) -> Array:
    same_type(*inputs)
    parsed = parse_equation(equation, [x.shape for x in inputs])
    number_of = list(parsed.sizes).index
    arguments: list[Any] = []
    for x, labels in zip(inputs, parsed.operands):
        # The order of a sum follows the memory layout, which must not change a result.
        arguments += [np.ascontiguousarray(widened(x)).reshape(parsed.shape_of(labels)), list(map(number_of, labels))]
    # Under numpy's own limit on intermediate results, three operands may end up in one loop over every label.
    y = np.einsum(*arguments, list(map(number_of, parsed.output)), optimize=("greedy", sys.maxsize))
    return np.asarray(y).astype(inputs[0].dtype, copy=False)
