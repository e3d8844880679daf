"""Our prediction, held against sessions of the installed ONNX Runtime."""

import numpy as np
import onnx
import pytest

import inspector
from tests.support.decoders import quantised_decoder
from tests.support.inlined_graphs import inlined_graph
from tests.support.models import model
from tests.support.real_sessions import sessions_of

ATTENTION = """(float[1,2,4] x, float[4,12] w, float[12] b, int32[1,2] mask) => (float[1,2,4] y) {
    [a] a = Relu(x) [n] c = com.microsoft.Attention<num_heads=2>(a, w, b%s) [y] y = Relu(c) }"""
BETWEEN = "(float[2,4] x, float[4] w) => (float[2,4] y) { [a] a = Relu(x) [n] b = %s [y] y = Relu(b) }"
EMBEDDING = """(int32[1,2] ids, float[5,4] words, float[2,4] places, float[4] w) => (float[1,2,4] y) {
    [n] b, mask = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", w, w) [y] y = Relu(b) }"""
WITH_FUNCTION = """<ir_version: 10, opset_import: ["": 21, "l": 1]> g %s
    <domain: "l", opset_import: ["": 21]> F (x) => (y) { y = %s(x) }"""


def small_models():
    calls = ["Mish(a)", "CastLike(a, x)", "SimplifiedLayerNormalization(a, w)", 'Clip(a, "", "")', "Softsign(a)"]
    yield from ((call, model(BETWEEN % call)) for call in calls)
    for op in ("Neg", "Round"):
        yield f"a function with {op}", onnx.parser.parse_model(WITH_FUNCTION % (BETWEEN % "l.F(a)", op))
    yield "Attention", model(ATTENTION % "")
    yield "masked Attention", model(ATTENTION % ", mask")
    yield "EmbedLayerNormalization", model(EMBEDDING)
    yield "a decoder", quantised_decoder()
    yield "a decoder in float16", quantised_decoder(dtype=np.float16, takes_lengths=True)


def mispredicted(paths):
    for path, session in zip(paths, sessions_of(paths), strict=True):
        graph = inspector.load(path)
        listed = graph.placement.items() & session["providers"].items()
        misplaced = (graph.placement.keys() & session["providers"].keys()) - dict(listed).keys()
        assert listed or graph.record.model.functions
        if misplaced or len(graph.copies) != session["copies"]:
            yield path.stem, misplaced, len(graph.copies), session["copies"]


def saved(models, folder):
    for name, proto in models:
        onnx.save(proto, path := folder / f"{name}.onnx".replace('"', ""))
        yield path


def test_inlined_fused_and_declined_nodes(gpu, tmp_path):
    assert list(mispredicted(list(saved(small_models(), tmp_path)))) == []


@pytest.mark.slow
def test_random_graphs_of_functions_and_shapes(gpu, tmp_path):
    assert list(mispredicted(list(saved(((seed, inlined_graph(seed)) for seed in range(60)), tmp_path)))) == []


def test_kokoro_q8(gpu, real):
    assert list(mispredicted([real("kokoro_q8")])) == []


@pytest.mark.parametrize("call", ["Mish(a)", "CastLike(a, x)"])
def test_a_session_that_lists_only_the_parts_adds_no_copy(gpu, call):
    assert inspector.load(model(BETWEEN % call), ort=True).copies == ()
