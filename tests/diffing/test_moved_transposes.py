"""A tool moves a Transpose along several branches, and their tensors keep their names in another layout."""

import numpy as np
import pytest

import inspector
from tests.support import ort
from tests.support.models import model

BRANCHES = ["Sin", "Cos", "Tanh"]


def joined(shape, width, is_moved, last="Neg"):
    """`width` branches are added up. The Transposes stand before them, or one stands behind the sum."""
    lines = []
    for i, op in enumerate(BRANCHES[:width]):
        lines += [] if is_moved else [f"[turn{i}] t{i} = Transpose(x{i})"]
        lines += [f"[op{i}] a{i} = {op}({'x' if is_moved else 't'}{i})"]
        lines += [f"[end{i}] b{i} = {last if i == width - 1 else 'Neg'}(a{i})"]
        lines += [f"[add{i}] s{i} = Add({'b0' if i == 1 else f's{i - 1}'}, b{i})"] if i else []
    total = f"s{width - 1}"
    lines += [f"[turn] u = Transpose({total}) [out] y = Exp(u)" if is_moved else f"[out] y = Exp({total})"]
    inputs = ", ".join(f"float[{shape[0]},{shape[1]}] x{i}" for i in range(width))
    return model(f"({inputs}) => (float[{shape[1]},{shape[0]}] y) {{ {' '.join(lines)} }}")


@pytest.mark.parametrize("shape", [(2, 3), (3, 3)], ids=["oblong", "square"])
@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(("last", "exit_status"), [("Neg", 0), ("Abs", 1)], ids=["sound", "faulty"])
def test_branches_that_join_are_judged_together(shape, width, last, exit_status):
    before, after = joined(shape, width, False), joined(shape, width, True, last)
    draw = np.random.default_rng(0)
    feed = {f"x{i}": draw.uniform(0, 1, shape).astype(np.float32) for i in range(width)}
    (old,), (new,) = (list(ort.run(each, feed).values()) for each in (before, after))
    assert np.allclose(old, new) == (exit_status == 0)
    assert inspector.diff(before, after).check(feed).exit_status == exit_status
