"""What a step does to the model's inputs and outputs. No value shows that a caller's code has stopped working."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from inspector.graph.core import Graph
from inspector.graph.interface import Shape, fits, named_inputs, named_outputs, overridable
from inspector.graph.types import TensorType
from inspector.inputs.chosen import ChosenInputs
from inspector.rewriting.records import Step
from inspector.wording import listed, quoted


@dataclass(frozen=True)
class Frozen:
    """An input that takes fewer shapes than it did."""

    key: str
    name: str
    old: TensorType
    new: TensorType

    @property
    def text(self) -> str:
        return f"The input {quoted(self.name)} now takes only {self.new}, and no longer every {self.old}."

    def why_refused(self, inputs: ChosenInputs) -> str | None:
        value = inputs.values.get(self.key)
        if isinstance(value, np.ndarray) and not fits(value.shape, self.new.shape):
            return f"{self.text} It refuses {inputs.label}, where it has shape {list(value.shape)}."
        if inputs.are_users:
            return None
        fixed = inputs.generator.dims if inputs.generator else {}
        if not fits(_with_sizes(self.old.shape, fixed), self.new.shape):
            return f"{self.text} If that is meant, give inputs or dimensions of that size."
        return None


@dataclass(frozen=True)
class Narrowing:
    """Calls that the model took before the step, and refuses after it."""

    frozen: tuple[Frozen, ...]
    folded: Mapping[str, str]  # the defaults that can no longer be overridden: their keys, by name
    misdeclared: str | None = None  # a declared shape that does not hold for every call; a runtime may trust it

    @property
    def text(self) -> str:
        sentences = [each.text for each in self.frozen[:1]]
        if others := [each.name for each in self.frozen[1:]]:
            sentences.append(f"The same goes for {listed(others)}.")
        if self.folded:
            sentences.append(f"A caller can no longer override {listed(self.folded)}.")
        return " ".join(filter(None, [*sentences, self.misdeclared]))

    def why_refused(self, inputs: ChosenInputs) -> str | None:
        """A sentence, if that is a finding on this sample. Generated inputs stand for any call."""
        if why := next(filter(None, (each.why_refused(inputs) for each in self.frozen)), None):
            return why
        if self.folded and inputs.generator is not None:
            return f"A caller can no longer override {listed(self.folded)}. If none does, give your inputs."
        if fed := [name for name, key in self.folded.items() if key in inputs.values]:
            return f"A caller can no longer override {listed(fed)}, as {inputs.label} do."
        return None


def narrowing_of(step: Step) -> Narrowing | None:
    before, after = step.before, step.after
    misdeclared = _misdeclared_shape(step)
    if before.model is after.model and not misdeclared:
        return None
    old, new = named_inputs(before), named_inputs(after)
    kept = (Frozen(key, name, before.type(key), after.type(new[name])) for name, key in old.items() if name in new)
    frozen = tuple(each for each in kept if not fits(each.old.shape, each.new.shape))
    gone = {name: key for name, key in old.items() if name not in new or _is_only_listed(step, key)}
    folded = {name: key for name, key in gone.items() if overridable(before, key)}
    return Narrowing(frozen, folded, misdeclared) if frozen or folded or misdeclared else None


def _is_only_listed(step: Step, key: str) -> bool:
    """The step keeps the default's value, and takes the model to an IR version in which none can be fed."""
    old, new = step.before.initializers.get(key), step.patch.initializers.get(key)
    return bool(old and new and old.tensor == new.tensor) and not overridable(step.after, key)


def _misdeclared_shape(step: Step) -> str | None:
    """ONNX Runtime loads such a model, but its optimisers fold a Shape by what is declared."""
    for name, declared in () if step.patch.nodes else step.patch.types.items():
        if not fits((actual := step.after.type(name)).shape, declared.shape):
            return f"{quoted(name)} is declared {declared}, but it is {actual}. A runtime may trust the declaration."
    return None


def broken_calls(step: Step) -> str | None:
    """How the step changes the interface for every caller."""
    before, after = step.before, step.after
    if before.model is after.model and not any(map(before.is_input, step.patch.initializers)):
        return None
    return " ".join([*_input_changes(before, after), *_output_changes(before, after)]) or None


def _input_changes(before: Graph, after: Graph) -> Iterator[str]:
    old, new = named_inputs(before), named_inputs(after)
    needed, needs = (
        {name: key for name, key in named.items() if key not in graph.initializers}
        for graph, named in [(before, old), (after, new)]
    )
    lost = {name: key for name, key in needed.items() if name not in new}
    yield from _lost_or_renamed("input", lost, new)
    if added := [name for name, key in needs.items() if name not in needed and key not in lost.values()]:
        yield f"The model now needs a value for {_the('input', added)}."
    yield from _reordered("input", needed, needs)
    yield from _retyped("input", before, old, after, new)


def _output_changes(before: Graph, after: Graph) -> Iterator[str]:
    old, new = named_outputs(before), named_outputs(after)
    yield from _lost_or_renamed("output", {name: key for name, key in old.items() if name not in new}, new)
    names = list(new)
    last_kept = max((position for position, name in enumerate(names) if name in old), default=0)
    if ahead := [name for name in names[:last_kept] if name not in old and new[name] not in old.values()]:
        yield f"The model gains {_the('output', ahead)} ahead of {quoted(names[last_kept])}, which so changes place."
    yield from _reordered("output", old, new)
    yield from _retyped("output", before, old, after, new)


def _lost_or_renamed(noun: str, lost: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    names = {key: name for name, key in new.items()}
    if dropped := [name for name, key in lost.items() if key not in names]:
        yield f"The model no longer has {_the(noun, dropped)}."
    if renamed := {name: names[key] for name, key in lost.items() if key in names}:
        yield f"The model renames {_the(noun, list(renamed))} to {listed(renamed.values())}."


def _reordered(noun: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for was, now in zip((name for name in old if name in new), (name for name in new if name in old)):
        if was != now:
            yield f"The model's {noun}s change their order: {quoted(now)} now comes before {quoted(was)}."
            return


def _retyped(noun: str, before: Graph, old: Mapping[str, str], after: Graph, new: Mapping[str, str]) -> Iterator[str]:
    for name in filter(new.__contains__, old):
        was, now = (known.container or known.element for known in (before.type(old[name]), after.type(new[name])))
        if was and now and was != now:
            yield f"The {noun} {quoted(name)} changes its type from {was} to {now}."
            return


def _the(noun: str, names: list[str]) -> str:
    return f"the {noun if len(names) == 1 else noun + 's'} {listed(names)}"


def _with_sizes(shape: Shape, sizes: Mapping[str, int]) -> Shape:
    return shape and tuple(sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in shape)
