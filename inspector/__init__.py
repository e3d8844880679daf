"""A step debugger for ONNX graph optimisers, in Jupyter."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.api.chains import cast_chain
    from inspector.api.comparisons import Comparison, compare
    from inspector.api.diagnoses import Diagnosis, diagnose
    from inspector.api.graphs import Graph, load, run
    from inspector.api.kernels import kernel
    from inspector.api.precision import fix
    from inspector.api.runtimes import runtime
    from inspector.api.steps import Step, Verdict
    from inspector.api.traces import Trace, diff, trace
    from inspector.errors import InspectorError
    from inspector.rewriting.proposals import Refusal, Rewrite
    from inspector.rewriting.rules import rule
    from inspector.widgets.showing import cast_matrix, show

__all__ = [
    "Comparison",
    "Diagnosis",
    "Graph",
    "InspectorError",
    "Refusal",
    "Rewrite",
    "Step",
    "Trace",
    "Verdict",
    "cast_chain",
    "cast_matrix",
    "compare",
    "diagnose",
    "diff",
    "fix",
    "kernel",
    "load",
    "rule",
    "run",
    "runtime",
    "show",
    "trace",
]

# Each is imported on first use, as onnx and numpy are slow to load and `inspector --help` needs neither.
_NAMES_BY_MODULE = {
    "api.chains": ["cast_chain"],
    "api.comparisons": ["Comparison", "compare"],
    "api.diagnoses": ["Diagnosis", "diagnose"],
    "api.graphs": ["Graph", "load", "run"],
    "api.kernels": ["kernel"],
    "api.precision": ["fix"],
    "api.runtimes": ["runtime"],
    "api.steps": ["Step", "Verdict"],
    "api.traces": ["Trace", "diff", "trace"],
    "errors": ["InspectorError"],
    "rewriting.proposals": ["Refusal", "Rewrite"],
    "rewriting.rules": ["rule"],
    "widgets.showing": ["cast_matrix", "show"],
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"inspector.{module}"), name))
        raise AttributeError(f"module 'inspector' has no attribute {name!r}")
