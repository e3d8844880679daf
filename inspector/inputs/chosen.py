"""The inputs to run on: the user's, generated ones, or some of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

from inspector.errors import CannotRunError, InspectorError
from inspector.graph.core import Graph
from inspector.graph.lazy import lazy
from inspector.graph.types import Value
from inspector.inputs.generated import Fit, InputGenerator
from inspector.inputs.given import Inputs, checked_inputs
from inspector.inputs.reading import required_inputs
from inspector.inputs.sources import SampleSource, sample_sources
from inspector.progress import tracked
from inspector.wording import listed, printable


class _Label:
    """A field that is put into words when it is read. A generator's label has its sizes, which may take a run."""

    def __get__(self, instance: Any, owner: Any = None) -> str:
        return "" if instance is None else str(vars(instance)["label"])

    def __set__(self, instance: Any, label: str | InputGenerator) -> None:
        vars(instance)["label"] = label


@dataclass(frozen=True, eq=False)
class ChosenInputs:
    """One sample."""

    values: Mapping[str, Value]
    label: _Label = _Label()
    generator: InputGenerator | None = None  # of all the inputs, or of those that the user left out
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

    def varied(self, changes: Mapping[str, Value], how: str, is_extreme: bool = False) -> "ChosenInputs":
        """`how` goes on from "with". Only for a sample that has a generator."""
        assert self.generator
        label = self.generator.label_with(how)
        return replace(self, values={**self.values, **changes}, label=label, is_extreme=is_extreme)

    def drawn_by(self, generator: InputGenerator) -> "ChosenInputs":
        return replace(self, values=_Ordinary(generator), label=generator, generator=generator)


class _Ordinary(Mapping[str, Value]):
    """A generator's ordinary values, drawn when the first is read."""

    def __init__(self, generator: InputGenerator) -> None:
        self._generator = generator

    @lazy
    def _values(self) -> dict[str, Value]:
        return self._generator.ordinary()

    def __getitem__(self, name: str) -> Value:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._generator.given, *self._generator.names])

    def __len__(self) -> int:
        return len(self._generator.given) + len(self._generator.names)


class Samples(Sequence[ChosenInputs]):
    """All are checked at once. Only the first is kept; any other is read again when it is asked for."""

    def __init__(
        self, graph: Graph, sources: Sequence[SampleSource | None], dims: Mapping[str, int] | None, fit: Fit | None
    ) -> None:
        """A source of `None` is generated, which for a decoder makes two samples: a prompt and a later token."""
        self._graph, self._sources, self._dims, self._fit = graph, sources, dims, fit
        self._first = self._read(0)
        self._stages = self._first.generator.at_other_stages() if self._first.generator and not sources[0] else []
        self._generated: dict[str, None] = {}
        for index in tracked(range(len(sources)), "sample"):
            if generator := self[index].generator:
                self._generated |= dict.fromkeys(generator.names)
        if dims and not self._generated and sources[0]:
            raise InspectorError("Dimensions size generated inputs only. Give every input or dimensions, not both.")

    def __len__(self) -> int:
        return len(self._sources) + len(self._stages)

    @overload
    def __getitem__(self, index: int) -> ChosenInputs: ...
    @overload
    def __getitem__(self, index: slice) -> list[ChosenInputs]: ...
    def __getitem__(self, index: int | slice) -> ChosenInputs | list[ChosenInputs]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if chosen and self._stages:
            return ChosenInputs({}, index=chosen).drawn_by(self._stages[chosen - 1])
        return self._read(chosen) if chosen else self._first

    def __str__(self) -> str:
        if len(self) == 1:
            return self._first.label
        if self._stages:
            return " and ".join(
                [self._first.label, *(str(each).removeprefix("generated inputs ") for each in self._stages)]
            )
        generated = f", with {listed(self._generated)} generated" if self._generated else ""
        return f"your {len(self):,} samples{generated}"

    @property
    def in_short(self) -> str:
        """Without the sizes of each stage."""
        return "generated inputs for a prompt and a later token" if self._stages else str(self)

    def _read(self, index: int) -> ChosenInputs:
        source = self._sources[index]
        if source is None:
            return self._wholly_generated()
        if len(self._sources) == 1:  # the gallery's inputs say that they are not the reader's
            return self._completed(source, getattr(source.given, "inputs_label", "your inputs"), index)
        name = f"{index + 1} ({printable(source.name)})" if source.name else str(index + 1)
        try:
            return self._completed(source, f"your sample {name}", index)
        except InspectorError as error:
            raise InspectorError(f"Sample {name}: {error}") from error

    def _completed(self, source: SampleSource, label: str, index: int) -> ChosenInputs:
        given = checked_inputs(self._graph, source.given)
        sample = ChosenInputs(given, label, index=index)
        if all(name in given for name in required_inputs(self._graph)):
            return sample
        return sample.drawn_by(InputGenerator(self._graph, self._dims, given, label, self._fit))

    def _wholly_generated(self) -> ChosenInputs:
        try:
            return ChosenInputs({}).drawn_by(InputGenerator(self._graph, self._dims, fit=self._fit))
        except CannotRunError as error:
            # What needs no input can still be computed; the rest fails with this reason.
            return ChosenInputs(dict.fromkeys(self._graph.inputs, error), "no inputs", obstacle=error)


def choose_samples(
    graph: Graph, inputs: Inputs | None, dims: Mapping[str, int] | None, fit: Fit | None = None
) -> Samples:
    """Without `fit`, generated inputs have the plain sizes."""
    return Samples(graph, [None] if inputs is None else sample_sources(graph, inputs), dims, fit)


def choose_inputs(
    graph: Graph, inputs: Inputs | None, dims: Mapping[str, int] | None, fit: Fit | None = None
) -> ChosenInputs:
    """The first sample."""
    return choose_samples(graph, inputs, dims, fit)[0]
