"""Running sums and products. Each pass doubles the number of terms in every total, so no invocation loops."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from inspector.graph.types import FLOAT, ElementType
from inspector.kernels.webgpu.launch import arithmetic_of, kernel, launch
from inspector.kernels.webgpu.reduction import identity_of
from inspector.kernels.webgpu.tensors import DeviceTensor


def _cumulative(name: str) -> Callable[..., DeviceTensor]:
    def accumulate(x: DeviceTensor, axis: DeviceTensor, *, exclusive: int = 0, reverse: int = 0) -> DeviceTensor:
        along = normalize_axis_index(np.asarray(axis).item(), x.ndim)
        length, partial = x.shape[along], FLOAT if x.element.is_floating else x.element
        (shaders, family), identity = arithmetic_of(x), identity_of(name, partial)

        def one_pass(y: DeviceTensor, expression: str, distance: int, output: ElementType) -> DeviceTensor:
            params = {
                "length": length,
                "inner": math.prod(x.shape[along + 1 :]),
                "back": -distance if reverse else distance,
            }
            inputs = {"a": y, "identity": identity}
            return launch([*shaders, "cumulative"], expression, output, x.shape, inputs, params=params)

        y = x
        for doubling in range((length - 1).bit_length()):
            y = one_pass(y, f"{family}_{name}(a(i), earlier(i))", 1 << doubling, partial)
        return one_pass(y, "earlier(i)", exclusive, x.element)

    return accumulate


kernel("CumSum", since=11)(_cumulative("add"))
kernel("CumProd", since=26)(_cumulative("mul"))
