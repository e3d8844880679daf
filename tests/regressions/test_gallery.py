import nbformat
import pytest

import inspector
from inspector.commands.lab import shipped_notebooks
from inspector.regressions import GALLERY
from tests.support import ort


@pytest.mark.parametrize("name", GALLERY)
def test_an_entry_has_a_finding_when_faulty_and_none_when_fixed(gpu, name):
    assert GALLERY[name].check(faulty=True).findings
    fixed = GALLERY[name].check(faulty=False)
    judged = fixed.nodes.values() if isinstance(fixed, inspector.Comparison) else fixed
    assert fixed.findings == [] and {each.status for each in judged} <= {"same", "rounding"}


def test_every_entry_has_a_model_and_a_place_in_a_notebook():
    cells = (cell for path in shipped_notebooks().glob("gallery*") for cell in nbformat.read(path, 4).cells)
    code = "".join(cell.source for cell in cells)
    assert [name for name in GALLERY if f'"{name}"' not in code] == []
    assert sorted(path.stem for path in GALLERY["split"].model.parent.iterdir()) == sorted(GALLERY)


def test_only_our_own_faulty_code_is_called_a_reconstruction():
    assert "reconstruction" in repr(GALLERY["dequantize-tail"]) and "reconstruction" in repr(
        GALLERY["merged-constants"]
    )
    assert "reconstruction" not in repr(GALLERY["float-int-bool"])


def test_the_cross_provider_model_is_broken_under_1_24_and_refused_now():
    entry = GALLERY["cross-provider"]
    assert [verdict.status for verdict in entry.check()] == ["broken"]
    assert inspector.trace(entry.model, ["cast"]).refusals[0].gate == "cross-EP gate"


def test_the_cross_provider_entry_says_that_the_session_cannot_start_and_why(gpu):
    entry = GALLERY["cross-provider"]
    said = entry.check()[0].why
    assert said.startswith("The session cannot start. `to_half`") and "WebGPU Cast does not take int64" in said
    assert "our own kernels" in said and "cannot start" in entry.story


@pytest.mark.parametrize("name", GALLERY)
def test_an_entry_has_one_finding_calls_nothing_the_readers_and_shows_why_it_is_fixed(gpu, name):
    faulty, fixed = GALLERY[name].check(), GALLERY[name].check(faulty=False)
    assert len(faulty.findings) == 1 and "your" not in f"{faulty!r}{fixed!r}".lower()
    assert isinstance(fixed, inspector.Comparison) or len(fixed) or "refused" in repr(fixed)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("output-type-per-tensor", "from float16[2,4] to float[2,4]"),
        ("output-type-per-axis", "from float[2,4] to float16[2,4]"),
        ("output-type-blocked", "from float16[2,4] to float[2,4]"),
        ("quantize-scale-type", "5005 becomes 5008"),  # 500.5 / 0.1, and float16 has every fourth integer there
        ("quantize-precision", "2048 becomes 2049"),
    ],
)
def test_an_entry_on_the_cpu_blames_the_cpus_kernel(gpu, name, change):
    result = GALLERY[name].check()
    assert "On the CPU, the gallery's numpy kernel" in result.findings[0] and change in result.findings[0]
    assert "Next: Look for the fault in the gallery's numpy kernel" in repr(result)


@pytest.mark.parametrize(
    ("name", "fault", "refusal"),
    [
        ("merged-constants", "5.0 becomes 2.0", "2.0 and 5.0 have different bits"),
        ("merged-constants-nan", "-inf becomes inf", "0.0 and -0.0 have different bits"),
        ("merged-constants-variables", "`offset`: 2.0 becomes 3.0", "a caller may override"),
        ("merged-constants-outputs", "The output `second` is a dangling name", "each graph output must keep"),
    ],
)
def test_each_variant_of_merged_constants_has_a_fault_and_a_refusal_of_its_own(name, fault, refusal):
    assert fault in GALLERY[name].check().findings[0].why and refusal in repr(GALLERY[name].check(faulty=False))


@pytest.mark.parametrize(
    ("name", "passes", "removed"),
    [
        ("bool-beside-safe-chains", "cast", [["widen"], ["to_int64"]]),
        ("merged-constants-nan", "cse", [["missing_again"]]),
        ("merged-constants-variables", "cse", []),
        ("merged-constants-outputs", "cse", []),
    ],
)
def test_a_fixed_side_does_what_its_story_says(name, passes, removed):
    found = [step.removed for step in inspector.trace(GALLERY[name].model, passes, providers="cpu")]
    assert found == removed


@pytest.mark.parametrize(
    "name", ["split", "bernoulli", "float-half-int8", "half-product-to-bool", "dropped-rounding", "round-trip-into-if"]
)
def test_the_installed_ort_still_has_the_live_faults(name, tmp_path):
    assert ort.onnxruntime.__version__.startswith("1.32")
    assert GALLERY[name].check().findings[0].repro(tmp_path).shown_by_ort is True
