"""The steps that passes take."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, overload

from inspector.api.graphs import Graph, Providers, load
from inspector.api.verdicts import Report, Verdict, refusal_lines
from inspector.backends.ort.columns import columns
from inspector.checking.checker import Checker, Progress
from inspector.checking.groups import grouped
from inspector.diffing.model_diff import steps_between
from inspector.drawing.pictures import step_picture
from inspector.graph import core
from inspector.graph.sources import Source
from inspector.inputs.chosen import choose_inputs
from inspector.inputs.given import Inputs
from inspector.numerics.tolerances import Tolerances
from inspector.passes.catalogue import DEFAULT_PASSES
from inspector.rewriting.driver import Change, History, PassError, run_passes
from inspector.rewriting.proposals import Pass, Refusal, Sweep, as_sweep
from inspector.tools.choosing import Passes, chosen_passes
from inspector.wording import count, printable


class Step:
    """One rewrite."""

    def __init__(self, history: History, change: Change, before: Graph, after: Graph) -> None:
        self._history, self._change = history, change
        self.index, self.pass_name, self.why = change.index, change.pass_name, change.why
        self.before, self.after, self.provenance = before, after, change.maker.provenance

    @property
    def removed(self) -> list[str]:
        """The names of the removed nodes and initializers."""
        return list(self._change.removed)

    @property
    def added(self) -> list[str]:
        return list(self._change.added)

    def check(
        self,
        inputs: Inputs | None = None,
        *,
        dims: Mapping[str, int] | None = None,
        rtol: float | None = None,
        output_rtol: float | None = None,
        ort: bool = False,
    ) -> Verdict:
        """Judges this step alone. The arguments are those of `Trace.check`."""
        checker = checker_of(self._history, inputs, dims, rtol, output_rtol, ort)
        return Verdict(self, checker.check([self._change])[0])

    def __repr__(self) -> str:
        return f"step {self.index + 1} ({self.pass_name}): {self.why}"

    def _repr_svg_(self) -> str:
        return step_picture(self._change, [repr(self)])


class Trace(Sequence[Step]):
    """Every step of some passes over one model. Indices start at 0; the screen and the commands count from 1."""

    def __init__(self, history: History) -> None:
        self._history = history

    @cached_property
    def _graphs(self) -> list[Graph]:
        return [Graph(self._history.graph_at(position)) for position in range(len(self) + 1)]

    @cached_property
    def _steps(self) -> list[Step]:
        changes, graphs = self._history.changes, self._graphs
        return [Step(self._history, change, graphs[i], graphs[i + 1]) for i, change in enumerate(changes)]

    @property
    def result(self) -> Graph:
        return self._graphs[-1]

    @property
    def refusals(self) -> list[Refusal]:
        """The rewrites that nearly applied, each with its `pass_name`, `nodes`, `gate` and `why`."""
        return list(self._history.refusals)

    def check(
        self,
        inputs: Inputs | None = None,
        *,
        dims: Mapping[str, int] | None = None,
        rtol: float | None = None,
        output_rtol: float | None = None,
        ort: bool = False,
    ) -> Report:
        """One verdict per step.

        Without `inputs` they are generated, and `dims` sets their symbolic dimensions. `rtol` and `output_rtol`
        replace the relative tolerances for a region and for the model's outputs. `ort` adds the installed
        ONNX Runtime's CPU and WebGPU as columns.
        """
        return self._report(checker_of(self._history, inputs, dims, rtol, output_rtol, ort))

    def _report(self, checker: Checker, progress: Progress | None = None) -> Report:
        judgements = checker.check(self._history.changes, progress)
        verdicts = [Verdict(step, judgement) for step, judgement in zip(self, judgements)]
        return Report(self._heading(), verdicts, checker, checker.check_outputs(judgements))

    def __len__(self) -> int:
        return len(self._history.changes)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: Any) -> Step | list[Step]:
        return self._steps[index]

    def _heading(self) -> list[str]:
        passes = self._history.passes
        summary = f"{count(len(self), 'step')} by {', '.join(each.name for each in passes) or 'no pass'}"
        return [repr(self._graphs[0]), summary, *self._notes()]

    def _notes(self) -> list[str]:
        makers = grouped(self._history.passes, lambda each: each.provenance)
        lines = [f"{', '.join(each.name for each in kind)}: {kind[0].provenance}." for kind in makers]
        return [*lines, *(each.note for each in self._history.passes if each.note)]

    def __repr__(self) -> str:
        kinds = grouped(self._history.changes, lambda change: (change.pass_name, change.kind))
        lines = [f"  {kind[0].pass_name}: {kind[0].kind} × {len(kind):,}" for kind in kinds]
        return "\n".join([*self._heading(), *lines, *refusal_lines(self._history.refusals)])


def checker_of(
    history: History,
    inputs: Inputs | None,
    dims: Mapping[str, int] | None,
    rtol: float | None,
    output_rtol: float | None,
    ort: bool,
) -> Checker:
    return Checker(history, choose_inputs(history.start, inputs, dims), Tolerances(rtol, output_rtol), columns(ort))


def trace(graph: Graph | Source, passes: Passes | None = None, *, providers: Providers | None = None) -> Trace:
    """Runs the passes, by default `cse`, `insert-cast` and `cast`, and records each rewrite.

    If a pass raises or never ends, the `InspectorError` has the steps until then as its `trace`.
    """
    chosen = chosen_passes(DEFAULT_PASSES if passes is None else passes)
    try:
        return Trace(run_passes(load(graph, providers)._core, chosen))
    except PassError as error:
        error.trace = Trace(error.history)
        raise


def diff(before: Graph | Source, after: Graph | Source, *, providers: Providers | None = None) -> Trace:
    """The smallest independent rewrites that lead from one model to the other. Each side is placed afresh."""
    source = load(before, providers)._core
    source, target = (load(each, source.model.providers)._core for each in (Graph(source), after))
    provenance = f"observed in the second model, {printable(target.model.label)}"

    def sweep(graph: core.Graph) -> Sweep:
        return as_sweep(steps_between(graph, target))

    return Trace(run_passes(source, [Pass("diff", sweep, provenance=provenance, is_repeatable=False)]))
