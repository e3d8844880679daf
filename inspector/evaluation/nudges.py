"""Changes to generated inputs that might turn a condition."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np

from inspector.graph.core import Graph
from inspector.graph.types import BOOL, NUMERIC, Array
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.dimensions import Dimension
from inspector.inputs.generated import InputGenerator, as_element
from inspector.inputs.roles import Role, role_of
from inspector.inputs.variations import padded
from inspector.operators.operator import operator_of
from inspector.wording import exact, number, quoted

_MOST_CONSTANTS, _LARGEST_CONSTANT = 6, 4  # in tensors, and in elements
_LARGEST_SIZE = 1100
_LARGEST_ORDINARY = 20  # of float data


@dataclass(frozen=True, eq=False)
class Nudge:
    """Of an input's values or, without `change`, of a dimension."""

    target: tuple[str, Dimension]  # a later nudge replaces an earlier one of the same
    text: str = ""
    change: Callable[[Array], Any] | None = None
    size: int = 0


def nudged(inputs: ChosenInputs, nudges: Sequence[Nudge]) -> ChosenInputs:
    generator = inputs.generator
    assert generator
    latest = {nudge.target: nudge for nudge in nudges}.values()
    if sizes := {nudge.target[1]: nudge.size for nudge in latest if nudge.change is None}:
        inputs = inputs.drawn_by(generator.resized(generator.dimensions.consistent({**generator.sizes, **sizes})))
    changes, is_extreme = {}, False
    for nudge in latest:
        if nudge.change:
            name = str(nudge.target[1])
            old, element = inputs.values.get(name, generator.defaults.get(name)), role_of(generator.graph, name).element
            new = np.broadcast_to(nudge.change(old.astype(float) if element.is_floating else old), old.shape)
            changes[name] = as_element(new.copy(), element)
            is_extreme |= element.is_floating and not (np.abs(new) <= _LARGEST_ORDINARY).all()
    return inputs.varied(changes, " and ".join(nudge.text for nudge in latest), is_extreme)


def nudges_for(graph: Graph, tensors: Sequence[str], inputs: ChosenInputs) -> list[Nudge]:
    """The inputs and dimensions that the tensors depend on take turns, each with its mildest nudges first."""
    generator = inputs.generator
    assert generator
    names, constants, measures = upstream(graph, tensors)
    groups = [
        list(_of_input(name, role_of(generator.graph, name), constants))
        for name in names
        if name in generator.roles or name in generator.defaults
    ]
    sizes = [list(_of_dimension(dim, generator, constants)) for dim in generator.dimensions.free]
    groups = [*sizes, *groups] if measures else groups
    last = [] if measures or not names else [nudge for group in sizes for nudge in group[:2]]
    return [*(nudge for turn in zip_longest(*groups) for nudge in turn if nudge), *last]


def upstream(graph: Graph, tensors: Sequence[str]) -> tuple[list[str], list[float], bool]:
    """The inputs whose values reach the tensors, the numbers on the way, and whether a shape does. Nearest first."""
    names, constants, measures = [], [], False
    waiting, seen = deque(tensors), set(tensors)
    while waiting:
        name = waiting.popleft()
        if constant := graph.constant(name):
            if constant.size <= _LARGEST_CONSTANT and constant.element in NUMERIC and constant.is_readable:
                constants += [each for each in constant.array.astype(float).ravel().tolist() if abs(each) < 2**53]
        elif name in graph.inputs:
            names.append(name)
        elif (node := graph.producer(name)) and operator_of(node).reads_only_shapes:
            measures = True
        elif node:
            inner = (output for scope in node.subgraphs for output in graph.model.bodies[scope].outputs)
            fresh = [each for each in dict.fromkeys([*graph.reads(node), *inner]) if each not in seen]
            seen.update(fresh)
            waiting += fresh
    return list(dict.fromkeys(names)), list(dict.fromkeys(constants))[:_MOST_CONSTANTS], measures


def _around(constants: Sequence[float]) -> list[int]:
    return [int(each) + step for each in constants for step in (0, 1, -1)]


def _of_dimension(dim: Dimension, generator: InputGenerator, constants: Sequence[float]) -> Iterator[Nudge]:
    """No size is 0 unless nothing else will do: an empty tensor tests little."""
    name = quoted(dim) if isinstance(dim, str) else f"axis {dim[1]} of {quoted(dim[0])}"
    own = generator.sizes[dim]
    for size in dict.fromkeys(
        [*filter(None, [1, own + 1, *_around(constants), *generator.sizes.values(), 4 * own]), 0]
    ):
        if 0 <= size <= _LARGEST_SIZE and size != own:
            yield Nudge(("dimension", dim), f"{name} of size {size}", size=size)


def _of_input(name: str, role: Role, constants: Sequence[float]) -> Iterator[Nudge]:
    for text, change in _changes(role, constants) if role.element in NUMERIC else ():
        yield Nudge(("input", name), f"{quoted(name)} {text}", change)


_Change = tuple[str, Callable[[Array], Any]]


def _changes(role: Role, constants: Sequence[float]) -> Iterator[_Change]:
    if role.kind == "mask":
        for side in ("right", "left"):
            yield _padding(role, side)
        yield from map(_filling, [role.mask.kept, role.mask.hidden])
    elif role.element == BOOL:
        yield from map(_filling, [False, True])
    elif role.element.is_floating:
        yield from _of_floats(constants)
    else:
        limits = np.iinfo(role.element.dtype)
        valid = range(role.table) if role.kind == "index" else range(limits.min, limits.max + 1)
        wanted = [*_around(constants), 0, 1, 2, 3, -1, 10, *([] if role.kind == "size" else [100, -100])]
        yield from (_filling(each) for each in dict.fromkeys(wanted) if each in valid)
        yield from (_starting(each) for each in dict.fromkeys(map(int, constants)) if each in valid)


def _of_floats(constants: Sequence[float]) -> Iterator[_Change]:
    """Data that still varies comes first, since more faults show on it."""
    between = [(low + high) / 2 for low, high in pairwise(sorted(constants))]
    beyond = [each + side * (1 + abs(each) / 2) for each in constants for side in (1, -1)]
    yield "negated", np.negative
    yield "made positive", np.abs
    yield "made negative", lambda x: -np.abs(x)
    yield from (_moving(1, shift) for shift in dict.fromkeys([3, -3, *beyond]))
    yield from (_moving(scale, 0) for scale in (0.1, 10, 1e-3, 1e3))
    yield from (_moving(0.01, middle) for middle in between)
    yield from map(_summing, [*between, *constants])
    yield from map(_filling, dict.fromkeys([*constants, 0.0, 1.0]))
    yield from (_moving(1, shift) for shift in (1e3, -1e3))
    yield from map(_starting, [np.nan, np.inf])


def _padding(role: Role, side: str) -> _Change:
    return f"padded on the {side}", lambda x: x if (new := padded(role, x.shape, side == "left")) is None else new


def _filling(value: float) -> _Change:
    return f"set to {exact(value)}", lambda _: np.asarray(value)


def _starting(value: float) -> _Change:
    return f"starting with {exact(value)}", lambda x: np.where(np.arange(x.size).reshape(x.shape), x, value)


def _moving(scale: float, shift: float) -> _Change:
    parts = [f"scaled by {number(scale)}" if scale != 1 else "", f"shifted by {number(shift)}" if shift else ""]
    return " and ".join(filter(None, parts)), lambda x: x * scale + shift


def _summing(total: float) -> _Change:
    return f"shifted to a sum of {number(total)}", lambda x: x + (total - x.sum()) / max(1, x.size)
