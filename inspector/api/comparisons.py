"""numpy against WebGPU, node by node."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict, Unpack, overload

from inspector.api.graphs import Graph, load
from inspector.api.kernels import Kernels
from inspector.api.options import Columns, Options
from inspector.api.precision import Ranking, Reference, against
from inspector.api.results import Result
from inspector.comparing import comparison
from inspector.comparing.sampling import compare_nodes
from inspector.errors import InspectorError
from inspector.evaluation.loop_limits import wary_of_endless_loops
from inspector.files import must_be_new
from inspector.graph.sources import Source
from inspector.inputs.given import Inputs
from inspector.reports.comparisons import comparison_text
from inspector.repros.column_cases import node_case
from inspector.repros.folder import Repro, write_repro


class Comparison(Result):
    """What `compare` found. docs/compare.md says how errors are measured."""

    record: comparison.Comparison

    def __init__(self, record: comparison.Comparison) -> None:
        self.record = record

    @property
    def nodes(self) -> Mapping[str, comparison.NodeComparison]:
        """By name, in the order in which they ran."""
        return self.record.nodes

    @property
    def faults(self) -> list[str]:
        """The nodes whose own WebGPU result differs from numpy's on the same inputs, in order."""
        return self.record.faults

    @property
    def ort_faults(self) -> list[str]:
        """With `ort=True`, the nodes on which ONNX Runtime's own kernels differ from numpy's, or crash."""
        return self.record.ort_faults

    @property
    def amplifiers(self) -> list[str]:
        """The sound nodes that greatly enlarge the error that reaches them, in order."""
        return self.record.amplifiers

    @property
    def first_non_finite(self) -> str | None:
        """The first node to make a NaN or an infinity, on either back end."""
        return self.record.first_non_finite

    @property
    def findings(self) -> list[str]:
        """One sentence for each kind of thing that is wrong. Amplified rounding is no finding."""
        return [finding.sentence for finding in self.record.findings]

    def repro(self, folder: str | os.PathLike[str], node: str | None = None) -> Repro:
        """Reduces the finding at this node, by default the first, as `Verdict.repro` does."""
        path = must_be_new(Path(folder), may_be_empty_folder=True)
        return write_repro(node_case(self.record, node), path)

    def __repr__(self) -> str:
        return comparison_text(self.record)


class _Keywords(TypedDict, total=False):
    dims: Mapping[str, int] | None
    rtol: float | None
    output_rtol: float | None
    kernels: Kernels | None
    ort: bool
    on: Columns | None
    min_cosine: float | None


@overload
def compare(
    graph: Graph | Source, inputs: Inputs | None = None, *, reference: None = None, **keywords: Unpack[_Keywords]
) -> Comparison: ...
@overload
def compare(
    graph: Graph | Source, inputs: Inputs | None = None, *, reference: Reference, **keywords: Unpack[_Keywords]
) -> Ranking: ...
@wary_of_endless_loops()
def compare(
    graph: Graph | Source,
    inputs: Inputs | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    output_rtol: float | None = None,
    kernels: Kernels | None = None,
    ort: bool = False,
    on: Columns | None = None,
    reference: Reference | None = None,
    min_cosine: float | None = None,
) -> Comparison | Ranking:
    """Runs every node on numpy and on WebGPU, for its own error and for the error that has built up by then.

    `dims`, `rtol`, `output_rtol`, `ort` and `on` are as for `Trace.check`.

    With a `reference`, the model is held against that instead: against its original, to rank its nodes by harm, or
    against expected tensors by name. Both run on numpy, or on the one runtime `on`. `min_cosine` is the budget.
    """
    model = load(graph, kernels=kernels)
    options = Options(inputs, dims, rtol, output_rtol, ort, on, min_cosine)
    if reference is not None:
        return against(model, reference, options)
    if min_cosine is not None:
        raise InspectorError("The least cosine is a budget against a reference. Give the original as that.")
    return Comparison(compare_nodes(model.record, options.experiment(model.record, model.reference)))
