"""One rewrite, and the verdict on it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from inspector.api.graphs import Graph
from inspector.api.options import Columns, Options
from inspector.api.results import Result
from inspector.backends.ort.runtimes import of_ort
from inspector.checking import verdict
from inspector.checking.checker import Checker
from inspector.checking.report import finding_of
from inspector.checking.sentences import sentences
from inspector.checking.two_by_two import Cell
from inspector.drawing.pictures import step_picture
from inspector.files import must_be_new
from inspector.graph.types import Array
from inspector.inputs.given import Inputs
from inspector.reports.traces import step_line, step_title
from inspector.repros.folder import Repro, write_repro
from inspector.repros.step_cases import step_case
from inspector.rewriting import records


class Step:
    """One rewrite."""

    def __init__(self, trace: records.Trace, record: records.Step, before: Graph, after: Graph) -> None:
        self.record, self.before, self.after = record, before, after
        self.index, self.pass_name, self.why = record.index, record.pass_name, record.why
        self.provenance = record.maker.provenance
        self._trace = trace

    @property
    def removed(self) -> list[str]:
        """The names of the removed nodes and initializers."""
        return list(self.record.removed)

    @property
    def added(self) -> list[str]:
        return list(self.record.added)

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
    ) -> "Verdict":
        """Judges this step alone. The arguments are those of `Trace.check`."""
        options = Options(inputs, dims, rtol, output_rtol, ort, on, min_cosine)
        checker = Checker(self._trace, options.experiment(self._trace.start, self.after.reference))
        return Verdict(self, checker.check([self.record])[0])

    def __repr__(self) -> str:
        return step_line(self.record)

    def _repr_svg_(self) -> str:
        return step_picture(self.record, [repr(self)])


class Verdict(Result):
    """What one step does to the values. docs/verdicts.md says what each status means."""

    record: verdict.Verdict

    def __init__(self, step: Step, record: verdict.Verdict) -> None:
        self.step, self.record = step, record
        self.status, self.webgpu, self.proved = record.status, record.webgpu, record.proved
        self.is_finding, self.sample, self.samples_showing = (
            record.is_finding,
            record.sample,
            list(record.samples_showing),
        )
        self.culprits = record.culprits
        self.columns = {name: outcome.status for name, outcome in record.further_columns.items()}
        self.ort = {name: outcome.status for name, outcome in of_ort(record.columns).items()}

    @cached_property
    def cells(self) -> Mapping[Cell, dict[str, Array]]:
        """By `("before" or "after", column)`, the values that leave the region. Empty if not run."""
        return self.record.values().cells

    @property
    def witness(self) -> dict[str, Array] | None:
        """Region inputs on which a defined result changes or becomes undefined."""
        return dict(self.record.witness.inputs) if self.record.witness else None

    @property
    def why(self) -> str:
        return " ".join(sentences(self.record))

    def repro(self, folder: str | os.PathLike[str]) -> Repro:
        """Reduces this finding, writes it to a new folder, and runs it on the installed ONNX Runtime."""
        path = must_be_new(Path(folder), may_be_empty_folder=True)
        return write_repro(step_case(finding_of([self.record])), path)

    def __repr__(self) -> str:
        return f"{step_title(self.record.step)}: {self.status}. {self.step.why} {self.why}"
