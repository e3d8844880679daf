"""Generated inputs that differ from the ordinary ones in one respect, so that a fault of that kind can show."""

from collections.abc import Iterator

import numpy as np

from inspector.graph.core import Graph
from inspector.graph.types import BOOL, FLOATING, NUMERIC, SIGNED, Array
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.generated import InputGenerator, as_element
from inspector.inputs.lengths import Stage
from inspector.inputs.roles import Role, role_of
from inspector.inputs.uses import reached
from inspector.operators.operator import operator_of
from inspector.wording import listed, number

_SCALES = (0.1, 1e-3, 30)  # for a Softmax that saturates, an epsilon, and a clip
_UNSATURATED = 0.25  # a saturated Softmax gives most positions no weight, masked or not
_GROWTH = 21  # makes an even length odd, and takes it past 32
_SEVERAL_TOKENS = 5
_MOST_VARIED_ALONE = 3  # each costs a run of the model
_FIRST_OPSET_WITH_NEGATIVE_INDICES = 11


def variations(inputs: ChosenInputs) -> Iterator[ChosenInputs]:
    """The model may reject some, as one that needs two rows does a size of 1."""
    if inputs.generator is None:
        return
    others = list(map(inputs.drawn_by, inputs.generator.at_other_stages()))
    yield from others if inputs.generator.given else ()  # or else each is a sample of its own
    resizings = (_shrunk, _grown, _continued)
    for vary in (with_padded_masks, _flipped, _overridden, _recounted, *resizings, _from_the_end, _scaled):
        for base in [inputs, *others]:
            assert base.generator
            yield from vary(base, base.generator)


