"""Runs a region before and after, on numpy and on each back end. Rows that differ blame the step; columns, a kernel."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from inspector.backends.backend import Backend
from inspector.backends.columns import Outcome, run_column, worst_outcome
from inspector.backends.experiment import Experiment
from inspector.backends.numpy import Numpy
from inspector.backends.wgsl import Wgsl
from inspector.checking.liberties import WHAT_CHANGES, changes_liberties, on_runtime
from inspector.checking.region import Region, Row
from inspector.checking.rows import compare_rows, first_to_part
from inspector.errors import NodeFailedError
from inspector.evaluation.borrowing import REFERENCE
from inspector.evaluation.dispatch import OUR_NUMPY, OUR_WGSL
from inspector.evaluation.runs import Failure, Fragment, Run
from inspector.graph.tensors import Tensor
from inspector.graph.types import Value
from inspector.grouping import grouped
from inspector.inputs.given import as_taken_by
from inspector.numerics.differences import Difference, compare_all
from inspector.numerics.tolerances import Tolerance
from inspector.placement.providers import CPU, WEBGPU
from inspector.statuses import BROKEN, CHANGED, NOT_RUN, ROUNDING, SAME, StepStatus

Cell = tuple[str, str]  # a row, and the name of a back end
_ROWS: tuple[Row, ...] = ("before", "after")
_LARGEST_ON_OUR_SHADERS = 64  # nodes; in more, an error that the model amplifies would pass for a kernel's fault


@dataclass(frozen=True, eq=False)
class TwoByTwo:
    inputs: Mapping[str, Value] = field(default_factory=dict)
    on_numpy: Mapping[str, dict[str, Value]] = field(default_factory=dict)  # by row, what leaves the region
    kernels: Mapping[str, str] = field(default_factory=dict)  # whose CPU kernel ran each node
    status: StepStatus = NOT_RUN
    difference: Difference | None = None
    why: str = ""  # if the numpy column did not run to the end
    parting: tuple[tuple[str, float], ...] = ()  # the first inner tensors that differ, with their errors
    outcomes: Mapping[Cell, Outcome] = field(default_factory=dict)  # of each other cell against numpy's in its row
    is_excused: bool = False  # see `Rows`
    untested: str = ""  # likewise
    entered: frozenset[tuple[Row, str]] = frozenset()  # the subgraphs of the region's own nodes that ran
    shown_on: Backend | None = None  # the runtime whose rows give the status, where numpy's cannot

    @cached_property
    def cells(self) -> Mapping[Cell, dict[str, Value]]:
        """A cell that was not run is empty. The four of numpy and WebGPU are always there."""
        empty: dict[Cell, dict[str, Value]] = {(row, column): {} for row in _ROWS for column in (CPU, WEBGPU)}
        on_numpy = {(row, str(CPU)): values for row, values in self.on_numpy.items()}
        return empty | on_numpy | {cell: dict(outcome.values) for cell, outcome in self.outcomes.items()}

    @property
    def headings(self) -> dict[str, str]:
        """By column."""
        others = {column: outcome.backend.label for (_, column), outcome in self.outcomes.items()}
        return {CPU: Numpy.label, WEBGPU: Wgsl.label} | others

    @property
    def own_kernels(self) -> tuple[str, ...]:
        """Those that ran in place of ours, in any column."""
        labels = {*self.kernels.values(), *(k for outcome in self.outcomes.values() for k in outcome.kernels.values())}
        return tuple(sorted(labels - {OUR_NUMPY, OUR_WGSL, REFERENCE}))

    @property
    def nbytes(self) -> int:
        values = [*self.inputs.values(), *(value for cell in self.cells.values() for value in cell.values())]
        return sum(value.nbytes for value in values if isinstance(value, np.ndarray))


def run_region(
    region: Region, inputs: Mapping[str, Value], experiment: Experiment, defined_only: bool = False
) -> TwoByTwo:
    runs: dict[str, Run] = {}
    for row, side in region.sides.items():
        run = experiment.reference.run(side, _as_given_to(side, inputs))
        if isinstance(run, Failure):
            is_broken = row == "after" and isinstance(run.error, NodeFailedError)
            result = TwoByTwo(status=BROKEN if is_broken else NOT_RUN, why=str(run.error))
            break
        runs[row] = run
    else:
        rows = compare_rows(runs["before"], runs["after"], experiment, defined_only)
        parting = first_to_part(runs["before"], runs["after"], experiment.tolerances)
        result = TwoByTwo(
            status=rows.difference.status,
            difference=rows.difference,
            parting=parting,
            is_excused=rows.is_excused,
            untested=rows.untested,
        )
    backends = experiment.backends if runs else ()
    if result.status == CHANGED:
        result = _on_lender(region, runs, experiment) or result
    elif result.status in (SAME, ROUNDING) and changes_liberties(runs["before"], runs["after"]):
        result = _with_liberties(result, runs, experiment)
    return replace(
        result,
        inputs=inputs,
        on_numpy={row: run.results for row, run in runs.items()},
        kernels={name: kernel for run in runs.values() for name, kernel in run.kernels.items()},
        entered=frozenset((row, scope) for row in _ROWS if row in runs for scope in runs[row].entered),
        outcomes={**_outcomes(backends, region, runs, experiment), **result.outcomes},
    )


def worst_by_column(outcomes: Iterable[Outcome]) -> dict[str, Outcome]:
    columns = grouped(outcomes, lambda outcome: outcome.backend.name)
    return {column[0].backend.name: worst_outcome(column).without_values() for column in columns}


def _on_lender(region: Region, runs: Mapping[str, Run], experiment: Experiment) -> TwoByTwo | None:
    """Where one side borrows a runtime's kernel, it may be that kernel that differs, and not the step."""
    lender = experiment.reference.fallback
    if lender is None or not any(str(lender) in run.kernels.values() for run in runs.values()):
        return None
    outcomes = _outcomes([lender], region, runs, experiment)
    old, new = (outcomes[row, lender.name].values or runs[row].results for row in _ROWS)
    difference = compare_all(old, new, lambda _: Tolerance(0.0))
    if difference.status != SAME:
        return None
    if not any(outcome.is_finding for outcome in outcomes.values()):  # so the two kernels only round differently
        old, new = (runs[row].results for row in _ROWS)
        rounded = compare_all(old, new, lambda _: Tolerance(0.0, math.inf, covers_integers=True))
        return TwoByTwo(status=ROUNDING, difference=rounded, outcomes=outcomes) if rounded.status == ROUNDING else None
    why = f"That is on {lender}, whose kernel stands in where numpy has none."
    return TwoByTwo(status=SAME, difference=difference, why=why, outcomes=outcomes, is_excused=True)


