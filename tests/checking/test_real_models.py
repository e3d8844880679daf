import numpy as np
import pytest

import inspector
from tests.support import ort
from tests.support.real_models import inputs_of


def padded():
    inputs = inputs_of("minilm")
    inputs["attention_mask"][:, 90:] = inputs["input_ids"][:, 90:] = 0
    return inputs


@pytest.mark.parametrize("on", ["cpu", "placed"])
def test_minilm_is_within_1e_4_of_ort(gpu, real, on):
    outputs = inspector.run(real("minilm"), inputs_of("minilm"), on)
    for name, expected in ort.run(real("minilm"), inputs_of("minilm")).items():
        np.testing.assert_allclose(outputs[name], expected, rtol=0, atol=1e-4, strict=True)
    assert outputs.notes == ()


@pytest.mark.parametrize("inputs", [None, inputs_of("minilm"), padded()], ids=["generated", "given", "padded"])
@pytest.mark.parametrize("providers", [None, ["cpu"]], ids=["default", "cpu"])
@pytest.mark.parametrize("name", ["minilm", "minilm_q8", "minilm_f16"])
def test_no_false_alarms(gpu, real, name, providers, inputs):
    report = inspector.trace(real(name), providers=providers).check(inputs)
    assert report.findings == []
    assert {verdict.status for verdict in report} <= {"same", "rounding"}
    assert {verdict.webgpu for verdict in report} == {"agrees"}
    if name == "minilm_f16" and providers:
        assert sum(verdict.status == "rounding" for verdict in report) > 80
        assert repr(report).count("\nrounding: ") == 1
