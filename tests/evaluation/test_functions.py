"""A model's own functions, and operators that the specification spells out in others."""

import numpy as np
import onnx
import pytest

import inspector
from tests.support import ort
from tests.support.models import model

X = {"x": np.float32([-1, 2])}
LEAKY = "F <k: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @k>(x) }"
PASSES_ON = "G <j> (x) => (y) { y = l.F<k: float = @j>(x) }"
IN_A_BRANCH = """G <j%s> (x) => (y) { c = Constant<value = bool {1}>() y = If(c)<
    then_branch = t () => (float[2] p) { p = l.F<k: float = @j>(x) },
    else_branch = e () => (float[2] q) { q = Neg(x) }> }"""


def with_functions(call, *functions, opset=21):
    """A function is its text, or that and what its header has besides the domain."""
    texts = [f'<ir_version: 10, opset_import: ["": {opset}, "l": 1]> g (float[2] x) => (float[2] y) {{ {call} }}']
    for function in functions:
        text, header = (function, 'opset_import: ["": 21, "l": 1]') if isinstance(function, str) else function
        texts.append(f'<domain: "l", {header}> {text}')
    return onnx.parser.parse_model("\n".join(texts))


def overload(name, text):
    return text, f'overload: "{name}", opset_import: ["": 21, "l": 1]'


OVERLOADS = overload("a", LEAKY), overload("b", LEAKY.replace("0.5", "3.0"))
SLOPES = {
    "a default": (with_functions("y = l.F(x)", LEAKY), 0.5),
    "behind an absent reference": (with_functions("y = l.G(x)", PASSES_ON, LEAKY), 0.5),
    "a given reference": (with_functions("y = l.G<j=4.0>(x)", PASSES_ON, LEAKY), 4),
    "the caller's default": (with_functions("y = l.G(x)", PASSES_ON.replace("<j>", "<j: float = 2.0>"), LEAKY), 2),
    "absent in a branch": (with_functions("y = l.G(x)", IN_A_BRANCH % "", LEAKY), 0.5),
    "a default into a branch": (with_functions("y = l.G(x)", IN_A_BRANCH % ": float = 2.0", LEAKY), 2),
    "the operator's default": (with_functions("y = l.F(x)", LEAKY.replace("k: float = 0.5", "k")), 0.01),
    "the first overload": (with_functions("y = l.F:a(x)", *OVERLOADS), 0.5),
    "both overloads": (with_functions("t = l.F:a(x) y = l.F:b(t)", *OVERLOADS), 1.5),
    "an overload that calls another": (
        with_functions("y = l.F:c(x)", overload("c", "F (x) => (y) { y = l.F:b(x) }"), *OVERLOADS),
        3,
    ),
    "an older opset": (with_functions("y = l.F(x)", (LEAKY, 'opset_import: ["": 17]'), opset=18), 0.5),
    "a newer opset": (with_functions("y = l.F(x)", (LEAKY, 'opset_import: ["": 18]'), opset=17), 0.5),
}


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize("name", SLOPES)
def test_a_function_gets_the_attribute_that_onnx_prescribes(gpu, name, on):
    proto, slope = SLOPES[name]
    np.testing.assert_allclose(inspector.run(proto, X, on)["y"], [-slope, 2], 1e-6)


def test_an_opset_in_which_an_operator_means_something_else_is_refused():
    proto = with_functions("y = l.F(x)", ("F (x) => (y) { y = Softmax(x) }", 'opset_import: ["": 12]'), opset=13)
    with pytest.raises(inspector.InspectorError, match="Softmax differs between the two"):
        inspector.run(proto, X)


def test_an_overload_that_is_missing_is_named():
    with pytest.raises(inspector.InspectorError, match="overload `c`"):
        inspector.run(with_functions("y = l.F:c(x)", *OVERLOADS), X)


DEFINED = {
    "GroupNormalization": "(T[2,6,5] x, T[6] s, T[6] b) => (y) { y = GroupNormalization<num_groups=3>(x, s, b) }",
    "MeanVarianceNormalization": "(T[3,2,5,3] x) => (y) { y = MeanVarianceNormalization(x) }",
    "CenterCropPad": "(T[7,4] x) => (y) <int64[2] k = {4,7}> { y = CenterCropPad(x, k) }",
    "AffineGrid": "(T[2,2,3] x) => (y) <int64[4] k = {2,1,3,5}> { y = AffineGrid<align_corners=1>(x, k) }",
    "SoftmaxCrossEntropyLoss": "(T[3,5] x) => (y) <int64[3] k = {4,0,2}> { y = SoftmaxCrossEntropyLoss(x, k) }",
}


@pytest.mark.parametrize("on", ["cpu", "webgpu"])
@pytest.mark.parametrize(("element", "dtype", "tolerance"), [("float", "float32", 1e-5), ("float16", "float16", 1e-3)])
@pytest.mark.parametrize("op", DEFINED)
def test_a_definition_runs_on_our_kernels_and_rounds_once(gpu, op, element, dtype, tolerance, on):
    wide, proto = (model(DEFINED[op].replace("T[", f"{each}[")) for each in ("float", element))
    random = np.random.default_rng(0)
    shapes = {each.name: [size.dim_value for size in each.type.tensor_type.shape.dim] for each in wide.graph.input}
    inputs = {name: random.standard_normal(shape).astype(dtype) for name, shape in shapes.items()}
    outputs, expected = inspector.run(proto, inputs, on), ort.run(wide, {n: np.float32(x) for n, x in inputs.items()})
    assert (outputs.notes, outputs["y"].dtype) == ((), dtype)
    np.testing.assert_allclose(outputs["y"], expected["y"], tolerance, 1e-5)
