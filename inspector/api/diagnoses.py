"""From the session that a user ships to the cause of its fault."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from inspector.api.graphs import Graph, for_session, load
from inspector.api.options import Options
from inspector.api.results import Result
from inspector.api.runtimes import runtime_named
from inspector.api.traces import Trace, trace
from inspector.backends.backend import Backend
from inspector.diagnosing import causes, diagnosis, rounds
from inspector.diagnosing.releases import History
from inspector.diagnosing.rewrites import Saved
from inspector.errors import InspectorError
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.files import must_be_new
from inspector.graph.lazy import lazy
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.reports.diagnoses import cause_title, diagnosis_text
from inspector.repros.folder import Repro, write_repro
from inspector.repros.session_cases import session_case
from inspector.rewriting.driver import PassError
from inspector.statuses import SessionStatus


class Cause:
    """One cause. `workaround` is code with which the whole model was run again and the cause was gone, or `None`."""

    def __init__(self, record: causes.Cause) -> None:
        self.record, self.nodes, self.sample = record, list(record.nodes), record.sample
        self.kind, self.optimizer, self.why = record.culprit.kind, record.culprit.optimiser, record.culprit.why
        self.workaround = record.workaround.text if record.workaround else None

    def __repr__(self) -> str:
        return f"{cause_title(self.record)}. {self.why}"


class Diagnosis(Result):
    """What `diagnose` found. docs/diagnose.md says what each status and each kind of cause means."""

    record: diagnosis.Diagnosis

    def __init__(self, record: diagnosis.Diagnosis) -> None:
        self.record, self.causes = record, list(map(Cause, record.causes))
        self.status: SessionStatus = record.status
        history = record.history or History()
        self.broke_in, self.fixed_in = history.broke_in, history.fixed_in

    @lazy
    def graph(self) -> Graph:
        """The one that the session runs, with its providers and copies; if it saves none, the model as it loads."""
        with suppress(InspectorError):
            if self.record.trial:
                return Graph(Saved.by(self.record.trial).observed, self.record.experiment.reference)
        return self._loaded

    @property
    def _loaded(self) -> Graph:
        return Graph(self.record.observed, self.record.experiment.reference)

    @lazy
    def trace(self) -> Trace:
        """The session's optimisers, as far as it can save what they make."""
        try:
            return trace(self._loaded, self.record.runtime)
        except PassError as error:
            return error.trace

    def repro(self, folder: str | os.PathLike[str], cause: int | Cause = 0) -> Repro:
        """Reduces one of `causes`, or that of this index, writes it to a new folder, and runs its script."""
        path = must_be_new(Path(folder), may_be_empty_folder=True)
        self.record.runtime.require()
        index = self.causes.index(cause) if isinstance(cause, Cause) else cause
        return write_repro(session_case(self.record, index), path)

    def __repr__(self) -> str:
        return diagnosis_text(self.record)


@wary_of_endless_loops()
def diagnose(
    model: Graph | Source,
    inputs: Inputs | None = None,
    on: str | Backend = "ort-cpu",
    *,
    releases: str | None = None,
    dims: Mapping[str, int] | None = None,
    output_rtol: float | None = None,
    timeout: float | None = None,
) -> Diagnosis:
    """Runs the whole model in a real session, and if that is wrong or fails, finds the causes and workarounds.

    `releases`, as in `"1.22..1.32"`, are searched for the one that broke it and the one that fixed it.
    A session that takes more than `timeout` seconds hangs. `dims` and `output_rtol` are as for `Trace.check`.
    """
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InspectorError(f"A timeout cannot be {timeout!r}. Give a number of seconds above 0.")
    runtime = runtime_named(on)
    graph = load(model, runtime.predicted_providers)
    experiment = Options(inputs, dims, output_rtol=output_rtol).experiment(graph.record, graph.reference)
    file = for_session(model, graph)
    return Diagnosis(rounds.diagnose(graph.record, file, experiment, runtime, timeout, releases))
