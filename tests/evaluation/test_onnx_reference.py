"""Wherever a record says that the installed onnx.reference is right, it must agree with the installed ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoOrtKernel

import inspector
from inspector.errors import CannotRunError
from inspector.evaluation.onnx_reference import run_reference
from inspector.graph.reading import read_untyped
from inspector.operators.operator import operator_named, operator_of
from tests.evaluation.classical_nodes import MAKERS
from tests.kernels.random_nodes import Draw
from tests.kernels.test_against_ort import assert_close
from tests.support import ort
from tests.support.nodes import one_node

ML = "ai.onnx.ml"


def classical_node(op, inputs, opset=1, **attributes):
    proto, feeds = one_node(op, inputs, len(onnx.defs.get_schema(op, ML).outputs), domain=ML, **attributes)
    proto.opset_import.add(domain=ML, version=opset)
    return proto, feeds


def on_ort(op, inputs, attributes):
    """It has some kernels only in float or int64, which hold every value that is drawn."""
    try:
        return ort.run(*classical_node(op, inputs, **attributes))
    except NoOrtKernel:
        (x,), schema = inputs, onnx.defs.get_schema(op, ML)
        held = x.astype("int64" if op == "Imputer" and x.dtype.kind == "i" else "float32")
        results = ort.run(*classical_node(op, [held], **attributes))
        keeps_type = schema.outputs[0].type_str == schema.inputs[0].type_str
        return {name: y.astype(x.dtype) if keeps_type else y for name, y in results.items()}


@pytest.mark.sliced(every=5)
@pytest.mark.parametrize("op", MAKERS)
def test_what_is_claimed_agrees_with_ort(op):
    judged = 0
    for seed in range(50):
        inputs, attributes = MAKERS[op](Draw(seed))
        proto, feeds = classical_node(op, inputs, **attributes)
        graph, _ = read_untyped(proto)
        node = graph.nodes["n"]
        if not operator_of(node).reference_is_right(node, graph.model.opsets[ML]):
            continue
        try:
            results = dict(zip(node.outputs, run_reference(graph, node, feeds)))
        except CannotRunError:
            assert inputs[0].ndim != 2 or not inputs[0].size, seed
            continue
        if inputs[0].size:  # ONNX Runtime rejects some empty batches
            for name, expected in on_ort(op, inputs, attributes).items():
                if expected.dtype == object:
                    np.testing.assert_array_equal(results[name], expected, f"seed {seed}", strict=True)
                else:
                    assert_close(results, {name: expected}, f"seed {seed}")
            judged += 1
    assert judged >= 8


def test_every_claim_is_checked():
    records = (operator_named(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas())
    assert {record.name for record in records if record and record.reference_is_right} == set(MAKERS)


def test_results_have_the_types_of_the_schema_and_are_labelled():
    outputs = inspector.run(*classical_node("Scaler", [np.int32([[1, 2]])], offset=[0.5], scale=[0.5]))
    np.testing.assert_array_equal(outputs["y0"], np.float32([[0.25, 0.75]]), strict=True)
    assert "onnx.reference" in outputs.notes[0]
