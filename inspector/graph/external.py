"""Weights that lie in files beside the model. Each is read on first use, from the file as it was at loading.

No such file is mapped: an exporter that writes it again would change the weights unseen, or kill us with SIGBUS.
"""

import math
import mmap
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import onnx

from inspector.errors import CannotRunError
from inspector.graph.types import Array
from inspector.wording import in_bytes

PIECE = 1 << 22  # bytes
_MOST_IN_MEMORY = 1 << 25  # a larger tensor is mapped from a copy, so only its pages in use take memory
_CLOCK_TICK = 0.02  # seconds, within which two writes can get the same time


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int  # which, unlike `modified`, no copying tool can set back

    @staticmethod
    def of(status: os.stat_result) -> "_Stamp":
        return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class ModelFiles:
    """A model's file and those of its weights, and how each was when the model was loaded."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamps: dict[str, _Stamp] = {}
        self._found: dict[str, Path] = {}
        self._note(path.name)

    def note(self, tensor: onnx.TensorProto) -> None:
        if (location := _location(tensor)) not in self._stamps and (stamp := self._note(location)):
            time.sleep(min(_CLOCK_TICK, max(0, stamp.changed / 1e9 + _CLOCK_TICK - time.time())))

    def must_be_unchanged(self) -> None:
        """For when another program reads them."""
        for location, stamp in list(self._stamps.items()):
            if self._stamp_now(location) != stamp:
                raise _changed(self.path.parent / location)

    def extent(self, tensor: onnx.TensorProto, bits: int) -> "Extent":
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location, size = _location(tensor), -(-math.prod(tensor.dims) * bits // 8)
        where = _where(tensor.name, location)
        try:
            if (path := self._found.get(location)) is None:
                path = file_of(tensor.name, location, self.path)
                self._stamps.setdefault(location, _Stamp.of(path.stat()))
                self._found[location] = path
            stamp, offset = self._stamps[location], int(entries.get("offset", 0))
            if not 0 <= offset <= stamp.size - size or int(entries.get("length") or size) != size:
                raise CannotRunError(f"{where}, which is too short or does not fit it. Download both files again.")
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise CannotRunError(f"{where}, which cannot be read ({error}). Check that file and its rights.") from error
        return Extent(path, stamp, offset, max(0, size))

    def _note(self, location: str) -> _Stamp | None:
        """A file that is missing may still be put there."""
        if stamp := self._stamp_now(location):
            self._stamps[location] = stamp
        return stamp

    def _stamp_now(self, location: str) -> _Stamp | None:
        with suppress(OSError, ValueError, TypeError):
            return _Stamp.of((self.path.parent / location).stat())
        return None


@dataclass(frozen=True)
class Extent:
    """The bytes of one tensor."""

    path: Path
    stamp: _Stamp
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> bytes:
        if (kept := _kept.get(self)) is not None:
            return kept[part].tobytes()
        start, end, _ = part.indices(self.size)
        try:
            with self.path.open("rb") as file:
                file.seek(self.offset + start)
                data, stamp = file.read(end - start), _Stamp.of(os.fstat(file.fileno()))
        except OSError as error:
            raise CannotRunError(f"{self.path} cannot be read ({error}). Check that file and its rights.") from error
        if stamp != self.stamp:
            raise _changed(self.path)
        return data

    def whole(self) -> Array:
        """It is read once, for as long as anyone holds it."""
        if (kept := _kept.get(self)) is None:
            kept = _kept[self] = np.frombuffer(self[:] if self.size <= _MOST_IN_MEMORY else self._copy(), np.uint8)
        return kept

    def _copy(self) -> mmap.mmap:
        try:
            with tempfile.TemporaryFile() as file:
                file.writelines(pieces(self))
                file.flush()
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise CannotRunError(
                f"A weight of {in_bytes(self.size)} cannot be copied to the temporary folder: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from error


Bytes = bytes | Extent

_kept: WeakValueDictionary[Extent, Array] = WeakValueDictionary()


def pieces(data: Bytes) -> Iterator[bytes]:
    return (data[start : start + PIECE] for start in range(0, len(data), PIECE))


def extent_of(tensor: onnx.TensorProto, files: ModelFiles | None, bits: int) -> Extent:
    if files is None:
        where = _where(tensor.name, _location(tensor))
        raise CannotRunError(f"{where}. Keep that file beside the model, and load the model by its path.")
    return files.extent(tensor, bits)


def file_of(tensor: str, location: str, model_path: Path) -> Path:
    """A model may name only files in its own folder."""
    where = _where(tensor, location)
    path = (model_path.parent / location).resolve()
    # In a model hub's cache, the model and its data are both links into one other folder.
    linked = Path(location).name == location and path.parent == model_path.resolve().parent
    if not (path.is_relative_to(model_path.parent.resolve()) or linked):
        raise CannotRunError(f"{where}, outside the model's folder. Move it there, and correct the location.")
    if not path.is_file():
        raise CannotRunError(f"{where}, which is missing. Put that file beside the model.")
    return path


def _changed(path: Path) -> CannotRunError:
    return CannotRunError(f"{path} has changed since the model was loaded. Load the model again.")


def _location(tensor: onnx.TensorProto) -> str:
    return {entry.key: entry.value for entry in tensor.external_data}.get("location", "")


def _where(tensor: str, location: str) -> str:
    return f"Tensor {tensor!r} is stored in {location!r}"
