"""Turns a path, bytes or text into a `ModelProto`, or says what is wrong with it."""

import json
import os
import re
from itertools import accumulate
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from inspector.errors import InspectorError

Source = str | os.PathLike[str] | bytes | onnx.ModelProto

_TEXT_SUFFIXES = frozenset({".onnxtxt", ".onnxtext", ".txt"})
_SIGNATURE = re.compile(r"\)\s*=>\s*\(")
_LARGEST_PROTOBUF = 2**31
_DEEPEST_TEXT = 200  # brackets; onnx's parser recurses in C++
_EXPORT = "Export it to ONNX first"
_OTHER_FILES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the model. Run `git lfs pull`, or download the file itself",
    rb"(?i)(\xef\xbb\xbf)?\s*(<!doctype html|<html|<!--|<head)": "a saved web page. Download the raw file instead",
    rb"(?s).{4}ORTM": "in ONNX Runtime's .ort format. Pass the .onnx file that it was converted from",
    rb"(?s)PK\x03\x04.*(\.pkl|/data/|/version)": f"a PyTorch file. {_EXPORT}, with torch.onnx.export",
    rb"PK\x03\x04": "a zip archive: a PyTorch file, an .npz file or a packed model. Pass an .onnx file",
    rb"\x80[\x02-\x05]": f"a pickle, such as an old PyTorch file, and is not loaded. {_EXPORT}",
    rb"(?s).{4}\0{4}\{\s*\"": f"a safetensors file, which holds weights and no graph. {_EXPORT}",
    rb"GGUF": f"a GGUF file. {_EXPORT}",
}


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
    _refuse_other_files(read_file(path, "model", most=1024), str(path))
    data = read_file(path, "model")
    if path.suffix.lower() in _TEXT_SUFFIXES:
        return _from_text(decoded_text(data), str(path)), path.absolute()
    return _from_bytes(data, str(path)), path.absolute()


def is_binary_file(path: Path) -> bool:
    """Of a model that was read from it. Every exporter writes ir_version, field 1, first."""
    return read_file(path, "model", most=1) == b"\x08"


def decoded_text(data: bytes) -> str:
    """As editors on any system save it."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return data.decode("cp1252" if encoding == "utf-8" else encoding, errors="replace")


def read_file(path: Path, what: str, most: int | None = None) -> bytes:
    try:
        if path.is_dir():
            raise InspectorError(f"{path} is a folder. Name the {what} file inside it.")
        if path.exists() and not path.is_file():
            raise InspectorError(f"{path} is a device or a pipe. Save the {what} to a file first.")
        if what == "model" and most is None and path.stat().st_size >= _LARGEST_PROTOBUF:
            raise InspectorError(f"{path} is over 2 GB, which ONNX's format cannot be. Export it with external data.")
        with path.open("rb") as file:
            return file.read(most)
    except FileNotFoundError as error:
        raise InspectorError(f"The {what} file {path} does not exist. Check the path.") from error
    except (OSError, ValueError) as error:
        raise InspectorError(f"Cannot read the {what} file {path} ({error}). Check its path and rights.") from error


def _refuse_other_files(start: bytes, label: str) -> None:
    if kind := next((kind for pattern, kind in _OTHER_FILES.items() if re.match(pattern, start)), None):
        raise InspectorError(f"{label} is {kind}.")


def _from_bytes(data: bytes, label: str) -> onnx.ModelProto:
    _refuse_other_files(data[:1024], label)
    if not data:
        raise InspectorError(f"{label} is empty, not an ONNX model. Download or export it again.")
    try:
        return _whole(onnx.ModelProto.FromString(data), label)
    except DecodeError as error:
        # Every exporter writes ir_version, field 1, first.
        if data[0] == 0x08:
            raise InspectorError(f"{label} is a truncated or damaged ONNX model. Download it again.") from error
        if _SIGNATURE.search(decoded_text(data[: 1 << 16])):
            return _from_text(decoded_text(data), label)
        raise InspectorError(
            f"{label} is not an ONNX model: it starts with {data[:24]!r}. Pass an .onnx or .onnxtxt file."
        ) from error


def _from_text(text: str, label: str) -> onnx.ModelProto:
    if (
        max(accumulate(1 if bracket in "{(" else -1 for bracket in re.findall("[{}()]", text)), default=0)
        > _DEEPEST_TEXT
    ):
        raise InspectorError(f"{label} nests more than {_DEEPEST_TEXT} brackets. Check that each one is closed.")
    try:
        return _whole(onnx.parser.parse_model(re.sub("\r\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")), label)
    except (onnx.parser.ParseError, ValueError, IndexError, RuntimeError, TypeError, DecodeError) as error:
        detail = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise InspectorError(f"{label} is not valid ONNX text. Correct it here: {detail[:300]}") from error


def _whole(proto: onnx.ModelProto, label: str) -> onnx.ModelProto:
    if not proto.HasField("graph"):
        raise InspectorError(f"{label} holds no graph: it is truncated, or not an ONNX model. Export it again.")
    if not proto.opset_import:
        raise InspectorError(f"{label} names no opset: it is truncated, or lacks `opset_import`. Export it again.")
    return proto
