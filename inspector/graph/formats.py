"""The formats that `onnx.save` writes, through onnx's own serialisers."""

import re
import warnings
from itertools import accumulate
from pathlib import Path

import onnx
from onnx.serialization import registry

from inspector.errors import InspectorError
from inspector.graph.meaning import mean_the_same

BINARY, ONNX_TEXT = "protobuf", "onnxtxt"
SIGNATURE = re.compile(r"\)\s*=>\s*\(")

_NAMES = {ONNX_TEXT: "ONNX text", "textproto": "protobuf text of a model", "json": "JSON of a model"}
_STARTS = {
    "json": re.compile(r"""\s*\{\s*"(ir_?[vV]ersion|graph|opset_?[iI]mport|producer_?[nN]ame|doc_?[sS]tring)"""),
    "textproto": re.compile(r"(\s*#.*\n)*\s*(ir_version\s*:|producer_name\s*:|(graph|opset_import)\s*:?\s*\{)"),
}
_DEEPEST_TEXT = 200  # brackets; onnx's parser recurses in C++


def format_named_by(path: Path) -> str:
    return registry.get_format_from_file_extension(path.suffix.lower()) or BINARY


def format_shown_by(start: str) -> str | None:
    """`onnx.save` writes any format under any name, if it is told to."""
    shown = next((name for name, pattern in _STARTS.items() if pattern.match(start)), None)
    return shown or (ONNX_TEXT if SIGNATURE.search(start) else None)


def parsed(text: str, form: str, label: str) -> onnx.ModelProto:
    brackets = re.findall("[{}()]", text) if form == ONNX_TEXT else []
    if max(accumulate(1 if bracket in "{(" else -1 for bracket in brackets), default=0) > _DEEPEST_TEXT:
        raise InspectorError(f"{label} nests more than {_DEEPEST_TEXT} brackets. Check that each one is closed.")
    text = re.sub("\r\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")
    try:
        with warnings.catch_warnings(action="ignore"):  # that ONNX text is experimental
            return registry.get(form).deserialize_proto(text, onnx.ModelProto())
    except Exception as error:  # each parser has errors of its own
        said = error.args[0] if error.args else ""
        detail = said.decode(errors="replace") if isinstance(said, bytes) else str(error)
        raise InspectorError(
            f"{label} is not valid {_NAMES.get(form, form)}. Correct it here: {detail[:300]}"
        ) from error


def in_format(model: onnx.ModelProto, path: Path) -> bytes:
    """As the suffix asks. onnx's printer silently leaves out what it cannot write, so its text is read back."""
    form = format_named_by(path)
    try:
        data: bytes = registry.get(form).serialize_proto(model)
    except ValueError as error:
        raise InspectorError(f"{path} cannot be written: {str(error)[:200]}") from error
    if form == ONNX_TEXT and not _reads_back(data, model):
        raise InspectorError(
            f"{path} would not hold all of this model: ONNX text lacks such things as sparse and 4-bit tensors. "
            "Save it as .onnx, .textproto or .json."
        )
    return data


def _reads_back(data: bytes, model: onnx.ModelProto) -> bool:
    try:
        return mean_the_same(parsed(data.decode(), ONNX_TEXT, ""), model)
    except (InspectorError, UnicodeDecodeError):
        return False
