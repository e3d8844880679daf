"""BitCast and DequantizePacked."""

import ml_dtypes
import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import inspector
from inspector.casts.semantics import different_bits
from inspector.errors import NodeFailedError
from inspector.graph.types import ElementType
from inspector.kernels.cpu.casting import bit_cast
from inspector.kernels.cpu.gguf import dequantize_packed
from inspector.kernels.registry import UnsupportedError
from tests.kernels.random_nodes import Draw
from tests.support import ort
from tests.support.nodes import one_node

# Elements and bytes of a block, from the operator's schema.
BLOCKS = {
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "q8_1": (32, 36),
    "q2_k": (256, 84),
    "q3_k": (256, 110),
    "q4_k": (256, 144),
    "q5_k": (256, 176),
    "q6_k": (256, 210),
    "q8_k": (256, 292),
    "iq4_nl": (32, 18),
    "iq4_xs": (256, 136),
    "tq1_0": (256, 54),
    "tq2_0": (256, 66),
    "mxfp4": (32, 17),
    "nvfp4": (64, 36),
    "q1_0": (128, 18),
    "q2_0": (64, 18),
}


@pytest.mark.parametrize(("source", "target"), [("float32", "int32"), ("int16", "float16"), ("int64", "float64")])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
def test_bit_cast_agrees_with_ort(source, target, shape):
    proto, inputs = one_node("BitCast", [Draw(0).tensor(shape, source).T], opset=26, to=ElementType.of(target))
    np.testing.assert_array_equal(inspector.run(proto, inputs)["y0"], ort.run(proto, inputs)["y0"], strict=True)


def test_bit_cast_counts_bits_and_not_numpys_bytes():
    nibbles = np.array([-1, -8, 3], ml_dtypes.int4)
    assert bit_cast(nibbles, to=ml_dtypes.uint4).tolist() == [15, 8, 3]
    assert bit_cast(nibbles, to=ml_dtypes.float4_e2m1fn).tolist() == [-6, 0, 1.5]
    with pytest.raises(ValueError, match="one width"):
        bit_cast(nibbles, to=np.uint8)


@pytest.mark.sliced(every=7)
@pytest.mark.parametrize("name", BLOCKS)
def test_packed_blocks_give_the_bits_of_onnx_reference(name):
    """ONNX Runtime has no kernel. Random bytes make every kind of scale: denormal, infinite and NaN."""
    elements, size = BLOCKS[name]
    for rows, element in [(400, "float"), (3, "float16"), (3, "bfloat16"), (0, "double")]:
        data = np.random.default_rng(rows).integers(0, 256, rows * 2 * size, np.uint8)
        attributes = {
            "format": f"gguf:{name}",
            "shape": [rows, 2 * elements],
            "output_dtype": ElementType.named(element),
        }
        proto, inputs = one_node("DequantizePacked", [data], opset=29, **attributes)
        with np.errstate(all="ignore"):
            outputs, (expected,) = inspector.run(proto, inputs), ReferenceEvaluator(proto).run(None, inputs)
        assert (outputs.notes, outputs["y0"].dtype, outputs["y0"].shape) == ((), expected.dtype, expected.shape)
        assert not different_bits(outputs["y0"], expected).any()


def test_a_format_with_a_codebook_is_refused():
    with pytest.raises(UnsupportedError, match="iq2_s"):
        dequantize_packed(np.zeros(82, np.uint8), format="gguf:iq2_s", shape=(256,))


@pytest.mark.parametrize(("shape", "why"), [([2, 16], "not whole blocks of 32"), ([64], "needs 36 bytes")])
def test_bytes_that_do_not_fit_the_shape_are_rejected(shape, why):
    with pytest.raises(NodeFailedError, match=why):
        inspector.run(
            *one_node("DequantizePacked", [np.zeros(18, np.uint8)], opset=29, format="gguf:q4_0", shape=shape)
        )
