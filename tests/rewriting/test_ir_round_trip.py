"""What onnx-ir does to a model by reading and writing it is no step of a pass."""

import numpy as np
import onnx
import onnx_ir
import pytest
from onnx import helper, numpy_helper
from onnx_ir.passes.common import IdentityEliminationPass

import inspector
from tests.support.models import model


class Idle(onnx_ir.passes.InPlacePass):
    def call(self, model):
        return onnx_ir.passes.PassResult(model, False)


def with_function(body):
    proto = model("(float[2] x) => (float[2] y) { y = custom.F(x) }")
    text = f'<domain: "custom", opset_import: ["": 21]> F <slope: float = 0.5> (x) => (y) {{ {body} }}'
    proto.functions.append(onnx.parser.parse_function(text))
    return proto


def with_sparse(where):
    proto = model("""(float[2] x) => (float[2] y) <bool c = {1}> { a = Identity(x) y = If(c)<
        then_branch = t () => (float[2] p) { p = Add(a, w) }, else_branch = e () => (float[2] q) { q = Neg(a) }> }""")
    stored = numpy_helper.from_array(np.float32([3]), "w"), numpy_helper.from_array(np.int64([1]))
    sparse = helper.make_sparse_tensor(*stored, [2])
    if where == "constant":
        proto.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        (proto.graph if where == "main" else proto.graph.node[1].attribute[0].g).sparse_initializer.append(sparse)
    return proto


@pytest.mark.parametrize(
    "body",
    [
        "y = Relu(x)",
        "y = LeakyRelu<alpha: float = @slope>(x)",
        "w = Constant<value = float[2] {1, -0.0}>() y = Mul(x, w)",
        'y, "" = Dropout(x, "", "")',
        "c = Constant<value = bool {1}>() y = If(c)<then_branch = t () => (p) { p = Neg(x) },"
        " else_branch = e () => (q) { q = Abs(x) }>",
    ],
)
def test_a_function_is_left_alone(body):
    assert list(inspector.trace(with_function(body), [Idle()])) == []


def test_so_are_omitted_inputs_and_outputs():
    assert list(inspector.trace(model('(float[2] x) => (float[2] y) { y, "" = Dropout(x, "", "") }'), [Idle()])) == []


def test_but_the_sign_of_a_zero_in_it_is_a_change():
    models = (with_function(f"y = LeakyRelu<alpha = {zero}>(x)") for zero in ("0.0", "-0.0"))
    assert inspector.diff(*models).check([-1, 1])[0].status != "same"


@pytest.mark.parametrize("where", ["main", "branch", "constant"])
def test_a_sparse_tensor_is_left_alone_and_stays_sparse(where):
    assert list(inspector.trace(with_sparse(where), [Idle()])) == []
    trace = inspector.trace(with_sparse(where), [IdentityEliminationPass()])
    assert len(trace) == 1 and "sparse" in str(trace.result.to_onnx())
    assert inspector.run(trace.result, [1, 2])["y"].tolist() == [1, 5]
