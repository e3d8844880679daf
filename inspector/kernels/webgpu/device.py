"""A WebGPU device: reused buffers, cached pipelines and batched dispatches."""

import ctypes
import re
import struct
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from inspector.advice import inspector_command
from inspector.errors import CannotRunError
from inspector.kernels.registry import UnsupportedError
from inspector.kernels.webgpu.work import STEPS_PER_SUBMISSION

WORKGROUP_SIZE = 64
_DISPATCHES_PER_SUBMISSION = 32
_SPARE_BYTES = 64 << 20
_BYTES_IN_FLIGHT = 128 << 20  # then we wait for the queue, which bounds memory and the delay of an interrupt
_STAGED_BYTES = 4 << 20  # of an upload at a time: the driver holds a second copy until it is written
_LARGEST_PAGE = 1 << 30
_PROBED_LOOP = 70_000  # just past the 65,535 iterations at which older llvmpipe silently stops

Buffer = Any  # wgpu is imported only when a device is opened


_recording: ContextVar[list[str] | None] = ContextVar("recording", default=None)


class DeviceError(CannotRunError):
    """wgpu refused a shader or a call. `detail` is its own message, with its line breaks."""

    def __init__(self, detail: str) -> None:
        said = " ".join(detail.split())[:400]
        super().__init__(f"WebGPU reported an error: {said}. Run `{inspector_command('doctor')}`.")
        self.detail = detail


class DeviceLostError(CannotRunError):
    def __init__(self) -> None:
        super().__init__("The WebGPU device was lost, as happens when a driver resets. Run it again: a new one opens.")


@dataclass(frozen=True)
class Adapter:
    name: str
    driver: str
    backend: str
    is_software: bool

    def __str__(self) -> str:
        return f"{self.name}, {self.backend}{' (software)' if self.is_software else ''}"


class _Dispatch(NamedTuple):
    pipeline: Any
    bindings: Any
    grid: tuple[int, int]
    steps: int


@cache
def shader_file(name: str) -> str:
    return (files("inspector.kernels.webgpu") / "shaders" / f"{name}.wgsl").read_text("utf-8")


@contextmanager
def recorded_shaders() -> Iterator[list[str]]:
    """Collects the text of each shader that this thread dispatches."""
    sources: list[str] = []
    token = _recording.set(sources)
    try:
        yield sources
    finally:
        _recording.reset(token)


