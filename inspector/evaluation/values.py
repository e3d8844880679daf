"""Moves values between the host and the device."""

from functools import lru_cache

import numpy as np

from inspector.errors import CannotRunError
from inspector.graph.tensors import Tensor
from inspector.graph.types import Value
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.device import Device
from inspector.kernels.webgpu.movement import copy
from inspector.kernels.webgpu.tensors import DeviceTensor
from inspector.wording import quoted

_LARGEST_REMEMBERED = 64  # elements


def on_host(value: Value) -> Value:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, Tensor):
        return value.array
    return np.asarray(value) if isinstance(value, DeviceTensor | np.generic) else value


def on_device(value: Value) -> DeviceTensor:
    if isinstance(value, Tensor):
        if value.uploaded is None:
            value.uploaded = DeviceTensor.of(value.array)
        return value.uploaded
    return value if isinstance(value, DeviceTensor) else DeviceTensor.of(value)


def from_a_shader(name: str, value: Value) -> DeviceTensor:
    """A constant or a passed-on input is copied by a shader, so that no host value stands in WebGPU's column."""
    try:
        if isinstance(value, Tensor) and value.size <= _LARGEST_REMEMBERED:
            return _copy_of(value, device())
        tensor = on_device(value)
        return tensor if tensor.was_computed else copy(tensor)
    except UnsupportedError as error:
        raise CannotRunError(f"We cannot put {quoted(name)} on the device: {error}.") from error


@lru_cache(256)
def _copy_of(constant: Tensor, _on: Device) -> DeviceTensor:
    """A model may hold one small constant a thousand times, and each trip to the device costs a millisecond."""
    return copy(on_device(constant))
