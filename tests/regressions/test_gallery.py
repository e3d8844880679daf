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
