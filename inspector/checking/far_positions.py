"""Generated inputs that are long enough to reach a position, such as the end of an attention's window."""

from collections.abc import Iterator
from contextlib import suppress

from inspector.checking.region import Region
from inspector.errors import InspectorError
from inspector.inputs.chosen import ChosenInputs
from inspector.inputs.lengths import Stage, total_of
from inspector.inputs.shapes import size_of
from inspector.operators.families.attention_inputs import slots_of

LONGEST_SEQUENCE = 2048
_LONGEST_PAST = 8192  # one token after it costs little


def beyond_windows(region: Region, inputs: ChosenInputs) -> Iterator[ChosenInputs]:
    """Of the windows that the step changes, the shortest: on a shorter sequence it hides nothing."""
    old, new = (
        {
            (name, size)
            for node in side.nodes
            for name in slots_of(node).windows
            if (size := node.attrs.get(name, -1)) > 0
        }
        for side in (region.before, region.after)
    )
    if sizes := [size for _, size in old ^ new]:
        yield from of_length(inputs, min(sizes) + 2, f"a length beyond the window of {min(sizes):,}")


def of_length(inputs: ChosenInputs, length: int, how: str) -> Iterator[ChosenInputs]:
    """A single sequence, if the model's inputs can be so long. A decoder gets its last token after a filled cache."""
    if (generator := inputs.generator) is None:
        return
    dimensions, decoder = generator.dimensions, generator.dimensions.decoder
    sizes = {dim: 1 if dimensions.is_batch(dim) else length for dim in dimensions.free}
    longest = LONGEST_SEQUENCE if length in sizes.values() else 0
    if decoder and decoder.past in sizes and Stage.LATER in dimensions.stages:
        sizes |= dimensions.set_by(Stage.LATER)
        sizes[decoder.past] = max(0, length - size_of(decoder.new, {**generator.sizes, **sizes}))
        longest = _LONGEST_PAST
    elif decoder:
        sizes |= dimensions.set_by(dimensions.stages[0])
    consistent = dimensions.consistent({**generator.sizes, **sizes})
    if length <= (min(longest, total_of(decoder, consistent)) if decoder else longest):
        with suppress(InspectorError):  # it is too large
            yield inputs.drawn_by(generator.resized(consistent)).varied({}, how)
