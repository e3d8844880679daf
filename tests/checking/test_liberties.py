"""Steps that our kernels cannot tell from sound ones, and ONNX Runtime can."""

import ml_dtypes
import numpy as np
import pytest

import inspector
from inspector.backends.ort import installed
from inspector.drawing.tables import value_tables
from tests.support import ort
from tests.support.models import model
from tests.support.optimised import with_weights

RANDOM = np.random.default_rng(0)
WEIGHTS = {"w": RANDOM.integers(0, 256, (16, 2, 16), np.uint8), "s": RANDOM.standard_normal((16, 2), np.float32)}
X = {"x": RANDOM.standard_normal((2, 64), np.float32)}


def at_level(level):
    call = f"com.microsoft.MatMulNBits<K=64, N=16, bits=4, block_size=32, accuracy_level={level}>(x, w, s)"
    return with_weights(model(f"(float[2,64] x) => (float[2,16] y) {{ y = {call} }}"), **WEIGHTS)


@pytest.mark.parametrize(("old", "new", "status"), [(0, 4, "changed"), (4, 0, "rounding"), (0, 1, "same")])
def test_another_accuracy_level_is_judged_on_the_runtime(old, new, status):
    before, after = at_level(old), at_level(new)
    assert np.array_equal(ort.run(before, X)["y"], ort.run(after, X)["y"]) == (status == "same")
    report = inspector.diff(before, after).check(X)
    assert (report[0].status, report.exit_status) == (status, int(status == "changed"))
    assert ("That is on ONNX Runtime" in report[0].why) == (status != "same")
    assert "On your inputs, the model's outputs" not in repr(report)


def test_only_the_runtimes_values_are_marked_as_changed(gpu):
    (verdict,) = inspector.diff(at_level(0), at_level(4)).check(X)
    (table,) = value_tables(verdict.record.values(), verdict.status)
    marked = [cell for cell, shown in table["cells"].items() if "changed" in {each["step"] for each in shown["values"]}]
    assert marked == ["after ort-cpu"]


@pytest.mark.parametrize("inputs", [X, None])
def test_without_the_runtime_it_is_not_tested(monkeypatch, inputs):
    monkeypatch.setattr(installed, "version", lambda *_: None)
    report = inspector.diff(at_level(0), at_level(4)).check(inputs)
    assert (report[0].status, report.exit_status) == ("not-run", 3) and "accuracy_level" in report[0].why


@pytest.mark.slow
def test_a_fusion_that_rounds_the_activations_is_found_and_reproduced(tmp_path):
    proto = model("""(float[2,64] x) => (float[2,16] y)
        { unpacked = DequantizeLinear<axis=0, block_size=32>(w, s) y = MatMul(x, unpacked) }""")
    codes = np.random.default_rng(1).integers(-8, 8, (64, 16)).astype(ml_dtypes.int4)
    (verdict,) = inspector.trace(with_weights(proto, w=codes, s=WEIGHTS["s"].T.copy()), "ort").check(X).findings
    assert (verdict.step.pass_name, verdict.status) == ("ort:QDQSelectorActionTransformer", "changed")
    assert verdict.repro(tmp_path / "repro").shown_by_ort


@pytest.mark.parametrize(("ceil_mode", "column"), [(0, "agrees"), (1, "differs")])
def test_the_kernel_of_a_fusion_by_the_runtime_is_run_too(ceil_mode, column):
    """Its QLinearAveragePool counts what a window overhangs beyond the padding."""
    window = f"kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode={ceil_mode}, count_include_pad=1"
    proto = model(f"""(uint8[1,1,6,6] x) => (uint8[1,1,h,w] y) <float s = {{0.1}}, uint8 z = {{0}}> {{
        a = DequantizeLinear(x, s, z) b = AveragePool<{window}>(a) y = QuantizeLinear(b, s, z) }}""")
    inputs = {"x": np.full((1, 1, 6, 6), 198, np.uint8)}
    (optimised,) = ort.session(proto, level="ORT_ENABLE_ALL").run(None, inputs)
    assert np.array_equal(optimised, ort.run(proto, inputs)["y"]) == (column == "agrees")
    report = inspector.trace(proto, "ort", providers="cpu").check(inputs)
    assert (report[0].ort, report.exit_status) == ({"ort-cpu": column}, int(column == "differs"))
