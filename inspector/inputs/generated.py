"""Valid values for the inputs that a model's owner did not give."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from inspector import limits
from inspector.casts.edges import edge_values
from inspector.casts.semantics import convert
from inspector.errors import CannotRunError
from inspector.graph.core import Graph
from inspector.graph.lazy import lazy
from inspector.graph.types import BOOL, NUMERIC, UNSIGNED, Array, ElementType, Shape, Value
from inspector.inputs.dimensions import Dimensions
from inspector.inputs.lengths import Stage, counted, stage_at, total_of
from inspector.inputs.reading import required_inputs
from inspector.inputs.roles import Role, role_of
from inspector.inputs.shapes import Sizes, size_of
from inspector.wording import in_bytes, listed

Fit = Callable[["InputGenerator"], Sizes]  # finds sizes on which the model runs

_FIRST_IR_WITH_DEFAULTS = 4  # before it, every weight had to be listed as an input
_BYTES_TO_DRAW = 8  # for each element, as a double
_BYTES_TO_COMPARE = 112  # for each of the largest input: its variations, both sides, and their errors in doubles


class InputGenerator:
    """It never varies what is `given`. `fit` is asked when the sizes are first needed; without it they are plain."""

    def __init__(
        self,
        graph: Graph,
        dims: Mapping[str, int] | None = None,
        given: Mapping[str, Value] | None = None,
        given_label: str = "",
        fit: Fit | None = None,
    ) -> None:
        self.graph, self.given, self._given_label, self._fit = graph, given or {}, given_label, fit
        self.names = [name for name in required_inputs(graph) if name not in self.given]
        self.dimensions = Dimensions(graph, dims or {}, self.given)
        self.dims = {dim: size for dim, size in self.dimensions.fixed.items() if isinstance(dim, str)}  # the user's
        self.roles = {name: role_of(graph, name) for name in self.names}
        self.stage = self.dimensions.stages[0]
        self._admit(self.dimensions.plain(self.stage))

    @lazy
    def sizes(self) -> Sizes:
        return self._fit(self) if self._fit and self.dimensions.free else self.dimensions.plain(self.stage)

    @lazy
    def defaults(self) -> dict[str, Array]:
        """Those that a caller may override, and that the user has not."""
        if self.graph.model.proto.ir_version < _FIRST_IR_WITH_DEFAULTS:
            return {}
        names = (name for name in self.graph.inputs if name in self.graph.initializers and name not in self.given)
        tensors = {name: self.graph.initializers[name].tensor for name in names if self.graph.dtype(name) in NUMERIC}
        return {name: tensor.array for name, tensor in tensors.items() if tensor.is_readable and tensor.size}

    def resized(self, sizes: Sizes) -> "InputGenerator":
        """Raises CannotRunError if the inputs would be too large."""
        self._admit(sizes)
        other = copy.copy(self)
        vars(other)["sizes"] = sizes
        return other

    def at_other_stages(self) -> list["InputGenerator"]:
        """For a decoder: a later token beside a prompt, or the reverse."""
        return [self._at(stage) for stage in self.dimensions.stages if stage != self.stage]

    def _at(self, stage: Stage | None) -> "InputGenerator":
        other = copy.copy(self)
        other.stage = stage
        vars(other).pop("sizes", None)
        return other

    def __str__(self) -> str:
        sizes, decoder = self.dimensions.text(self.sizes), self.dimensions.decoder
        label = f"{self._given_label}, with {listed(self.names)} generated" if self.given else "generated inputs"
        label += f" for {stage_at(decoder, self.sizes)}" if decoder and self.stage else ""
        return f"{label} ({sizes})" if sizes else label

    def label_with(self, variation: str) -> str:
        return f"{self} and {variation}" if self.given else f"{self}, with {variation}"

    def is_free(self, name: str) -> bool:
        """Is any value of its type valid for this input, as far as we can tell?"""
        return name in self.roles and self.roles[name].kind in ("data", "size")

    def shape(self, name: str) -> Shape:
        return self.dimensions.shape(name, self.sizes)

    def ordinary(self) -> dict[str, Value]:
        """With the given ones."""
        random = np.random.default_rng(0)
        values = {name: _ordinary(role, self.shape(name), random) for name, role in self.roles.items()}
        if decoder := self.dimensions.decoder:
            for name in filter(values.__contains__, decoder.masks):
                values[name][..., self.filled(name) :] = self.roles[name].mask.hidden
            for name in filter(values.__contains__, decoder.flags):
                values[name][...] = decoder.flags[name] == (size_of(decoder.past, self.sizes) > 0)
        return {**self.given, **values, **self.counts(values)}

    def filled(self, mask: str) -> int | None:
        """The places of a decoder's mask that stand for tokens. It may be as long as a buffer."""
        decoder = self.dimensions.decoder
        return total_of(decoder, self.sizes) if decoder and mask in decoder.masks else None

    def counts(self, values: Mapping[str, Value]) -> dict[str, Array]:
        """A decoder's positions and lengths, to go with the mask among these values."""
        if (decoder := self.dimensions.decoder) is None:
            return {}
        masks = ((name, self.given.get(name, values.get(name))) for name in decoder.masks)
        kept = (mask == role_of(self.graph, name).mask.kept for name, mask in masks if np.ndim(mask) == 2)
        is_kept = next(kept, None)
        return {
            name: as_element(counted(decoder, name, self.shape(name), self.sizes, is_kept), role.element)
            for name, role in self.roles.items()
            if role.kind == "count"
        }

    def edges(self, most_rounds: int) -> Iterator[dict[str, Value]]:
        """As many sets as it takes for the smallest input to hold each edge value once. Masks stay as they are."""
        rounds = (
            math.ceil(len(edge_values(role.element)) / math.prod(self.shape(name)))
            for name, role in self.roles.items()
            if role.kind == "data" and role.element in NUMERIC and 0 not in self.shape(name)
        )
        ordinary = self.ordinary()
        for turn in range(min(max(rounds, default=1), most_rounds)):
            yield ordinary | {
                name: _edges(role, ordinary[name], turn, position)
                for position, (name, role) in enumerate(self.roles.items())
            }

    def _admit(self, sizes: Sizes) -> None:
        elements = [math.prod(self.dimensions.shape(name, sizes)) for name in self.names]
        if (size := _BYTES_TO_DRAW * sum(elements)) > limits.BYTES.value:
            raise CannotRunError(f"Generating the inputs would take {in_bytes(size)}. {limits.BYTES.cure}")
        # Only what compares runs asks for sizes that fit.
        if self._fit and (size := size + _BYTES_TO_COMPARE * max(elements, default=0)) > limits.BYTES.value:
            raise CannotRunError(
                f"Comparing runs on such generated inputs would take about {in_bytes(size)}. {limits.BYTES.cure}"
            )


