"""Tensors on the device. Their bytes are ONNX's: narrow types share words, and 4- and 2-bit types share bytes."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from inspector.graph.types import Array, ElementType, Shape
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.device import Buffer, Device, DeviceLostError


@cache
def stored_bits(element: ElementType) -> int:
    if element.dtype.kind in "Oc":
        raise UnsupportedError(f"{element} has no form on the device")
    return element.stored_bits


@dataclass(eq=False)
class _Storage:
    """Shared by reshaped views. Host data is uploaded on first use."""

    on_host: Array | None
    pages: Sequence[Buffer] = ()
    was_computed: bool = False
    device: Device | None = None  # that holds the pages


class DeviceTensor:
    __slots__ = ("_storage", "element", "ndim", "shape", "size")

    def __init__(self, shape: Shape, element: ElementType, storage: _Storage) -> None:
        self.shape, self.element, self._storage = tuple(shape), element, storage
        self.ndim, self.size = len(shape), math.prod(shape)

    @staticmethod
    def of(array: Array) -> "DeviceTensor":
        if not isinstance(array, np.ndarray):
            raise UnsupportedError("sequences and optionals have no form on the device")
        element = ElementType.of(array.dtype)
        stored_bits(element)
        return DeviceTensor(array.shape, element, _Storage(array))

    @staticmethod
    def allocated(shape: Shape, element: ElementType, zeroed: bool = False) -> "DeviceTensor":
        """For a shader to write."""
        if math.prod(shape) >= 1 << 31:
            raise UnsupportedError("a tensor has 2^31 elements or more")
        gpu, size = device(), _bytes(math.prod(shape), element)
        pages = [gpu.allocate(min(size - start, gpu.page_bytes), zeroed) for start in range(0, size, gpu.page_bytes)]
        storage = _Storage(None, pages, was_computed=True, device=gpu)
        # Not `__del__`: in a reference cycle the buffers would be finalised too, and then reused.
        weakref.finalize(storage, gpu.release, pages).atexit = False
        return DeviceTensor(shape, element, storage)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.element.dtype

    @property
    def was_computed(self) -> bool:
        """Did a shader write it, as opposed to the host?"""
        return self._storage.was_computed

    @property
    def pages(self) -> Sequence[Buffer]:
        """One buffer, unless the tensor is beyond one binding."""
        storage = self._storage
        if storage.device and storage.device.is_lost:
            if storage.on_host is None:
                raise DeviceLostError
            storage.pages = ()
        if not storage.pages:
            gpu, data = device(), _packed(np.ascontiguousarray(storage.on_host), stored_bits(self.element))
            storage.device = gpu
            starts = range(0, len(data), gpu.page_bytes)
            # An empty tensor is never read, but its binding needs a buffer.
            storage.pages = [gpu.upload(data[i : i + gpu.page_bytes].data) for i in starts] or [gpu.allocate(4)]
        return storage.pages

    def reshape(self, shape: Shape) -> "DeviceTensor":
        return DeviceTensor(shape, self.element, self._storage)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        storage = self._storage
        if storage.on_host is None:
            gpu, size = storage.device or device(), _bytes(self.size, self.element)
            parts = [
                np.frombuffer(gpu.download(page, min(size - i * gpu.page_bytes, gpu.page_bytes)), np.uint8)
                for i, page in enumerate(storage.pages)
            ]
            data = np.concatenate(parts) if len(parts) != 1 else parts[0]
            storage.on_host = _unpacked(data, stored_bits(self.element)).view(self.dtype)[: self.size]
        return np.array(storage.on_host.reshape(self.shape), dtype, copy=copy)


def _bytes(count: int, element: ElementType) -> int:
    return -(-count * stored_bits(element) // 8)


def _packed(array: Array, bits: int) -> Array:
    data = array.reshape(-1).view(np.uint8)
    if bits >= 8:
        return data
    lanes = np.pad(data, (0, -len(data) % (8 // bits))).reshape(-1, 8 // bits) & ((1 << bits) - 1)
    return np.bitwise_or.reduce(lanes << np.arange(0, 8, bits, dtype=np.uint8), axis=1)


def _unpacked(data: Array, bits: int) -> Array:
    if bits >= 8:
        return data
    return ((data[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)) & ((1 << bits) - 1)).reshape(-1)
