"""The inputs to run on: the user's, or else generated ones."""

from collections.abc import Mapping
from dataclasses import dataclass

from inspector.errors import CannotRunError, InspectorError
from inspector.graph.core import Graph
from inspector.graph.types import Value
from inspector.inputs.generated import InputGenerator
from inspector.inputs.given import Inputs, checked_inputs


@dataclass(frozen=True, eq=False)
class ChosenInputs:
    """One sample."""

    values: Mapping[str, Value]
    label: str
    generator: InputGenerator | None = None
    obstacle: CannotRunError | None = None  # why none could be generated; it then stands for each value
    index: int = 0  # among the samples; a variation keeps that of the sample that it varies
    is_extreme: bool = False  # chosen to strain the arithmetic, so overflow and lost digits are no finding

    @property
    def are_users(self) -> bool:
        return self.generator is None and self.obstacle is None

    def required(self) -> dict[str, Value]:
        """For a run of the whole model."""
        if self.obstacle:
            raise self.obstacle
        return dict(self.values)


def choose_inputs(graph: Graph, inputs: Inputs | None, dims: Mapping[str, int] | None) -> ChosenInputs:
    if inputs is not None:
        if dims:
            raise InspectorError("Dimensions size generated inputs only. Give inputs or dimensions, not both.")
        # The gallery's inputs say that they are not the reader's.
        return ChosenInputs(checked_inputs(graph, inputs), getattr(inputs, "inputs_label", "your inputs"))
    try:
        generator = InputGenerator(graph, dims)
        return ChosenInputs(generator.ordinary(), str(generator), generator)
    except CannotRunError as error:
        # What needs no input can still be computed; the rest fails with this reason.
        return ChosenInputs(dict.fromkeys(graph.inputs, error), "no inputs", obstacle=error)