def padded(role: Role, shape: tuple[int, ...], on_the_left: bool, turn: int = 0) -> Array | None:
    """Rows lose different numbers of positions, and none loses all. `None` if there is no room for that."""
    axes = [axis for axis, size in enumerate(shape) if size > 1 and (axis or len(shape) == 1)]
    if not axes or 0 in shape:
        return None
    places, length = np.indices(shape, sparse=True), shape[axes[-1]]
    row = places[0] if axes[-1] else 0
    lost = 1 + (length // 2 - 1 + 3 * turn - row * (1 + length // 8)) % (length - 1)
    position = places[axes[-1]] if on_the_left else length - 1 - places[axes[-1]]
    values = np.where(position < lost, role.mask.hidden, role.mask.kept)
    return as_element(np.broadcast_to(values, shape).copy(), role.element)


def _named(generator: InputGenerator, kind: str) -> dict[str, Role]:
    return {name: role for name, role in generator.roles.items() if role.kind == kind and role.element in NUMERIC}


def _times(inputs: ChosenInputs, generator: InputGenerator, scale: float) -> dict[str, Array]:
    data = {name: role for name, role in _named(generator, "data").items() if inputs.values[name].size}
    floats = {name: role.element for name, role in data.items() if role.element in FLOATING}
    return {name: as_element(inputs.values[name].astype(float) * scale, element) for name, element in floats.items()}


def with_padded_masks(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    for side in ("right", "left"):
        masks = {
            name: values
            for turn, name in enumerate(_named(generator, "mask"))
            if (values := _padded_input(generator, name, side == "left", turn)) is not None
        }
        if masks:
            data = _times(inputs, generator, _UNSATURATED)
            scaled = f" and {listed(data)} scaled by {_UNSATURATED}" if data else ""
            yield inputs.varied(data | masks | generator.counts(masks), f"{listed(masks)} padded on the {side}{scaled}")


def _padded_input(generator: InputGenerator, name: str, on_the_left: bool, turn: int) -> Array | None:
    """The mask of a buffer is padded already, and its sum may be what tells the model the length of the past."""
    shape = generator.shape(name)
    return (
        padded(generator.roles[name], shape, on_the_left, turn)
        if generator.filled(name) in (None, *shape[-1:])
        else None
    )


def _alone_or_together(changes: dict[str, Array]) -> list[dict[str, Array]]:
    return [changes] if len(changes) > _MOST_VARIED_ALONE else [{name: value} for name, value in changes.items()]


def _flipped(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    flags = (name for name, role in generator.roles.items() if role.element == BOOL and role.kind != "flag")
    flags = (name for name in flags if inputs.values[name].size == 1)
    for changes in _alone_or_together({name: np.asarray(~inputs.values[name]) for name in flags}):
        yield inputs.varied(changes, f"{listed(changes)} flipped")


def _overridden(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    """Sizes go apart from the rest, since the model may well reject another."""
    roles = {name: role_of(generator.graph, name) for name in generator.defaults}
    for are_sizes in (False, True):
        names = [name for name, role in roles.items() if (role.kind == "size") == are_sizes]
        others = {name: _other_than(generator.defaults[name], roles[name]) for name in names}
        for changes in _alone_or_together(others):
            yield inputs.varied(
                changes, f"the default{'s' if len(changes) > 1 else ''} of {listed(changes)} overridden"
            )


def _other_than(default: Array, role: Role) -> Array:
    """Signs stay, so that a variance or a scale is still one."""
    if role.kind == "mask":
        other = padded(role, default.shape, on_the_left=False)
        if other is not None and not np.array_equal(other, default):
            return other
    if role.element == BOOL:
        return np.asarray(~default)
    if role.kind == "index":
        return as_element((default.astype(np.int64) + 1) % role.table, role.element)
    if role.element.is_floating:
        wide = default.astype(float)
        if role.kind == "size" and (wide != 1).any():
            return as_element(np.where(wide == 1, wide, 2 * wide), role.element)
        return as_element(np.where(wide == 0, 0.5, wide * (2 if role.kind == "size" else 0.625)), role.element)
    if role.kind == "size" and default.ndim == 1 and (default != default[::-1]).any():
        return default[::-1].copy()  # a shape keeps its product
    return as_element(np.where(default > 1, default - (default > 1), default + (default <= 1)), role.element)


def _recounted(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    """Trip counts and lengths, which are ordinarily all 2."""
    counts = {
        name: as_element(np.resize([5, 3, 4], generator.shape(name)), role.element)
        for name, role in _named(generator, "size").items()
        if not role.element.is_floating
    }
    if counts:
        yield inputs.varied(counts, f"larger numbers in {listed(counts)}")


def _shrunk(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    dimensions = generator.dimensions
    sizes = dimensions.consistent(
        {**generator.sizes, **dict.fromkeys(dimensions.free, 1), **dimensions.set_by(generator.stage)}
    )
    if sizes != generator.sizes:
        yield inputs.drawn_by(generator.resized(sizes)).varied({}, "the smallest sizes")


def _grown(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    dimensions = generator.dimensions
    longer = {dim: generator.sizes[dim] + _GROWTH for dim in dimensions.free if not dimensions.is_batch(dim)}
    sizes = dimensions.consistent({**generator.sizes, **longer, **dimensions.set_by(generator.stage)})
    if sizes != generator.sizes:
        yield inputs.drawn_by(generator.resized(sizes)).varied({}, "longer sizes")


def _continued(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    """As when a long prompt is read in parts. Only then does a causal mask depend on the length of the past."""
    dimensions = generator.dimensions
    if generator.stage == Stage.LATER and (several := dict.fromkeys(dimensions.set_by(Stage.LATER), _SEVERAL_TOKENS)):
        sizes = dimensions.consistent({**generator.sizes, **several})
        yield inputs.drawn_by(generator.resized(sizes)).varied({}, "several tokens after the cache")


def _from_the_end(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    indices = {
        name: as_element(inputs.values[name].astype(np.int64) - role.table, role.element)
        for name, role in _named(generator, "index").items()
        if role.element in SIGNED
        and role.table <= 2 ** (role.element.bits - 1)
        and _may_be_negative(generator.graph, name)
    }
    if indices:
        yield inputs.varied(indices, f"negative indices in {listed(indices)}")


def _may_be_negative(graph: Graph, name: str) -> bool:
    """Not so a batch of tokens: no tokeniser makes negative ones, and fused embeddings rightly count on that."""
    if graph.model.opsets.get("", 0) < _FIRST_OPSET_WITH_NEGATIVE_INDICES:
        return False
    tables = []
    for reader, slot in reached(graph, name, through_all=False):
        operator = operator_of(reader)
        if operator.indices and slot == operator.indices.slot:
            tables.append(reader.inputs[0])
        elif slot not in operator.moves and not operator.reads_only_shapes:
            return False
    is_batch = len(graph.type(name).shape or ()) > 1
    embeds = (table for table in tables if len(graph.type(table).shape or ()) == 2 and not graph.is_input(table))
    return bool(tables) and not (is_batch and any(embeds))


def _scaled(inputs: ChosenInputs, generator: InputGenerator) -> Iterator[ChosenInputs]:
    for scale in _SCALES:
        if data := _times(inputs, generator, scale):
            yield inputs.varied(data, f"{listed(data)} scaled by {number(scale)}", is_extreme=True)
