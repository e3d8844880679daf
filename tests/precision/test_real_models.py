import numpy as np
import onnx
import pytest

import inspector
from tests.support import converting as c
from tests.support import ort
from tests.support.real_models import inputs_of, t5_notebook


def test_t5_goes_from_zeros_to_right_on_webgpu(gpu, real, tmp_path):
    half, original, inputs = real("t5_f16"), real("t5"), inputs_of("t5")
    assert not inspector.run(half, inputs, "ort-webgpu")["hidden"].any()
    fixed = inspector.fix(half, inputs, original, "ort-webgpu")
    fixed.assert_ok()
    fixed.result.save(path := tmp_path / "fixed.onnx")
    assert path.stat().st_size <= 0.6 * original.stat().st_size
    assert np.mean(c.narrow_products(path)) >= 0.85
    for sample in (inputs, t5_notebook()["tokenised"]("Is a whale a fish? Answer yes or no.")):
        actual = inspector.run(path, sample, "ort-webgpu")["hidden"]
        assert c.cosine(ort.run(original, sample)["hidden"], actual) >= 0.9999


@pytest.mark.parametrize("name", ["minilm_f16", "minilm_q8"])
def test_a_published_conversion_is_no_finding(real, name):
    short = {key: value[:, :16] for key, value in inputs_of("minilm").items()}
    inspector.compare(real(name), short, reference=real("minilm")).assert_ok()


def test_a_spoiled_node_of_minilm_ranks_first(real):
    half, spoiled = onnx.load(real("minilm_f16")), "/encoder/layer.3/output/dense/MatMul"
    weight = next(node.input[1] for node in half.graph.node if node.name == spoiled)
    short = {key: value[:, :16] for key, value in inputs_of("minilm").items()}
    result = inspector.compare(c.with_weight(half, weight, lambda w: w * 1.1), short, reference=real("minilm"))
    assert (result.ranking[0], result.culprits[0].cause, result.exit_status) == (spoiled, "altered constant", 1)
