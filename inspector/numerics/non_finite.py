"""Finds where a run first makes a NaN or an infinity, and which node hides it again."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from inspector.evaluation.values import on_host
from inspector.graph.nodes import Node
from inspector.graph.types import ElementType, Value
from inspector.operators.operator import operator_of

NAN, INFINITY = "NaN", "infinity"


@dataclass
class FirstNonFinite:
    kind: str
    node: str
    tensor: str
    hidden_by: str | None = None  # the first node that takes it in and gives only finite numbers
    carriers: set[str] = field(default_factory=set, repr=False)


@dataclass
class NonFiniteWatch:
    """The two kinds are kept apart, so that a mask's intended infinity does not hide a later NaN."""

    firsts: dict[str, FirstNonFinite] = field(default_factory=dict)

    def see(self, node: Node, inputs: Iterable[Value], results: dict[str, Value]) -> None:
        made = {name: kinds for name, value in results.items() if (kinds := non_finite_kinds(value))}
        for first in self.firsts.values():
            if first.carriers.intersection(node.inputs):
                first.carriers.update(made)
                if not made and first.hidden_by is None and not operator_of(node).reads_only_shapes:
                    first.hidden_by = node.name
        if made and not node.is_op("ConstantOfShape"):
            given = set().union(*map(non_finite_kinds, inputs))
            for name, kinds in made.items():
                for kind in sorted(kinds - given - self.firsts.keys()):
                    self.firsts[kind] = FirstNonFinite(kind, node.name, name, carriers={name})


def non_finite_kinds(value: Value) -> set[str]:
    array = on_host(value)
    if not isinstance(array, np.ndarray) or not ElementType.of(array.dtype).is_floating:
        return set()
    with np.errstate(all="ignore"):
        if np.isfinite(array).all():
            return set()
        return {kind for kind, test in [(NAN, np.isnan), (INFINITY, np.isinf)] if test(array).any()}
