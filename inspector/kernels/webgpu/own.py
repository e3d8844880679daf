"""Dispatches a user's own shader."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from inspector.errors import OwnKernelError
from inspector.graph.types import Array, ElementType, Shape
from inspector.kernels.registry import OwnKernel, UnsupportedError
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.device import DeviceError
from inspector.kernels.webgpu.launch import as_words
from inspector.kernels.webgpu.tensors import DeviceTensor


def dispatch(
    kernel: OwnKernel,
    /,
    *inputs: DeviceTensor | Array,
    shape: Shape,
    dtype: DTypeLike,
    params: Sequence[int | float] = (),
    invocations: int | None = None,
) -> DeviceTensor:
    """Binding 0 is a uniform of `params`, the inputs follow, and the output, zeroed, comes last."""
    source, element, shape = kernel.wgsl or "", ElementType.of(dtype), tuple(map(int, shape))
    if math.prod(shape) == 0:
        return DeviceTensor.of(np.empty(shape, element.dtype))
    gpu = device()  # before the buffers, so that it is never newer than they are
    tensors = [each if isinstance(each, DeviceTensor) else DeviceTensor.of(np.asarray(each)) for each in inputs]
    result = DeviceTensor.allocated(shape, element, zeroed=True)
    buffers = [page for tensor in [*tensors, result] for page in tensor.pages]
    if len(buffers) > len(tensors) + 1:
        raise UnsupportedError(f"{kernel} would get a tensor beyond one binding")
    words = as_words([np.asarray(value).item() for value in params])
    try:
        count = max(1, result.size if invocations is None else int(invocations))
        # On its own, so that a fault of its bindings is laid to it and spoils no other dispatch.
        gpu.dispatch_alone(source, words, buffers, count)
    except DeviceError as error:
        raise OwnKernelError(_explained(kernel, source, error.detail)) from error
    return result


def _explained(kernel: OwnKernel, source: str, detail: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", detail)
    cause, place = re.search(r"error:\s*(.+)", text), re.search(r"┌─ .*?:(\d+):(\d+)", text)
    if cause and place:
        line = source.split("\n")[int(place[1]) - 1].strip()
        remarks = re.findall(r"^\s*= (?:note: )?(.+)", text, re.MULTILINE)
        said = "; ".join([cause[1].strip(), *remarks])
        return f"The shader of {kernel} does not compile. Correct line {place[1]}, column {place[2]}, `{line}`: {said}"
    return (
        f"WebGPU refused the shader of {kernel}: {' '.join(text.split())[:500]}. It needs an entry point `main`, "
        "a uniform at binding 0, then its inputs, read only, and then its output."
    )