def tiled_edges(element: ElementType, shape: Shape, turn: int, position: int) -> Array:
    """Each turn goes on where the last one stopped. Inputs at different positions pair different values."""
    values, size = edge_values(element), math.prod(shape)
    index = np.arange(turn * size, (turn + 1) * size)
    return values[(index + position * (1 + index // len(values))) % len(values)].reshape(shape)


def as_element(values: ArrayLike, element: ElementType) -> Array:
    array = np.asarray(values)
    if element.dtype == object:
        return array.astype(str).astype(object)
    return convert(array, element) if element in NUMERIC else array.astype(element.dtype)


def _ordinary(role: Role, shape: Shape, random: np.random.Generator) -> Array:
    values: Array
    if role.kind == "index":
        values = random.integers(0, role.table, shape)
    elif role.kind == "mask":
        values = np.full(shape, float(role.mask.kept))
    elif role.kind == "size":
        values = np.full(shape, 1 if role.element.is_floating else 2)
    elif role.element.is_floating:
        values = random.standard_normal(shape)
    elif role.element == BOOL:
        values = np.arange(math.prod(shape)).reshape(shape) % 2 == 0
    else:
        values = random.integers(0 if role.element in UNSIGNED or role.element not in NUMERIC else -4, 5, shape)
    return as_element(values, role.element)


def _edges(role: Role, ordinary: Array, turn: int, position: int) -> Array:
    if role.kind == "index":
        ends = np.array([0, role.table - 1])
        return convert(ends[(np.arange(ordinary.size) + turn) % 2].reshape(ordinary.shape), role.element)
    if role.kind == "data" and role.element in NUMERIC:
        return tiled_edges(role.element, ordinary.shape, turn, position)
    return ordinary
