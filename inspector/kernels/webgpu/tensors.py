"""Tensors on the device. Their bytes are numpy's, so narrow types share words."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inspector.graph.types import NUMERIC, Array, ElementType, Shape
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.device import Buffer, device


@dataclass
class _Storage:
    """Shared by reshaped views. Host data is uploaded on first use."""

    on_host: Array | None = None
    on_device: Buffer | None = None


@dataclass(frozen=True, eq=False)
class DeviceTensor:
    shape: Shape
    element: ElementType
    _storage: _Storage

    @staticmethod
    def of(array: Array) -> "DeviceTensor":
        if not isinstance(array, np.ndarray):
            raise UnsupportedError("sequences and optionals have no form on the device")
        if (element := ElementType.of(array.dtype)) not in NUMERIC:
            raise UnsupportedError(f"{element} has no form on the device")
        return DeviceTensor(array.shape, element, _Storage(on_host=array))

    @staticmethod
    def computed(shape: Shape, element: ElementType, buffer: Buffer) -> "DeviceTensor":
        return DeviceTensor(shape, element, _Storage(on_device=buffer))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def was_computed(self) -> bool:
        """Did a shader write it, as opposed to the host?"""
        return self._storage.on_host is None

    @property
    def buffer(self) -> Buffer:
        storage = self._storage
        if storage.on_device is None:
            storage.on_device = device().upload(np.ascontiguousarray(storage.on_host).reshape(-1).view(np.uint8).data)
        return storage.on_device

    def reshape(self, shape: Shape) -> "DeviceTensor":
        return replace(self, shape=tuple(shape))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        array = self._storage.on_host
        if array is None:
            array = np.frombuffer(device().download(self.buffer), self.element.dtype, self.size)
        return np.array(array.reshape(self.shape), dtype, copy=copy)
