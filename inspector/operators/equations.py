"""Einsum's equation, resolved against the shapes of its operands."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from inspector.graph.types import Shape

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")

Labels = tuple[str, ...]  # a letter, or for an axis of the ellipsis its place from the end, such as "-1"


@dataclass(frozen=True)
class Equation:
    """An operand's axes that only broadcast have no label here. Reshaping it to `shape_of` its labels drops them."""

    operands: Sequence[Labels]
    output: Labels
    sizes: Mapping[str, int]

    def shape_of(self, labels: Sequence[str]) -> Shape:
        return tuple(self.sizes[label] for label in labels)

    @property
    def terms(self) -> int:
        """How many products each element of the result adds up."""
        return math.prod(size for label, size in self.sizes.items() if label not in self.output)


def parse_equation(text: str, shapes: Sequence[Shape]) -> Equation:
    left, arrow, right = text.replace(" ", "").partition("->")
    if len(terms := left.split(",")) != len(shapes):
        raise ValueError(f"the equation {text!r} has {len(terms)} terms for {len(shapes)} inputs")
    operands = [_labels(term, len(shape) - len(term.replace("...", ""))) for term, shape in zip(terms, shapes)]
    sizes: dict[str, int] = {}
    for term, labels, shape in zip(terms, operands, shapes):
        if len(labels) != len(shape):
            raise ValueError(f"the term {term!r} does not fit {list(shape)}")
        for label, size in zip(labels, shape):
            known = sizes.get(label, 1)
            if size != shape[labels.index(label)] or (size != known and 1 not in (size, known)):
                raise ValueError(f"the axes of {text!r} do not agree in {[list(each) for each in shapes]}")
            sizes[label] = known if size == 1 else size
    if not arrow:
        right = "..." + "".join(sorted(label for label in sizes if label.isalpha() and left.count(label) == 1))
    output = _labels(right, sum(not label.isalpha() for label in sizes))
    if len(set(output)) != len(output) or not set(output).issubset(sizes):
        raise ValueError(f"the output of {text!r} repeats a label, or has one that no input has")
    kept = [
        tuple(label for label, size in zip(labels, shape) if size == sizes[label])
        for labels, shape in zip(operands, shapes)
    ]
    return Equation(kept, output, sizes)


def _labels(term: str, ellipsis_rank: int) -> Labels:
    if (match := _TERM.fullmatch(term)) is None:
        raise ValueError(f"{term!r} is no term of an equation")
    before, ellipsis, after = match.groups()
    return (*before, *map(str, range(-ellipsis_rank if ellipsis else 0, 0)), *after)
