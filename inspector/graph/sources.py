"""Turns a path, bytes or text into a `ModelProto`, or says what is wrong with it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from inspector.errors import InspectorError
from inspector.files import user_path
from inspector.graph.external import ModelFiles
from inspector.graph.formats import BINARY, ONNX_TEXT, SIGNATURE, format_named_by, format_shown_by, parsed

Source = str | os.PathLike[str] | bytes | onnx.ModelProto

_BINARY_START = b"\x08"  # every exporter writes ir_version, field 1, first
_LARGEST_PROTOBUF = 2**31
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


def open_model(source: Source) -> tuple[onnx.ModelProto, ModelFiles | None]:
    """A proto of our own, which no caller can change, and the file that it came from."""
    if isinstance(source, onnx.ModelProto):
        proto = onnx.ModelProto()
        proto.CopyFrom(source)
        return _whole(proto, "The ModelProto"), None
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source), "The given data"), None
    if isinstance(source, str) and SIGNATURE.search(source):
        return _whole(parsed(source, ONNX_TEXT, "The given text"), "The given text"), None
    if not isinstance(source, str | os.PathLike):
        raise InspectorError(
            f"A model cannot be read from a {type(source).__name__}. Pass a path, bytes, a ModelProto or ONNX text."
        )
    path = user_path(source)
    _refuse_other_files(read_file(path, "model", most=1024), str(path))
    files, named = ModelFiles(path.absolute()), ONNX_TEXT if path.suffix.lower() == ".txt" else format_named_by(path)
    return _from_bytes(read_file(path, "model"), str(path), named), files


def is_binary_file(path: Path) -> bool:
    """Of a model that was read from it."""
    return read_file(path, "model", most=1) == _BINARY_START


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


def _from_bytes(data: bytes, label: str, named: str = BINARY) -> onnx.ModelProto:
    """What the data shows counts for more than the format that its name gives."""
    _refuse_other_files(data[:1024], label)
    if not data:
        raise InspectorError(f"{label} is empty, not an ONNX model. Download or export it again.")
    if not data.startswith(_BINARY_START):
        with suppress(DecodeError):
            if (proto := onnx.ModelProto.FromString(data)).HasField("graph"):
                return _whole(proto, label)
        if (form := format_shown_by(decoded_text(data[: 1 << 16]).lstrip("\ufeff")) or named) != BINARY:
            return _whole(parsed(decoded_text(data), form, label), label)
    try:
        return _whole(onnx.ModelProto.FromString(data), label)
    except DecodeError as error:
        if data.startswith(_BINARY_START):
            raise InspectorError(f"{label} is a truncated or damaged ONNX model. Download it again.") from error
        raise InspectorError(
            f"{label} is not an ONNX model: it starts with {data[:24]!r}. Pass an .onnx or .onnxtxt file."
        ) from error


def _whole(proto: onnx.ModelProto, label: str) -> onnx.ModelProto:
    if not proto.HasField("graph"):
        raise InspectorError(f"{label} holds no graph: it is truncated, or not an ONNX model. Export it again.")
    if not proto.opset_import:
        raise InspectorError(f"{label} names no opset: it is truncated, or lacks `opset_import`. Export it again.")
    return proto
