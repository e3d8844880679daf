"""What can be held against a step without running the model."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector.advice import inspector_command
from inspector.backends.experiment import Experiment
from inspector.checking.proofs import only_gains_precision
from inspector.checking.region import Region
from inspector.checking.structure import structure_of
from inspector.checking.witnesses import find_witness
from inspector.graph.types import NUMERIC, Array
from inspector.inputs.chosen import ChosenInputs
from inspector.rewriting.records import Step

_LARGEST_TRIED = 1 << 12


UnprovedKind = Literal["breaks", "changes values", "gains precision", "undecided"]


@dataclass(frozen=True, eq=False)
class Unproved:
    step: Step
    kind: UnprovedKind
    why: str
    witness: str | None = None
    signature: tuple[str, ...] = ()


def why_unproved(step: Step) -> Unproved | None:
    structure = structure_of(step)
    if structure.proved:
        return None
    region = structure.region
    if region is None or structure.broken:
        return Unproved(step, "breaks", structure.broken or "", None, region.signature if region else ())
    if structure.changed:
        return Unproved(step, "changes values", structure.changed, None, region.signature)
    witness = find_witness(region, _stand_ins(region), Experiment(ChosenInputs({}, "no inputs")))
    if witness is None:
        why = f"No proof, no witness: run `{inspector_command('check', 'MODEL')}`."
        return Unproved(step, "undecided", why, None, region.signature)
    kind: UnprovedKind = "gains precision" if only_gains_precision(region) else "changes values"
    return Unproved(step, kind, f"Witness: {witness.text}.", witness.text, region.signature)


def _stand_ins(region: Region) -> dict[str, Array]:
    """Small tensors of a static shape let edge values be tried on the region alone."""
    arrays = {}
    for name in region.inputs:
        known = region.before.graph.type(name)
        dims = tuple(size for size in known.shape or () if isinstance(size, int))
        if known.element and known.element in NUMERIC and known.shape == dims and math.prod(dims) <= _LARGEST_TRIED:
            arrays[name] = np.ones(dims, known.element.dtype)
    return arrays