def _with_liberties(result: TwoByTwo, runs: Mapping[str, Run], experiment: Experiment) -> TwoByTwo:
    if isinstance(found := on_runtime(runs["before"], runs["after"], experiment), str):
        return replace(result, untested=f"{WHAT_CHANGES} {found}")
    if found.difference.status == SAME:
        return result
    outcomes = {(row, found.backend.name): replace(each, failure=None) for row, each in found.outcomes.items()}
    why = f"That is on {found.backend}. {WHAT_CHANGES}"
    result = replace(result, status=found.difference.status, difference=found.difference, why=why)
    return replace(result, outcomes=outcomes, shown_on=found.backend)


def _as_given_to(side: Fragment, inputs: Mapping[str, Value]) -> dict[str, Value]:
    given = {name: inputs[name] for name in side.inputs if name in inputs}
    # Where the caller has not overridden an initializer, each side has its own default.
    defaults = {name for name, value in given.items() if isinstance(value, Tensor) and name in side.graph.initializers}
    return as_taken_by(side.graph, {name: value for name, value in given.items() if name not in defaults})


def _outcomes(
    backends: Sequence[Backend], region: Region, runs: Mapping[str, Run], experiment: Experiment
) -> dict[Cell, Outcome]:
    return {(row, each.name): _outcome(each, region, row, runs, experiment) for row in _ROWS for each in backends}


def _outcome(backend: Backend, region: Region, row: Row, runs: Mapping[str, Run], experiment: Experiment) -> Outcome:
    if backend.is_ours and max(len(side.nodes) for side in region.sides.values()) > _LARGEST_ON_OUR_SHADERS:
        return Outcome(backend, NOT_RUN, "The region is too large to blame a kernel by it: use `compare`.")
    if (expected := runs.get(row)) is None:
        return Outcome(backend, NOT_RUN, f"{row.capitalize()} the step, the region did not run on numpy.")
    outcome = run_column(backend, expected, experiment)
    return replace(outcome, failure=None) if outcome.failure else outcome  # its traceback holds the values
