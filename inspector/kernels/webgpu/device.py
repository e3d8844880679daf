"""The one WebGPU device of this process: buffers, pipelines and batched dispatches."""

import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np

from inspector.errors import CannotRunError
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu import software

WORKGROUP_SIZE = 64
_DISPATCHES_PER_SUBMISSION = 32
_PROBED_LOOP = 70_000  # just past the 65,535 iterations at which older llvmpipe silently stops
_opening = threading.Lock()

Buffer = Any  # wgpu is imported only when a device is opened


class NoAdapterError(CannotRunError):
    pass


@dataclass(frozen=True)
class Adapter:
    name: str
    driver: str
    backend: str
    is_software: bool

    def __str__(self) -> str:
        return f"{self.name}, {self.backend}{' (software)' if self.is_software else ''}"


@cache
def shader_file(name: str) -> str:
    return (files("inspector.kernels.webgpu") / "shaders" / f"{name}.wgsl").read_text("utf-8")


class Device:
    def __init__(self, adapter: Any) -> None:
        info = adapter.info
        self.adapter = Adapter(info["device"], info["description"], info["backend_type"], info["adapter_type"] == "CPU")
        self.dispatches = 0
        wanted = ["max-storage-buffer-binding-size", "max-buffer-size"]
        self._device = adapter.request_device_sync(required_limits={name: adapter.limits[name] for name in wanted})
        self._largest_buffer = min(adapter.limits[name] for name in wanted)
        self._widest_grid = self._device.limits["max-compute-workgroups-per-dimension"]
        self._pipelines: dict[Hashable, tuple[Any, Any]] = {}
        self._waiting: list[tuple[Any, Any, tuple[int, int]]] = []
        self._lock = threading.RLock()

    def allocate(self, size: int) -> Buffer:
        return self._device.create_buffer(size=self._padded(size), usage="STORAGE|COPY_SRC")

    def upload(self, data: memoryview) -> Buffer:
        """The buffer is padded to whole words."""
        self._padded(data.nbytes)
        return self._device.create_buffer_with_data(data=data, usage="STORAGE|COPY_SRC")

    def download(self, buffer: Buffer) -> memoryview:
        with self._lock:
            self._submit()
            return self._device.queue.read_buffer(buffer)

    def dispatch(
        self, key: Hashable, source: Callable[[], str], params: bytes, buffers: Sequence[Buffer], invocations: int
    ) -> None:
        """Binding 0 is `params`, 1 is the output `buffers[0]`, and the rest are read only."""
        with self._lock:
            if key not in self._pipelines:
                self._pipelines[key] = self._compile(source(), len(buffers) - 1)
            pipeline, layout = self._pipelines[key]
            uniform = self._device.create_buffer_with_data(data=params + bytes(-len(params) % 16), usage="UNIFORM")
            entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate([uniform, *buffers])]
            groups = -(-invocations // WORKGROUP_SIZE)
            rows = -(-groups // self._widest_grid)
            bindings = self._device.create_bind_group(layout=layout, entries=entries)
            self._waiting.append((pipeline, bindings, (-(-groups // rows), rows)))
            self.dispatches += 1
            if len(self._waiting) >= _DISPATCHES_PER_SUBMISSION:
                self._submit()

    @cached_property
    def loop_limit(self) -> int | None:
        """How many iterations an invocation gets before the driver cuts it short, if it does."""
        result = self.allocate(4)
        self.dispatch("probe", lambda: shader_file("loop_probe"), np.uint32(_PROBED_LOOP).tobytes(), [result], 1)
        done = int(np.frombuffer(self.download(result), np.uint32)[0])
        return None if done == _PROBED_LOOP else done

    def _padded(self, size: int) -> int:
        if size == 0:  # binding an empty buffer aborts the process
            raise UnsupportedError("an empty tensor cannot be bound")
        if size > self._largest_buffer:
            raise UnsupportedError(f"a tensor of {size:,} bytes is over the adapter's {self._largest_buffer:,}")
        return size + -size % 4

    def _compile(self, source: str, inputs: int) -> tuple[Any, Any]:
        kinds = ["uniform", "storage", *["read-only-storage"] * inputs]
        entries = [{"binding": i, "visibility": "COMPUTE", "buffer": {"type": kind}} for i, kind in enumerate(kinds)]
        layout = self._device.create_bind_group_layout(entries=entries)
        pipeline = self._device.create_compute_pipeline(
            layout=self._device.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": self._device.create_shader_module(code=source), "entry_point": "main"},
        )
        return pipeline, layout

    def _submit(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        encoder = self._device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, bindings, grid in waiting:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, bindings)
            compute.dispatch_workgroups(*grid)
        compute.end()
        self._device.queue.submit([encoder.finish()])


def device() -> Device:
    with _opening:
        opened = _open()
    if isinstance(opened, str):
        raise NoAdapterError(opened)
    return opened


@cache
def _open() -> Device | str:
    if sys.platform == "linux":
        # Mesa prints an error for each of its drivers when this is unset, as it is on servers.
        os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    try:
        software.offer()
        import wgpu

        logging.getLogger("wgpu").setLevel(logging.ERROR)  # it warns of every back end that it tries and lacks
        return Device(wgpu.gpu.request_adapter_sync(power_preference="high-performance"))
    except (RuntimeError, OSError, ValueError):
        return "No WebGPU adapter was found. To get one, run `inspector doctor --install-software-gpu` and start again."


def adapter_name() -> str | None:
    try:
        return str(device().adapter)
    except NoAdapterError:
        return None
