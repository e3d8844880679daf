"""The steps that passes take, and the report on all of them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, overload

from inspector.api.graphs import Graph, Providers, load
from inspector.api.options import Columns, Options
from inspector.api.results import Result
from inspector.api.steps import Step, Verdict
from inspector.backends.numpy import Numpy
from inspector.checking import report
from inspector.checking.checker import Checker
from inspector.diffing.conversions import with_conversions
from inspector.diffing.model_diff import read_second, steps_between
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.graph import core
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.passes.catalogue import DEFAULT_PASSES
from inspector.reports.checks import report_text
from inspector.reports.traces import trace_text
from inspector.rewriting import records
from inspector.rewriting.driver import PassError, run_passes
from inspector.rewriting.proposals import Pass, Refusal, Sweep, as_sweep
from inspector.tools.choosing import Passes, chosen_passes
from inspector.wording import printable


class Report(Result, Sequence[Verdict]):
    """One verdict per step, in order."""

    record: report.Report

    def __init__(self, steps: Sequence[Step], record: report.Report) -> None:
        self.record = record
        self._verdicts = list(map(Verdict, steps, record.verdicts))

    @property
    def findings(self) -> list[Verdict]:
        return [verdict for verdict in self._verdicts if verdict.is_finding]

    def __len__(self) -> int:
        return len(self._verdicts)

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> list[Verdict]: ...
    def __getitem__(self, index: Any) -> Verdict | list[Verdict]:
        return self._verdicts[index]

    def __repr__(self) -> str:
        return report_text(self.record)


class Trace(Sequence[Step]):
    """Every step of some passes over one model. Indices start at 0; the screen and the commands count from 1."""

    def __init__(self, record: records.Trace, reference: Numpy) -> None:
        self.record, self.reference = record, reference

    @cached_property
    def _graphs(self) -> list[Graph]:
        return [Graph(self.record.graph_at(position), self.reference) for position in range(len(self) + 1)]

    @cached_property
    def _steps(self) -> list[Step]:
        return [Step(self.record, step, *self._graphs[step.index : step.index + 2]) for step in self.record.steps]

    @property
    def result(self) -> Graph:
        return self._graphs[-1]

    @property
    def refusals(self) -> list[Refusal]:
        """The rewrites that nearly applied, each with its `pass_name`, `nodes`, `gate` and `why`."""
        return list(self.record.refusals)

    def check(
        self,
        inputs: Inputs | None = None,
        *,
        dims: Mapping[str, int] | None = None,
        rtol: float | None = None,
        output_rtol: float | None = None,
        ort: bool = False,
        on: Columns | None = None,
        min_cosine: float | None = None,
    ) -> Report:
        """One verdict per step.

        Without `inputs` they are generated, and `dims` sets their symbolic dimensions. `rtol` and `output_rtol`
        replace the relative tolerances for a region and for the model's outputs. `on` names back ends to add as
        columns, and `ort` adds both of the installed ONNX Runtime's. `min_cosine` is the budget of a conversion.
        """
        experiment = Options(inputs, dims, rtol, output_rtol, ort, on, min_cosine).experiment(
            self.record.start, self.reference
        )
        return Report(self, Checker(self.record, experiment).report())

    def __len__(self) -> int:
        return len(self.record.steps)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: Any) -> Step | list[Step]:
        return self._steps[index]

    def __repr__(self) -> str:
        return trace_text(self.record)


@wary_of_endless_loops()
def trace(graph: Graph | Source, passes: Passes | None = None, *, providers: Providers | None = None) -> Trace:
    """Runs the passes, by default `cse`, `insert-cast` and `cast`, and records each rewrite.

    If a pass raises or never ends, the `InspectorError` has the steps until then as its `trace`.
    """
    reference = graph.reference if isinstance(graph, Graph) else Numpy()
    chosen = chosen_passes(DEFAULT_PASSES if passes is None else passes, reference)
    try:
        return Trace(run_passes(load(graph, providers).record, chosen), reference)
    except PassError as error:
        error.trace = Trace(error.record, reference)
        raise


@wary_of_endless_loops()
def diff(before: Graph | Source, after: Graph | Source, *, providers: Providers | None = None) -> Trace:
    """The smallest independent rewrites that lead from one model to the other. Each side is placed afresh."""
    first = load(before, providers)
    source = load(first, first.record.model.providers)
    if isinstance(after, Graph):
        target = load(after, first.record.model.providers)
    else:
        target = Graph(read_second(after, first.record), Numpy())
    reference = source.reference
    provenance = f"observed in the second model, {printable(target.record.model.label)}"

    def sweep(graph: core.Graph) -> Sweep:
        return as_sweep(with_conversions(graph, steps_between(graph, target.record, reference)))

    maker = Pass("diff", sweep, provenance=provenance, sees_functions=True, is_repeatable=False)
    return Trace(run_passes(source.record, [maker]), reference)
