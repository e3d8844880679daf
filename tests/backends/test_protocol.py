"""The messages to and from the ONNX Runtime worker."""

import io
import json
import re
import struct
import subprocess
import sys
import venv
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

import inspector
from inspector import wire
from inspector.backends.runtime import Use
from inspector.errors import CannotRunError
from tests.support.nodes import one_node

CPU, WEBGPU = "CPUExecutionProvider", "WebGpuExecutionProvider"
BLOCK = np.arange(24, dtype="float32").reshape(2, 3, 4)
NUMBERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "f2", "f4", "f8"]
TENSORS = {
    **{name: BLOCK.astype(name) for name in NUMBERS},
    "scalar": np.array(-0.0, "float32"),
    "empty": np.zeros((2, 0, 3), "int64"),
    "transposed": BLOCK.T,
    "strided": BLOCK[::-1, 1, ::2],
    "broadcast": np.broadcast_to(np.float32(3), (2, 3)),
    "NaN with a payload": np.array([0x7FC01234, 0xFF800000], "uint32").view("float32"),
    "more than a pipe holds": np.arange(300_000),
    "strings": np.array([["", "größe 层"], ['"\\\n', "ends in \0"]], object).T,
    "one string": np.array("alone", object),
    "no strings": np.zeros((0, 2), object),
}
OTHER_VALUES = {
    "complex": BLOCK.astype("complex64"),
    "big-endian": BLOCK.astype(">f4"),
    "fixed-width strings": np.array(["a", "bé"]),
    "byte strings": np.array([b"\xff", b""], object),
    "bytes": [b"", bytes(range(256))],
    "plain": [None, True, 2**64 - 1, -0.0, float("nan"), float("-inf"), "\udcff"],
    "nested": {"kind": "bytes", 1: [BLOCK, b"between", {"size": BLOCK.T}], "1": []},
}


def encoded(value):
    return b"".join(wire.encode(value))


def framed(header, buffers=b"", version=2):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return b"inspector\n" + struct.pack("<HQ", version, len(text)) + text + buffers


