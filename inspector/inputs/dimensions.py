"""The dimensions that a model's inputs leave open, and the sizes to try for them."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

import numpy as np

from inspector.errors import InspectorError, choices
from inspector.graph.core import Graph
from inspector.graph.lazy import lazy
from inspector.graph.types import Shape, Value
from inspector.inputs.decoders import PAST_IN_BUFFER, decoder_of
from inspector.inputs.lengths import Stage, agreed, told_by
from inspector.inputs.reading import required_inputs
from inspector.inputs.shapes import Dimension, Extent, Sizes, declared_shape, size_of

DEFAULT_LENGTH = 16
_LONGEST_FORMULA = 200
_ARITHMETIC: Mapping[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


@dataclass(frozen=True)
class _Sizing:
    """Several sizes are dealt out, one to a dimension. A single one is for all."""

    batches: Sequence[int]
    lengths: Sequence[int]
    parts_unnamed: bool = False  # or else a dimension without a name is as long as others on its axis


_BATCHES, _LENGTHS = (2, 3, 5, 4, 6, 7), (DEFAULT_LENGTH, 13, 11, 9, 7, 15, 14, 12, 10, 6, 5)
_TELLING = (
    _Sizing(_BATCHES, _LENGTHS, parts_unnamed=True),
    _Sizing([2], _LENGTHS),
    _Sizing([2], (DEFAULT_LENGTH, 8, 24, 32)),  # for strides and heads
    _Sizing([2], [DEFAULT_LENGTH]),
    _Sizing([1], _LENGTHS),
    _Sizing([1], [DEFAULT_LENGTH]),
)
_LARGER = (_Sizing([2], [32]), _Sizing([1], [32]), _Sizing([1], [64]))


class Dimensions:
    """`fixed` are those that `dims` or a given array sets. The rest are `free`."""

    def __init__(self, graph: Graph, dims: Mapping[str, int], given: Mapping[str, Value]) -> None:
        self.decoder = decoder = decoder_of(graph)
        declared = partial(decoder.shape if decoder else declared_shape, graph)
        self._shapes = {name: declared(name) for name in required_inputs(graph) if name not in given}
        self._axes: dict[Dimension, int] = {}
        self._batches: set[Dimension] = set()
        for shape in self._shapes.values():
            for axis, dim in enumerate(shape):
                if not isinstance(dim, int) and dim not in self._axes:
                    self._axes[dim] = axis
                    if (axis == 0 and len(shape) > 1) or (isinstance(dim, str) and "batch" in dim.lower()):
                        self._batches.add(dim)
        self.fixed: dict[Dimension, int] = {}
        self._given_on_axis: dict[int, int] = {}
        for name, value in given.items():
            for axis, (dim, size) in enumerate(zip(declared(name), getattr(value, "shape", ()))):
                if not isinstance(dim, int):
                    self.fixed.setdefault(dim, size)
                    self._given_on_axis.setdefault(axis, size)
        if decoder and decoder.past == PAST_IN_BUFFER:
            self._axes[PAST_IN_BUFFER] = -1
        past, self.told_total = told_by(graph, decoder, given) if decoder else (None, None)
        if decoder and past is not None and not isinstance(decoder.past, int):
            self.fixed.setdefault(decoder.past, past)
        self._fix(dims, decoder.same if decoder else {})
        self.free = [dim for dim in self._axes if dim not in self.fixed]
        self._flagged = (
            [bool(np.any(given[name])) == on for name, on in decoder.flags.items() if name in given] if decoder else []
        )

    @lazy
    def stages(self) -> Sequence[Stage | None]:
        """Those of a decoder that the user has left open, the more ordinary first. Else only `None`."""
        if (decoder := self.decoder) is None or isinstance(decoder.past, int):
            return [None]
        is_later = self._flagged[:1] or ([self.fixed[decoder.past] > 0] if decoder.past in self.fixed else [])
        if is_later:
            return [Stage.LATER if is_later[0] else Stage.PROMPT]
        if self.plain(Stage.PROMPT) == self.plain(Stage.LATER):
            return [Stage.PROMPT]
        takes_one_token = decoder.new not in self.free and size_of(decoder.new, self.fixed) == 1
        return [Stage.LATER, Stage.PROMPT] if takes_one_token else [Stage.PROMPT, Stage.LATER]

    def set_by(self, stage: Stage | None) -> Sizes:
        """A prompt has no past, and a later token comes alone."""
        if stage is None or self.decoder is None:
            return {}
        extent, size = (self.decoder.past, 0) if stage == Stage.PROMPT else (self.decoder.new, 1)
        return {dim: size for dim in self.free if dim == extent}

    def shape(self, name: str, sizes: Sizes) -> Shape:
        return tuple(size_of(dim, sizes) for dim in self._shapes[name])

    def text(self, sizes: Sizes) -> str:
        return ", ".join(f"{dim}={sizes[dim]}" for dim in self._axes if isinstance(dim, str))

    def is_batch(self, dim: Dimension) -> bool:
        return dim in self._batches

    def plain(self, stage: Stage | None) -> Sizes:
        """What most models take: a batch of 1, and one length for all the rest."""
        return self._agreed(self._dealt(_Sizing([1], [DEFAULT_LENGTH]), stage))

    def candidates(self, stage: Stage | None) -> list[Sizes]:
        """First those on which most faults would show, then the plain ones, and then some for deep strides.

        Last comes the other stage, for a decoder that takes only one of the two.
        """
        telling, larger = ([self.consistent(self._dealt(s, stage)) for s in group] for group in (_TELLING, _LARGER))
        found = [*telling, self.plain(stage), *larger, *map(self.plain, self.stages)]
        return list({tuple(sizes.items()): sizes for sizes in found}.values())

    def consistent(self, sizes: Sizes) -> Sizes:
        """Gives a dimension such as `past + new` the size that its name says, unless the graph says otherwise."""
        result = dict(self._agreed(sizes))
        settled = (self.decoder.past, self.decoder.total, self.decoder.buffer) if self.decoder else ()
        for dim in sizes:
            if not isinstance(dim, str) or dim in settled or (formula := _formula(dim)) is None:
                continue
            with suppress(KeyError, ZeroDivisionError):
                if dim in self.free:
                    result[dim] = max(1, _evaluated(formula, result))
                elif terms := [n.id for n in ast.walk(formula) if isinstance(n, ast.Name) and n.id in self.free]:
                    tried = ({**result, terms[0]: size} for size in range(sizes[dim] + 1))
                    result = next((each for each in tried if _evaluated(formula, each) == sizes[dim]), result)
        return self._agreed(result)

    def _agreed(self, sizes: Sizes) -> Sizes:
        return agreed(self.decoder, sizes, self.free, self.told_total) if self.decoder else sizes

    def _fix(self, dims: Mapping[str, int], same: Mapping[Dimension, Extent]) -> None:
        names = [dim for dim in {**self._axes, **self.fixed, **same} if isinstance(dim, str)]
        for name, size in dims.items():
            if name not in names:
                cure = choices(name, names) if names else "It has none: leave it out."
                raise InspectorError(f"The model's inputs have no symbolic dimension {name!r}. {cure}")
            if not isinstance(size, int | np.integer) or size < 0:
                raise InspectorError(f"The dimension {name!r} cannot be {size!r}. Give a whole number, 0 or more.")
            dim = same.get(name, name)
            if (known := dim if isinstance(dim, int) else self.fixed.setdefault(dim, size)) != size:
                where = "this model" if isinstance(dim, int) else "the given inputs"
                raise InspectorError(f"The dimension {name!r} is {known} in {where}, not {size}. Leave it out.")

    def _dealt(self, sizing: _Sizing, stage: Stage | None) -> Sizes:
        sizes = dict(self.fixed)
        static = {dim for shape in self._shapes.values() for dim in shape if isinstance(dim, int)}
        on_axis = {**{self._axes[dim]: sizes[dim] for dim in self._axes if dim in sizes}, **self._given_on_axis}
        if sizing.lengths == [DEFAULT_LENGTH] and not self._given_on_axis:
            on_axis = {}
        for dim in sorted(self.free, key=lambda dim: not isinstance(dim, str)):
            choice = sizing.batches if dim in self._batches else sizing.lengths
            axis, follows_others = self._axes[dim], not isinstance(dim, str) and not sizing.parts_unnamed
            if follows_others and axis in on_axis:
                sizes[dim] = on_axis[axis]
            elif len(choice) == 1:
                sizes[dim] = choice[0]
            else:
                sizes[dim] = next(_unused(choice, {*static, *sizes.values()}))
            if len(sizing.lengths) > 1:
                on_axis.setdefault(axis, sizes[dim])
        return {**{dim: sizes[dim] for dim in [*self.fixed, *self.free]}, **self.set_by(stage)}


def _unused(choice: Sequence[int], taken: set[int]) -> Iterator[int]:
    return (size for size in chain(choice, count(max(choice) + 1)) if size not in taken)


def _formula(name: str) -> ast.expr | None:
    if name.startswith("total_"):  # as ONNX Runtime's exports of language models have it
        name = f"past_{name.removeprefix('total_')} + {name.removeprefix('total_')}"
    if len(name) > _LONGEST_FORMULA or name.isidentifier():
        return None
    try:
        return ast.parse(name.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _evaluated(formula: ast.expr, sizes: Sizes) -> int:
    """A KeyError unless it is whole-number arithmetic on known dimensions."""
    match formula:
        case ast.Name(name):
            return sizes[name]
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(left, sign, right):
            return _ARITHMETIC[type(sign)](_evaluated(left, sizes), _evaluated(right, sizes))
    raise KeyError(formula)
