"""The restored nodes as a converter's list of exceptions, and what the converter then makes of the original."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx

from inspector import limits
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.nodes import Node
from inspector.graph.saving import save
from inspector.graph.types import FLOAT16
from inspector.graph.writing import to_proto
from inspector.inputs.given import as_taken_by
from inspector.operators.inference import read
from inspector.operators.operator import operator_of
from inspector.precision.bench import Bench, Score
from inspector.precision.forms import fixed_value, is_carrier
from inspector.precision.narrowness import Narrowness, is_float, kinds_in
from inspector.precision.sites import Pairing, Site
from inspector.wording import printable

Converter = Callable[[onnx.ModelProto, list[str]], onnx.ModelProto]

_TO_FLOAT16 = """import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

model = convert_float_to_float16(onnx.load("original.onnx"), {})
onnx.save(model, "converted.onnx")"""
_STATIC = """from pathlib import Path
import numpy
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

class Samples(CalibrationDataReader):
    samples = (dict(numpy.load(path)) for path in sorted(Path("samples").glob("*.npz")))
    def get_next(self):
        return next(self.samples, None)

quantize_static("original.onnx", "converted.onnx", Samples(), {})"""
_DYNAMIC = """from onnxruntime.quantization import QuantType, quantize_dynamic

quantize_dynamic("original.onnx", "converted.onnx", {})"""
_PACKING = """from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

quantiser = MatMulNBitsQuantizer("original.onnx", {})
quantiser.process()
quantiser.model.save_model_to_file("converted.onnx", True)"""


@dataclass(frozen=True, eq=False)
class ConverterTrial:
    keyword: str  # under which converters take the list
    names: Sequence[str]
    code: str | None = None  # that was run; `None` for the user's own function
    score: Score | None = None  # of what it made
    obstacle: str = ""  # why there is no score

    def works(self, min_cosine: float) -> bool | None:
        return self.score.meets(min_cosine) if self.score else None


def try_converter(
    pairing: Pairing, restored: Collection[Site], bench: Bench, converter: Converter | None
) -> ConverterTrial:
    keyword = "nodes_to_exclude" if pairing.narrowness.is_quantised else "node_block_list"
    nodes = list(_exceptions(pairing, restored))
    names = list(dict.fromkeys(node.written_name for node in nodes if node.written_name))
    if not all(node.written_name for node in nodes):
        return ConverterTrial(keyword, names, obstacle="Some of the nodes have no name, so no list can hold them.")
    everything, code = [*names, *(name for name in _left_alone(pairing) if name not in names)], None
    try:
        with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
            if converter:
                made = read(_called(converter, to_proto(bench.original), everything))
            else:
                made = _run(code := _code(pairing, f"{keyword}={everything!r}"), bench, Path(folder))
            return ConverterTrial(keyword, names, code, bench.score(made))
    except InspectorError as error:
        return ConverterTrial(keyword, names, code, obstacle=str(error))


def _exceptions(pairing: Pairing, restored: Collection[Site]) -> Iterator[Node]:
    """A static quantiser puts a pair back on a result if any reader of it is quantised, so the readers are listed."""
    sites = set(restored)
    if _is_static(pairing):
        readers = (reader for site in restored for name in site.results for reader in pairing.readers.get(name, ()))
        sites.update(reader for reader in readers if reader.is_changed)
    return (node for site in pairing.sites if site in sites for node in site.olds if node.constant is None)


def _left_alone(pairing: Pairing) -> Iterator[str]:
    """What the user has kept from the converter already."""
    graph, ops = pairing.converted, _converted_ops(pairing)
    for site in pairing.sites:
        is_wide = not kinds_in(graph, site.new_lead) and not site.narrowness.is_quantised
        is_of_floats = any(is_float(form.wide) for form in site.exits)
        if is_wide and is_of_floats and (site.lead.op in ops or not pairing.narrowness.is_quantised):
            yield from filter(None, [site.lead.written_name])


def _converted_ops(pairing: Pairing) -> list[str]:
    quantised = (site for site in pairing.changed if site.narrowness.is_quantised)
    return sorted({node.op for site in quantised for node in site.olds if node.constant is None})


def _is_static(pairing: Pairing) -> bool:
    graph = pairing.converted
    return any(operator_of(node).quantises and is_carrier(graph, node) for node in graph.nodes.values())


def _code(pairing: Pairing, exceptions: str) -> str:
    """ONNX Runtime's converter of that kind, with the settings that show in the converted model."""
    graph, ops = pairing.converted, _converted_ops(pairing)
    nodes = [node for site in pairing.changed for node in site.news]
    if pairing.narrowness == Narrowness.HALF:
        keeps_types = FLOAT16 not in map(graph.dtype, (*graph.outputs, *(set(graph.inputs) - {*graph.initializers})))
        return _TO_FLOAT16.format(f"keep_io_types={keeps_types}, {exceptions}")
    if packed := next((node for node in nodes if node.op == "MatMulNBits"), None):
        given = {key: packed.attrs[key] for key in ("bits", "block_size", "accuracy_level") if key in packed.attrs}
        given |= {"is_symmetric": not any(packed.inputs[3:4]), "op_types_to_quantize": ("MatMul",)}
        return _PACKING.format(", ".join([*(f"{key}={value!r}" for key, value in given.items()), exceptions]))
    if not pairing.narrowness.is_quantised:
        raise InspectorError(f"ONNX Runtime has no converter to {pairing.narrowness.label}.")
    products = [node for site in pairing.changed if site.multiplies for node in site.news]
    held = [value for node in products for name in node.inputs if (value := fixed_value(graph, name))]
    codes = max((each for each in held if not each.element.is_floating), key=lambda each: each.size, default=None)
    per_channel = any(each.element.is_floating and len(each.shape) == 1 and each.size > 1 for each in held)
    settings = [f"per_channel={per_channel}", *([f"weight_type={_quant_type(codes.element)}"] if codes else [])]
    settings += [f"op_types_to_quantize={ops!r}", exceptions]
    if not _is_static(pairing):
        return _DYNAMIC.format(", ".join(settings))
    pair = next(node for node in graph.walk() if operator_of(node).quantises and is_carrier(graph, node))
    form = "QOperator" if any(operator_of(node).requantises for node in nodes) else "QDQ"
    first = [f"quant_format=QuantFormat.{form}", f"activation_type={_quant_type(graph.dtype(pair.outputs[0]))}"]
    return _STATIC.format(", ".join([*first, *settings]))


