"""One spoiled tensor in a 4-bit language model is one finding, at the node that reads it."""

import numpy as np
import pytest
from onnx import numpy_helper

import inspector
from tests.support.decoders import decoder_inputs, quantised_decoder


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("has_inputs", [False, True])
@pytest.mark.parametrize("position", [0, 6, 9])
def test_scales_that_are_half_as_large_again(gpu, position, has_inputs):
    before, after = (quantised_decoder(dtype=np.float16) for _ in range(2))
    node = [each for each in after.graph.node if each.op_type == "MatMulNBits"][position]
    (scales,) = (each for each in after.graph.initializer if each.name == node.input[2])
    scales.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(scales) * np.float16(1.5), scales.name))
    report = inspector.diff(before, after).check(decoder_inputs(before) if has_inputs else None)
    (verdict,) = report
    assert (len(report.findings), verdict.status) == (1, "changed")
    assert node.name in verdict.step.why and verdict.step.why.endswith("with another `scales`.")
