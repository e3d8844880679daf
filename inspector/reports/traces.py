"""A trace as text."""

from collections.abc import Iterable

from inspector.grouping import grouped
from inspector.operators.functions import is_call
from inspector.reports.common import capped, graph_line, times
from inspector.rewriting.proposals import Refusal, kind_of_refusal
from inspector.rewriting.records import Step, Trace
from inspector.wording import count


def step_line(step: Step) -> str:
    return f"{step_title(step)}: {step.why}"


def step_title(step: Step) -> str:
    return f"step {step.index + 1} ({step.pass_name})"


def trace_text(trace: Trace) -> str:
    kinds = grouped(trace.steps, lambda step: (step.pass_name, step.kind))
    lines = [f"  {kind[0].pass_name}: {kind[0].kind} × {len(kind):,}" for kind in kinds]
    return "\n".join([*trace_heading(trace), *lines, *refusal_lines(trace.refusals)])


def trace_heading(trace: Trace) -> list[str]:
    summary = f"{count(len(trace.steps), 'step')} by {', '.join(each.name for each in trace.passes) or 'no pass'}"
    return [graph_line(trace.start), summary, *trace_notes(trace), *filter(None, [trace.failure])]


def trace_notes(trace: Trace) -> list[str]:
    makers = grouped(trace.passes, lambda each: each.provenance)
    lines = [f"{', '.join(each.name for each in kind)}: {kind[0].provenance}." for kind in makers]
    return [*lines, *(each.note for each in trace.passes if each.note), *trace.remarks, *unseen_functions(trace)]


def unseen_functions(trace: Trace) -> list[str]:
    graph, blind = trace.start, [each.name for each in trace.passes if not each.sees_functions]
    if not blind or not graph.model.functions:
        return []
    calls = sum(is_call(graph, node) for node in graph.nodes.values())
    remark = (
        f"{', '.join(blind)} did not look inside {count(calls, 'call')} of the model's own functions. ONNX Runtime "
        "inlines them before its passes: use the pass `ort`, or onnx.inliner.inline_local_functions first."
    )
    return [remark] if calls else []


def refusal_lines(refusals: Iterable[Refusal]) -> list[str]:
    return capped([[f"refused{times(len(kind))}: {kind[0]}"] for kind in grouped(refusals, kind_of_refusal)])
