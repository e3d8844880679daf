"""Makes a pass of whatever `passes=` lists."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import onnx

from inspector.backends.backend import backend_named, names_a_runtime
from inspector.backends.numpy import Numpy
from inspector.backends.ort.installed import version
from inspector.backends.runtime import Runtime
from inspector.diffing.conversions import with_conversions
from inspector.diffing.model_diff import read_result, steps_between
from inspector.errors import InspectorError
from inspector.graph.core import Graph
from inspector.graph.writing import to_proto
from inspector.passes.catalogue import pass_named
from inspector.rewriting.proposals import Pass, Sweep, as_sweep
from inspector.tools.session_pass import ort_pass, session_pass

Passes = Iterable[Any] | str | Pass | Runtime | Callable[..., Any]


def chosen_passes(given: Passes, reference: Numpy | None = None) -> list[Pass]:
    if isinstance(given, str):
        given = [name for name in given.split(",") if name.strip()]
    alone = not isinstance(given, Iterable) or hasattr(given, "apply_to_model")
    return [_as_pass(each, reference or Numpy()) for each in ([given] if alone else given)]  # type: ignore[union-attr]


def _as_pass(given: Any, reference: Numpy) -> Pass:
    if isinstance(given, Pass):
        return given
    if isinstance(given, str) and names_a_runtime(given):
        given = backend_named(given)
    if isinstance(given, Runtime):
        return session_pass(given)
    if isinstance(given, str):
        return ort_pass() if given.strip().lower() == "ort" else pass_named(given)
    ir = sys.modules.get("onnx_ir")
    if ir and isinstance(given, ir.passes.PassBase):
        return _ir_pass(type(given).__name__, type(given).__module__, lambda model: given(model).model, reference)
    if ir and hasattr(given, "apply_to_model"):
        name = getattr(given, "name", None) or type(given).__name__
        return _ir_pass(name, "onnxscript", lambda model: (given.apply_to_model(model), model)[1], reference)
    if callable(given) and not isinstance(given, type):
        function = given.func if isinstance(given, partial) else given
        name, module = getattr(function, "__name__", type(function).__name__), getattr(function, "__module__", "")
        importable = (
            function is given and module != "__main__" and getattr(sys.modules.get(module), name, None) is given
        )
        sweep, tool = (
            partial(_through_diff, function=given, reference=reference),
            f"{module}:{name}" if importable else None,
        )
        return Pass(name, sweep, provenance=_observed_in(name, module), is_users=True, sees_functions=True, tool=tool)
    raise InspectorError(
        f"Unknown pass {given!r:.80}. Give a name, an inspector.rule, an instance of an onnx-ir pass, "
        "onnxscript rewrite rules, or a function from ModelProto to ModelProto."
    )


def _ir_pass(name: str, module: str, run: Callable[[Any], Any], reference: Numpy) -> Pass:
    from inspector.tools.ir_recording import sweep_ir  # onnx-ir is an extra

    return Pass(
        name,
        partial(sweep_ir, run=run, reference=reference),
        provenance=_observed_in(name, module),
        is_users=True,
        sees_functions=True,
    )


def _observed_in(name: str, module: str | None) -> str:
    package = (module or "__main__").partition(".")[0]
    found = package != "__main__" and package in sys.modules and version(package)
    return f"observed in {name} of {package} {found}" if found and found != "?" else f"observed in your {name}"


def _through_diff(graph: Graph, function: Callable[[onnx.ModelProto], Any], reference: Numpy) -> Sweep:
    result = function(to_proto(graph))
    if not isinstance(result, onnx.ModelProto):
        raise InspectorError(f"It returned {result!r:.60}. Return the ModelProto; for a rule, use inspector.rule().")
    yield from as_sweep(with_conversions(graph, steps_between(graph, read_result(result, graph), reference)))