class Device:
    def __init__(self, adapter: Any) -> None:
        info = adapter.info
        self.adapter = Adapter(info["device"], info["description"], info["backend_type"], info["adapter_type"] == "CPU")
        wanted = ["max-storage-buffer-binding-size", "max-buffer-size", "max-storage-buffers-per-shader-stage"]
        self._device = adapter.request_device_sync(required_limits={name: adapter.limits[name] for name in wanted})
        *sizes, self.most_bindings = (self._device.limits[name] for name in wanted)
        self.page_bytes = 1 << min(*sizes, _LARGEST_PAGE).bit_length() - 1  # a larger tensor takes several buffers
        self.widest_grid = self._device.limits["max-compute-workgroups-per-dimension"]
        self.steps_per_submission = STEPS_PER_SUBMISSION
        self.dispatches, self.is_lost = 0, False
        self._pipelines: dict[Hashable, tuple[Any, Any]] = {}
        self._waiting: list[_Dispatch] = []
        self._released: deque[Buffer] = deque()
        self._spare: dict[int, list[Buffer]] = {}
        self._spare_bytes = self._bytes_in_flight = 0
        self._uniform = lru_cache(4096)(self._new_uniform)
        self._lock = threading.RLock()

    def allocate(self, size: int, zeroed: bool = False) -> Buffer:
        """Never empty, as binding an empty buffer aborts the process. Sizes are rounded up, so that they recur."""
        step = max(256, 1 << max(0, size.bit_length() - 4))
        size = min(max(1, -(-size // step)) * step, self.page_bytes)
        with self._calling():
            self._collect()
            if not zeroed and self._spare.get(size):
                self._spare_bytes -= size
                return self._spare[size].pop()
            return self._device.create_buffer(size=size, usage="STORAGE|COPY_SRC")

    def release(self, buffers: Sequence[Buffer]) -> None:
        """The queue keeps its order, so a buffer may be reused while its last reader still waits there.

        Finalisers call this, on any thread and at any point, so it takes no lock.
        """
        self._released.extend(buffers)

    def upload(self, data: memoryview) -> Buffer:
        """The buffer is padded to whole words."""
        with self._calling():
            if data.nbytes <= _STAGED_BYTES:
                self._bytes_in_flight += data.nbytes
                return self._device.create_buffer_with_data(data=data, usage="STORAGE|COPY_SRC")
            buffer = self._device.create_buffer(size=data.nbytes + -data.nbytes % 4, usage="STORAGE|COPY_SRC|COPY_DST")
            for start in range(0, data.nbytes, _STAGED_BYTES):
                piece = data[start : start + _STAGED_BYTES]
                self._device.queue.write_buffer(buffer, start, bytes(piece) + bytes(-len(piece) % 4))
                self.download(buffer, 4)  # waits, which frees the staged copy
            return buffer

    def download(self, buffer: Buffer, size: int) -> memoryview:
        with self._calling():
            self._submit()
            self._bytes_in_flight = 0
            return self._device.queue.read_buffer(buffer, 0, size + -size % 4)[:size]

    def dispatch(
        self,
        key: Hashable,
        source: Callable[[], str],
        params: bytes,
        buffers: Sequence[Buffer],
        invocations: int,
        steps: int,
    ) -> None:
        """Each invocation takes at most `steps`, and what is too much for one submission runs in pieces.

        Binding 0 is the number of a piece's first workgroup, and then `params`. The buffers follow, and only the
        first is written.
        """
        groups, group_steps = -(-invocations // WORKGROUP_SIZE), steps * WORKGROUP_SIZE
        at_once = max(1, min(self.steps_per_submission // group_steps, self.widest_grid))
        with self._calling():
            pipeline, layout = self._pipeline(key, source, len(buffers), output=0)
            for first in range(0, groups, at_once):
                width = min(at_once, groups - first)
                bindings = self._bind(layout, struct.pack("<I", first) + params, buffers)
                self._enqueue(_Dispatch(pipeline, bindings, (width, 1), width * group_steps))
            self._count_in_flight(buffers[0])

    def dispatch_alone(self, source: str, params: bytes, buffers: Sequence[Buffer], invocations: int) -> None:
        """For a shader that writes its last buffer and may be refused, which would lose a whole batch.

        We do not know its work, and it takes no first workgroup, so it runs whole, in a submission of its own.
        """
        groups = -(-invocations // WORKGROUP_SIZE)
        rows = -(-groups // self.widest_grid)
        with self._calling():
            self._submit()
            pipeline, layout = self._pipeline(source, lambda: source, len(buffers), output=len(buffers) - 1)
            bindings = self._bind(layout, params, buffers)
            try:
                self._enqueue(_Dispatch(pipeline, bindings, (-(-groups // rows), rows), self.steps_per_submission))
                self._submit()
            finally:
                self._waiting = []
            self._count_in_flight(buffers[-1])

    @cached_property
    def loop_limit(self) -> int | None:
        """How many iterations an invocation gets before the driver cuts it short, if it does."""
        result = self.allocate(4, zeroed=True)
        self.dispatch_alone(shader_file("loop_probe"), np.uint32(_PROBED_LOOP).tobytes(), [result], 1)
        done = int(np.frombuffer(self.download(result, 4), np.uint32)[0])
        return None if done == _PROBED_LOOP else done

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """wgpu raises a loss only from calls that create or write. A submission or a wait that meets it aborts."""
        with self._lock:
            if self.is_lost:
                raise DeviceLostError
            try:
                yield
            except Exception as error:
                from wgpu import GPUError

                if isinstance(error, GPUError | RuntimeError) and re.search(r"device (is|was) lost", str(error), re.I):
                    self._abandon()
                    raise DeviceLostError from error
                if isinstance(error, GPUError):
                    raise DeviceError(str(error)) from error
                raise

    def _abandon(self) -> None:
        """wgpu polls a device as it frees it, and a poll that fails aborts. So a lost one is kept, even at exit."""
        self.is_lost = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._device))

    def _collect(self) -> None:
        while self._released:
            buffer = self._released.popleft()
            self._spare[buffer.size] = [*self._spare.pop(buffer.size, ()), buffer]
            self._spare_bytes += buffer.size
            while self._spare_bytes > _SPARE_BYTES:
                stalest = next(iter(self._spare))
                self._spare_bytes -= stalest * len(self._spare.pop(stalest))

    def _new_uniform(self, params: bytes) -> Buffer:
        return self._device.create_buffer_with_data(data=params + bytes(16 - len(params) % 16), usage="UNIFORM")

    def _bind(self, layout: Any, params: bytes, buffers: Sequence[Buffer]) -> Any:
        bound = [self._uniform(params), *buffers]
        entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(bound)]
        return self._device.create_bind_group(layout=layout, entries=entries)

    def _pipeline(self, key: Hashable, source: Callable[[], str], buffers: int, output: int) -> tuple[Any, Any]:
        if buffers > self.most_bindings:
            raise UnsupportedError(f"it needs {buffers} bindings, and the adapter has {self.most_bindings}")
        if (sources := _recording.get()) is not None:
            sources.append(source())
        if (compiled := self._pipelines.get((key, buffers))) is None:
            compiled = self._pipelines[key, buffers] = self._compile(source(), buffers, output)
        return compiled

    def _compile(self, source: str, buffers: int, output: int) -> tuple[Any, Any]:
        kinds = ["uniform", *("storage" if i == output else "read-only-storage" for i in range(buffers))]
        entries = [{"binding": i, "visibility": "COMPUTE", "buffer": {"type": kind}} for i, kind in enumerate(kinds)]
        layout = self._device.create_bind_group_layout(entries=entries)
        pipeline = self._device.create_compute_pipeline(
            layout=self._device.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": self._device.create_shader_module(code=source), "entry_point": "main"},
        )
        return pipeline, layout

    def _enqueue(self, dispatch: _Dispatch) -> None:
        if sum(each.steps for each in self._waiting) + dispatch.steps > self.steps_per_submission:
            self._submit()
        self._waiting.append(dispatch)
        self.dispatches += 1
        if len(self._waiting) >= _DISPATCHES_PER_SUBMISSION:
            self._submit()

    def _count_in_flight(self, written: Buffer) -> None:
        self._bytes_in_flight += written.size
        if self._bytes_in_flight > _BYTES_IN_FLIGHT:
            self.download(written, 4)

    def _submit(self) -> None:
        if not self._waiting:
            return
        encoder = self._device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, bindings, grid, _ in self._waiting:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, bindings)
            compute.dispatch_workgroups(*grid)
        compute.end()
        # Kept until now, so that an interrupt while encoding loses no other thread's dispatches.
        self._waiting = []
        self._device.queue.submit([encoder.finish()])
