"""One mutant of each kind and one sound rewrite of each host. `python -m tests.mutations` runs them all."""

import pytest

from tests.mutations.cases import GROUPS, mutants, sound_rewrites
from tests.mutations.hosts import HOSTS, TYPES
from tests.mutations.measuring import measure

KINDS = [kind.name for families in GROUPS.values() for kinds in families.values() for kind in kinds]


@pytest.fixture(scope="module")
def drawn():
    return list(mutants())


@pytest.mark.parametrize(("turn", "kind"), list(enumerate(KINDS)))
def test_a_planted_fault_is_found_at_its_step(drawn, turn, kind):
    """The kinds take turns at the types, and at being mixed."""
    wanted = (kind, list(TYPES)[turn % 2], turn % 3 == 0)
    results = (measure(case) for case in drawn if (case.kind, case.type_name, case.is_mixed) == wanted)
    result = next(each for each in results if not each.left_out)
    assert result.with_inputs.is_at_planted_step, (result.case.key, result.with_inputs.text)


@pytest.mark.parametrize(("turn", "name"), list(enumerate(HOSTS)))
def test_onnxslims_sound_work_is_no_finding(turn, name):
    result = measure(next(case for case in sound_rewrites() if case.key == f"slim:{name}:{list(TYPES)[turn % 2]}"))
    assert not result.left_out
    assert not result.complaints


def test_a_float16_chain_that_ort_computes_anew_in_float_is_no_finding():
    result = measure(next(case for case in sound_rewrites() if case.key == "ort_basic:loop:float16"))
    assert not result.left_out and not result.complaints
