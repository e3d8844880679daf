"""Something that is wrong. The text, the JSON, the page, the widget and the repro all render this one record."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

Evidence = TypeVar("Evidence")

FindingKind = Literal[
    "rewrite",  # a step changes values, or breaks the graph
    "rounding",  # steps that each stay within tolerance do harm
    "backend",  # a back end differs from numpy on the same inputs, or crashes
    "precision",  # a narrow type loses too much
    "reference",  # a tensor departs from the expected one
    "non-finite",  # only WebGPU's outputs hold a NaN or an infinity
]


@dataclass(frozen=True, eq=False)
class Finding(Generic[Evidence]):
    """It stands for all the steps or nodes that are wrong in one way. Its sentences speak of the first."""

    kind: FindingKind
    nodes: tuple[str, ...]
    evidence: tuple[Evidence, ...]  # the verdict on each step, or the comparison of each node
    sentence: str
    next_step: str
    details: tuple[str, ...] = ()  # how it is known
    steps: tuple[int, ...] = ()
    column: str | None = None  # that differs from numpy
    culprit: str | None = None  # the user's numpy kernel, if that is wrong and the column is not
    samples_showing: tuple[int, ...] = ()
