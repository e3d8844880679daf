"""Moves values between the host and the device."""

import numpy as np

from inspector.graph.tensors import Tensor
from inspector.graph.types import Value
from inspector.kernels.webgpu.tensors import DeviceTensor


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
