"""The figures, as Markdown."""

from tests.mutations.cases import GROUPS, SOUND
from tests.mutations.hosts import TYPES
from tests.mutations.measuring import FOUND, INCOMPLETE


def tables(results):
    for group in GROUPS:
        columns = ["mutants", "left out", "with inputs: found", "at the planted step", "without inputs: found"]
        yield from _table(group, columns, _found, results)
    columns = ["rewrites", "left out", "with inputs: alarms", "incomplete", "without inputs: alarms", "incomplete"]
    yield from _table(SOUND, columns, _alarms, results)


def _table(group, columns, figures, results):
    results = [each for each in results if each.case.group == group]
    if not results:
        return
    rows = {}
    for each in results:
        rows.setdefault(each.case.family, []).append(each)
    rows |= {name: [each for each in results if each.case.type_name == name] for name in TYPES}
    if group != SOUND:
        rows["alone"] = [each for each in results if not each.case.is_mixed]
        rows["mixed"] = [each for each in results if each.case.is_mixed]
    yield _line(group, *columns, "errors")
    yield "|---" * (len(columns) + 2) + "|"
    for label, members in (rows | {"**all**": results}).items():
        kept = [each for each in members if not each.left_out]
        errors = sum(None in (each.with_inputs.exit_status, each.without_inputs.exit_status) for each in kept)
        if kept:
            yield _line(label, len(kept), len(members) - len(kept), *figures(kept), errors)
    yield ""


def _line(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def _found(results):
    counts = [
        sum(each.with_inputs.exit_status == FOUND for each in results),
        sum(each.with_inputs.is_at_planted_step for each in results),
        sum(each.without_inputs.exit_status == FOUND for each in results),
    ]
    return [f"{count} ({count / len(results):.1%})" for count in counts]


def _alarms(results):
    given = [each.with_inputs.exit_status for each in results]
    generated = [each.without_inputs.exit_status for each in results]
    return [statuses.count(status) for statuses in (given, generated) for status in (FOUND, INCOMPLETE)]