def _quant_type(element: object) -> str:
    return "QuantType.Q" + str(element).replace("uint", "UInt").replace("int", "Int").replace(
        "float8e4m3fn", "FLOAT8E4M3FN"
    )


def _called(converter: Converter, model: onnx.ModelProto, names: list[str]) -> onnx.ModelProto:
    try:
        made = converter(model, names)
    except Exception as error:
        raise InspectorError(f"Your converter raised {error!r:.400}.") from error
    if not isinstance(made, onnx.ModelProto):
        raise InspectorError(f"Your converter returned {made!r:.40}, and no ModelProto.")
    return made


def _run(code: str, bench: Bench, folder: Path) -> Graph:
    """In a process of its own, as ONNX Runtime may crash."""
    if not find_spec("onnxruntime"):
        raise InspectorError("ONNX Runtime, whose converter would be tried, is not installed.")
    save(bench.original, folder / "original.onnx", overwrite=False)
    (folder / "convert.py").write_text(code, "utf-8")
    (folder / "samples").mkdir()
    for sample in bench.samples if "Samples()" in code else ():
        np.savez(folder / "samples" / f"{sample}.npz", **as_taken_by(bench.original, bench.inputs(sample)))
    try:
        command = [sys.executable, "convert.py"]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=limits.SECONDS.value, check=False)
    except subprocess.TimeoutExpired as error:
        raise InspectorError(f"The converter did not end in time. {limits.SECONDS.cure}") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InspectorError(f"The converter failed: {printable(said, 300) or f'status {done.returncode}'}.")
    return read(folder / "converted.onnx")
