"""Values on which two runs of Casts part."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from inspector.casts.edges import edge_values
from inspector.casts.semantics import convert, different_bits, undefined
from inspector.graph.types import Array, ElementType
from inspector.wording import exact

Chain = tuple[ElementType, ...]  # the source type, then the target of each Cast


@dataclass(frozen=True)
class ChainWitness:
    value: np.generic
    before: np.generic
    after: np.generic | None  # `None` where the result has become undefined

    def __str__(self) -> str:
        after = "is undefined" if self.after is None else f"gives {exact(self.after)}"
        return f"{exact(self.value)} gives {exact(self.before)} before, and {after} after"


def run_chain(x: Array, chain: Chain) -> tuple[Array, Array]:
    """The results, and where they are undefined."""
    open_results = np.zeros(x.shape, bool)
    for target in chain[1:]:
        open_results = open_results | undefined(x, target)
        x = convert(x, target)
    return x, open_results


@cache
def chain_witness(before: Chain, after: Chain) -> ChainWitness | None:
    """Prefers a result that changes to one that becomes undefined. Both chains start and end alike."""
    x = edge_values(before[0])
    (old, old_open), (new, new_open) = run_chain(x, before), run_chain(x, after)
    for found in (~old_open & ~new_open & different_bits(old, new), ~old_open & new_open):
        if found.any():
            i = int(found.argmax())
            return ChainWitness(x[i], old[i], None if new_open[i] else new[i])
    return None
