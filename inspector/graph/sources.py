"""Turns a path, bytes or text into a `ModelProto`, or says what is wrong with it."""

import os
import re
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from inspector.errors import InspectorError

Source = str | os.PathLike[str] | bytes | onnx.ModelProto

_TEXT_SUFFIXES = frozenset({".onnxtxt", ".onnxtext", ".txt"})
_SIGNATURE = re.compile(r"\)\s*=>\s*\(")


def open_model(source: Source) -> tuple[onnx.ModelProto, Path | None]:
    """A proto of our own, which no caller can change, and the file that it came from."""
    if isinstance(source, onnx.ModelProto):
        proto = onnx.ModelProto()
        proto.CopyFrom(source)
        return _whole(proto, "The ModelProto"), None
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source), "The given data"), None
    if isinstance(source, str) and _SIGNATURE.search(source):
        return _from_text(source, "The given text"), None
    if not isinstance(source, str | os.PathLike):
        raise InspectorError(
            f"A model cannot be read from a {type(source).__name__}. Pass a path, bytes, a ModelProto or ONNX text."
        )
    path = Path(source).expanduser()
    data = read_file(path, "model")
    if path.suffix.lower() in _TEXT_SUFFIXES:
        utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        return _from_text(data.decode("utf-16" if utf16 else "utf-8", errors="replace"), str(path)), path.absolute()
    return _from_bytes(data, str(path)), path.absolute()


def read_file(path: Path, what: str) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError as error:
        raise InspectorError(f"The {what} file {path} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise InspectorError(f"{path} is a folder. Name the {what} file inside it.") from error
    except (OSError, ValueError) as error:
        raise InspectorError(f"Cannot read the {what} file {path} ({error}). Check its path and rights.") from error


def _from_bytes(data: bytes, label: str) -> onnx.ModelProto:
    if not data:
        raise InspectorError(f"{label} is empty, not an ONNX model. Download or export it again.")
    try:
        return _whole(onnx.ModelProto.FromString(data), label)
    except DecodeError as error:
        # Every exporter writes ir_version, field 1, first.
        if data[0] == 0x08:
            raise InspectorError(f"{label} is a truncated or damaged ONNX model. Download it again.") from error
        raise InspectorError(
            f"{label} is not an ONNX model: it starts with {data[:24]!r}. Pass an .onnx or .onnxtxt file."
        ) from error


def _from_text(text: str, label: str) -> onnx.ModelProto:
    try:
        return _whole(onnx.parser.parse_model(text.removeprefix("\ufeff")), label)
    except (onnx.parser.ParseError, ValueError, IndexError, RuntimeError) as error:
        detail = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise InspectorError(f"{label} is not valid ONNX text. Correct it here: {detail[:300]}") from error


def _whole(proto: onnx.ModelProto, label: str) -> onnx.ModelProto:
    if not proto.HasField("graph"):
        raise InspectorError(f"{label} holds no graph: it is truncated, or not an ONNX model. Export it again.")
    if not proto.opset_import:
        raise InspectorError(f"{label} names no opset: it is truncated, or lacks `opset_import`. Export it again.")
    return proto