def exactly(value):
    """Equal only for the same types and the same bits."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tolist() if value.dtype == object else value.tobytes()
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    return [exactly(item) for item in value] if isinstance(value, list) else repr(value)


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]> g {text}')


@pytest.mark.parametrize("name", TENSORS | OTHER_VALUES)
def test_a_value_arrives_as_it_was_sent(name):
    value = (TENSORS | OTHER_VALUES)[name]
    stream = io.BytesIO(encoded(value) + encoded("next"))
    assert exactly(wire.read(stream)) == exactly(value)
    assert wire.read(stream) == "next"


def test_version_2_has_these_bytes():
    tensor, data = {"kind": "tensor", "shape": [2], "dtype": "<i2"}, {"kind": "bytes", "size": 2}
    header = {"kind": "map", "items": [["x", [tensor, data, {"kind": "strings", "shape": [], "items": ["s"]}, 0.5]]]}
    value = {"x": (np.array([1, 2], "<i2"), b"ab", np.array("s", object), np.float32(0.5))}
    assert encoded(value) == framed(header, b"\1\0\2\0ab")


def test_every_cut_of_a_message_is_an_end_of_file():
    whole = encoded([b"bytes", np.arange(3)])
    for size in range(len(whole)):
        with pytest.raises(EOFError):
            wire.read(io.BytesIO(whole[:size]))


@pytest.mark.parametrize(
    "message",
    [
        b"\x80\x05 a pickle",
        framed(b"{not JSON"),
        framed(b'"\xff"'),
        framed({"size": 1}),
        framed({"kind": "code"}),
        framed({"kind": "bytes", "size": -1}, b"rest"),
        framed({"kind": "bytes", "size": 2**70}),
        framed({"kind": "tensor", "shape": [1], "dtype": "|O"}, bytes(8)),
        framed({"kind": "tensor", "shape": [-1], "dtype": "<f4"}),
        framed({"kind": "tensor", "shape": [1], "dtype": "float99"}),
        framed({"kind": "strings", "shape": [2], "items": ["one"]}),
        framed({"kind": "map", "items": [[[], 1]]}),
    ],
    ids=lambda message: repr(message[20:] or message),
)
def test_a_garbled_message_is_called_so(message):
    with pytest.raises(wire.ProtocolError, match=r"^is garbled"):
        wire.read(io.BytesIO(message))


def test_another_version_is_refused_before_its_header_is_read():
    with pytest.raises(wire.ProtocolError, match="in version 1 of the protocol, and not in version 2"):
        wire.read(io.BytesIO(framed(b"a header of another form", version=1)))


def test_no_module_of_the_package_imports_pickle():
    sources = list(Path(inspector.__file__).parent.rglob("*.py"))
    unsafe = re.compile(r"^\s*(import|from) (pickle|marshal|shelve|multiprocessing)\b|allow_pickle=True", re.MULTILINE)
    assert sources and [path.name for path in sources if unsafe.search(path.read_text("utf-8"))] == []


@pytest.fixture(scope="module")
def other_environment(tmp_path_factory):
    """A runtime whose Python has numpy 1.26, an older ONNX Runtime, and nothing else."""
    venv.create(folder := tmp_path_factory.mktemp("environment"), symlinks=sys.platform != "win32")
    python = str(folder / ("Scripts" if sys.platform == "win32" else "bin") / "python")
    install = ["-m", "uv", "pip", "install", "-q", "--python", python, "--no-deps"]
    if subprocess.call([sys.executable, *install, "numpy==1.26.4", "onnxruntime==1.25.1"]):
        pytest.skip("numpy 1.26.4 and ONNX Runtime 1.25.1 could not be downloaded")
    listing = "import numpy, pkgutil; print(numpy.__version__, *(each.name for each in pkgutil.iter_modules()))"
    version, *modules = subprocess.check_output([python, "-I", "-c", listing], text=True).split()
    assert version == "1.26.4" and not {"inspector", "onnx", "ml_dtypes"}.intersection(modules)
    yield (runtime := inspector.runtime("ort-cpu", python=folder))
    runtime.rest()


@pytest.fixture(params=["installed", pytest.param("other", marks=pytest.mark.slow)])
def either(request):
    return request.getfixturevalue("other_environment") if request.param == "other" else inspector.runtime("ort-cpu")


def run(runtime, model, inputs):
    return runtime.as_column().session(model.SerializeToString(), [inputs])


def outputs_of(*session):
    return list(run(*session).outputs[0].values())


def test_the_version_is_that_of_the_module_in_the_users_environment(other_environment):
    found = inspector.diagnose(parsed("(float[2] x) => (float[2] y) { y = Neg(x) }"), on=other_environment)
    assert (found.status, other_environment.version) == ("agrees", "1.25.1") and "1.25.1 on CPU" in repr(found)


@pytest.mark.parametrize("name", TENSORS)
def test_a_tensor_passes_through_ort_unchanged(either, name):
    seen = run(either, *one_node("Identity", [TENSORS[name]]))
    (output,) = seen.outputs[0].values()
    assert (exactly(output), seen.provider_of("n"), output.flags.writeable) == (exactly(TENSORS[name]), CPU, True)


@pytest.mark.parametrize(
    ("declared", "value"),
    [("seq(float[N])", [BLOCK[0, 0], BLOCK[:, 0, 0]]), ("seq(float[N])", []), ("optional(float[4])", None)],
)
def test_sequences_and_optionals_pass_through_ort_unchanged(either, declared, value):
    outputs = outputs_of(either, parsed(f"({declared} x) => ({declared} y) {{ y = Identity(x) }}"), {"x": value})
    assert exactly(outputs) == [exactly(value)]


def test_maps_go_in_and_come_out(either):
    model = parsed("""(map(int64, float) x) => (seq(map(int64, float)) numbered, seq(map(string, float)) named) {
        v = ai.onnx.ml.DictVectorizer<int64_vocabulary = [7, 8]>(x)
        numbered = ai.onnx.ml.ZipMap<classlabels_int64s = [1, 2]>(v)
        named = ai.onnx.ml.ZipMap<classlabels_strings = ["1", "kind"]>(v) }""")
    outputs = outputs_of(either, model, {"x": {7: np.float32(0.5), 8: float("inf")}})
    assert outputs == [[{1: 0.5, 2: float("inf")}], [{"1": 0.5, "kind": float("inf")}]]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int4"])
def test_an_input_of_a_type_that_numpy_lacks_is_refused(name):
    model, inputs = one_node("Cast", [np.ones(2, getattr(ml_dtypes, name))], to=onnx.TensorProto.FLOAT)
    with pytest.raises(CannotRunError, match=f"refused it: its Python interface takes no {name} array"):
        run(inspector.runtime("ort-cpu"), model, inputs)


def test_a_refusal_of_the_model_comes_before_one_of_its_input():
    fault = run(inspector.runtime("ort-cpu"), *one_node("Not", [np.ones(2, ml_dtypes.bfloat16)])).fault
    assert (fault.stage, fault.text[:13]) == ("load", "INVALID_GRAPH")


def test_an_output_of_a_type_that_numpy_lacks_is_refused(either):
    with pytest.raises(CannotRunError, match="refused it: No corresponding Numpy type"):
        run(either, *one_node("Cast", [BLOCK], to=onnx.TensorProto.BFLOAT16))


def test_an_optimiser_can_be_switched_off(either):
    model = parsed("(float[2] x) => (float[2] y) { a = Abs(x) b = Abs(x) y = Add(a, b) }").SerializeToString()
    for disabled, nodes in [((), 2), (["CommonSubexpressionElimination"], 3)]:
        seen = either.without(*disabled).session(model, use=Use(saves=True))
        assert len(onnx.load_from_string(seen.saved).graph.node) == nodes
        assert (("CommonSubexpressionElimination", True) in seen.optimisers) == (not disabled)


def test_a_provider_gets_its_options(gpu):
    session = one_node("Abs", [BLOCK])
    seen = run(inspector.runtime("ort-webgpu"), *session)
    forced = run(inspector.runtime("ort-webgpu", provider_options={"forceCpuNodeNames": "n"}), *session)
    assert [(each.provider_of("n"), each.shaders) for each in (seen, forced)] == [(WEBGPU, 1), (CPU, 0)]
