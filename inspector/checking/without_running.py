"""What can be held against a step without running the model."""

import math
from dataclasses import dataclass

import numpy as np

from inspector.checking.proofs import is_proved, only_gains_precision
from inspector.checking.region import Region, region_of
from inspector.checking.structure import merged_draws, why_broken
from inspector.checking.witnesses import find_witness
from inspector.errors import InspectorError
from inspector.graph.types import NUMERIC, Array
from inspector.numerics.tolerances import Tolerances
from inspector.rewriting.driver import Change

BREAKS, CHANGES, GAINS_PRECISION, UNDECIDED = "breaks", "changes values", "gains precision", "undecided"
_LARGEST_TRIED = 1 << 12


@dataclass(frozen=True, eq=False)
class Doubt:
    change: Change
    kind: str
    why: str
    witness: str | None = None
    signature: tuple[str, ...] = ()


def doubt_about(change: Change) -> Doubt | None:
    """`None` if the step is proved."""
    try:
        region = region_of(change)
    except InspectorError as error:
        return Doubt(change, BREAKS, str(error))
    if broken := why_broken(change):
        return Doubt(change, BREAKS, broken, None, region.signature)
    if draws := merged_draws(region):
        return Doubt(change, CHANGES, draws, None, region.signature)
    if is_proved(region):
        return None
    witness = find_witness(region, _stand_ins(region), Tolerances())
    if witness is None:
        return Doubt(change, UNDECIDED, "No proof, no witness: run `inspector check`.", None, region.signature)
    kind = GAINS_PRECISION if only_gains_precision(region) else CHANGES
    return Doubt(change, kind, f"Witness: {witness.text}.", witness.text, region.signature)


def _stand_ins(region: Region) -> dict[str, Array]:
    """Small tensors of a static shape let edge values be tried on the region alone."""
    arrays = {}
    for name in region.inputs:
        known = region.before.graph.type(name)
        dims = tuple(size for size in known.shape or () if isinstance(size, int))
        if known.element and known.element in NUMERIC and known.shape == dims and math.prod(dims) <= _LARGEST_TRIED:
            arrays[name] = np.ones(dims, known.element.dtype)
    return arrays
