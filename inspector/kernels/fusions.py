"""What ONNX Runtime wraps around a plain operator: an activation behind it, or channels that come last.

Nothing is computed here. Each step is a kernel of the set that is passed in.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

from inspector.graph.flaws import schema_at
from inspector.graph.types import BFLOAT16, FLOAT16
from inspector.kernels.registry import KernelSet, UnsupportedError
from inspector.operators.families.layouts import WITH_CHANNELS_LAST
from inspector.operators.operator import MICROSOFT, NHWC

_NEWEST = onnx.defs.onnx_opset_version()

# The attributes that `activation_params` holds, in order.
_PARAMETERS = {
    **dict.fromkeys(["Relu", "Tanh", "Sigmoid", "HardSwish", "Softplus", "Erf"], ()),
    **dict.fromkeys(["LeakyRelu", "Elu", "ThresholdedRelu", "QuickGelu"], ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
    "Clip": ("min", "max"),
}


def call(kernels: KernelSet, op: str, inputs: Sequence[Any], opset: int = _NEWEST, /, **attributes: Any) -> Any:
    """The first result of a plain operator."""
    kernel = kernels.find("", op, opset) or kernels.find(MICROSOFT, op, 1)
    if kernel is None:
        raise UnsupportedError(f"it needs {op}, which is not covered")
    if unknown := kernel.uncovered(attributes):
        raise UnsupportedError(f"the attribute `{unknown[0]}` of its {op} is not covered")
    results = kernel.function(*inputs, **attributes, **({"outputs": 1} if "outputs" in kernel.parameters else {}))
    return results[0] if isinstance(results, tuple) else results


def activated(kernels: KernelSet, x: Any, activation: str, parameters: Sequence[float]) -> Any:
    if not activation:
        return x
    if activation in ("Gelu", "FastGelu"):
        is_tanh = activation == "FastGelu" or any(parameters[:1])
        return call(kernels, "Gelu", [x], approximate="tanh" if is_tanh else "none")
    if (names := _PARAMETERS.get(activation)) is None:
        raise UnsupportedError(f"the activation {activation} is not covered")
    if names and len(parameters) != len(names):
        raise ValueError(f"{activation} takes {len(names)} `activation_params`, not {len(parameters)}")
    return call(kernels, activation, [x], **dict(zip(names, parameters)))


def channels_first(kernels: KernelSet, x: Any) -> Any:
    if x.ndim < 2:
        raise ValueError(f"{list(x.shape)} has no axis for channels")
    return call(kernels, "Transpose", [x], perm=(0, x.ndim - 1, *range(1, x.ndim - 1)))


def channels_last(kernels: KernelSet, x: Any) -> Any:
    return call(kernels, "Transpose", [x], perm=(0, *range(2, x.ndim), 1))


def add_channels_last_kernels(kernels: KernelSet) -> None:
    """One for each version of the plain operator, and one for a model that does not import the domain."""
    for op in WITH_CHANNELS_LAST:
        schemas = (schema_at("", op, opset) for opset in range(1, _NEWEST + 1))
        versions = sorted({schema.since_version for schema in schemas if schema})
        for since in versions:
            kernels.add(op, since, NHWC)(_with_channels_last(kernels, op, [since]))
        kernels.add(op, 0, NHWC)(_with_channels_last(kernels, op, versions))  # as ONNX Runtime saves it


def _with_channels_last(kernels: KernelSet, op: str, opsets: Sequence[int]) -> Callable[..., Any]:
    def widened(x: Any) -> Any:
        is_narrow = x is not None and x.dtype in (FLOAT16.dtype, BFLOAT16.dtype)
        return call(kernels, "Cast", [x], to=np.float32) if is_narrow else x

    def run(
        x: Any,
        *others: Any,
        activation: str = "",
        activation_params: Sequence[float] = (),
        outputs: int = 1,
        **attributes: Any,
    ) -> Any:
        """Only the first input and the result have their channels last. Weights stay as they were."""
        if outputs > 1 or attributes.get("spatial") == 0:
            raise UnsupportedError("with channels last, neither further outputs nor `spatial` off are covered")
        if len({kernels.find("", op, opset) for opset in opsets} - {None}) > 1:
            raise UnsupportedError(f"{op} differs between opsets, and the model gives none for {NHWC}")
        inputs = [channels_first(kernels, x), *others]
        y = call(kernels, op, list(map(widened, inputs)) if activation else inputs, opsets[-1], **attributes)
        if activation:
            y = call(kernels, "Cast", [activated(kernels, y, activation, activation_params)], to=x.dtype)
        return channels_last(kernels, y)

    return run
