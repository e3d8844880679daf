"""`inspector steps`, `inspector check` and `inspector diff`."""

from argparse import Namespace
from functools import partial

from inspector.api import traces
from inspector.commands.arguments import placed_model, verdict_keywords
from inspector.commands.output import check_destinations, hand_over
from inspector.reports.as_json import check_json, json_text, steps_json
from inspector.reports.html import report_page
from inspector.reports.traces import trace_heading
from inspector.statuses import NOTHING_FOUND

_MOST_STEPS_LISTED = 40


def steps(arguments: Namespace) -> int:
    trace = traces.trace(placed_model(arguments), arguments.passes)
    if arguments.json:
        print(json_text(steps_json(trace.record)))
    else:
        print(*trace_heading(trace.record), *trace, *(f"refused: {refusal}" for refusal in trace.refusals), sep="\n")
    return NOTHING_FOUND


def check(arguments: Namespace) -> int:
    check_destinations(arguments)
    return _checked(traces.trace(placed_model(arguments), arguments.passes), arguments)


def diff(arguments: Namespace) -> int:
    check_destinations(arguments)
    trace = traces.diff(arguments.before, arguments.after, providers=arguments.providers)
    if not arguments.json:
        print(*trace[:_MOST_STEPS_LISTED], sep="\n")
        if len(trace) > _MOST_STEPS_LISTED:
            print(f"… and {len(trace) - _MOST_STEPS_LISTED:,} more; --json lists all.")
        print()
    return _checked(trace, arguments)


def _checked(trace: traces.Trace, arguments: Namespace) -> int:
    report = trace.check(arguments.inputs, ort=bool(arguments.ort), **verdict_keywords(arguments))
    print(json_text(check_json(report.record)) if arguments.json else report)
    firsts = (finding.steps[0] for finding in report.record.findings)
    repros = {f"step-{index + 1}": report[index].repro for index in firsts}
    return hand_over(arguments, report.record.exit_status, partial(report_page, report.record), repros)
