"""May the middle of two Casts go?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from inspector.casts.chains import decide
from inspector.errors import InspectorError, choices
from inspector.graph.types import NUMERIC, ElementType

TypeName = int | DTypeLike


@dataclass(frozen=True)
class CastChain:
    """Either `proved`, or `witness` is a value of the source type whose defined result the direct Cast loses."""

    proved: bool
    witness: np.generic | None
    why: str

    def __repr__(self) -> str:
        return self.why


def cast_chain(source: TypeName, middle: TypeName, target: TypeName) -> CastChain:
    """Decides by the ONNX specification. Types are ONNX's or numpy's names, dtypes, or `TensorProto` codes."""
    a, b, c = map(_numeric, (source, middle, target))
    decision = decide(a, b, c)
    if decision.witness is None:
        return CastChain(True, None, f"{a}→{b}→{c} may become {a}→{c}: {decision.proof}.")
    return CastChain(False, decision.witness.value, f"{a}→{b}→{c} must not become {a}→{c}: {decision.witness}.")


def _numeric(given: TypeName) -> ElementType:
    try:
        if isinstance(given, str):
            element = ElementType.named(given.strip())
        else:
            element = ElementType(given) if isinstance(given, int) else ElementType.of(given)
    except (TypeError, ValueError, KeyError):
        element = None
    if given is None or element is None or element not in NUMERIC:
        raise InspectorError(
            f"Chains are not decided for the type {given!r}. {choices(str(given).lower(), map(str, NUMERIC), 13)}"
        )
    return element
