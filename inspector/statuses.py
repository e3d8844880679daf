"""The words in which results are given. docs/verdicts.md and docs/compare.md say what each means."""

from typing import Final, Literal

SAME: Final = "same"
ROUNDING: Final = "rounding"
CHANGED: Final = "changed"
BROKEN: Final = "broken"
NOT_RUN: Final = "not-run"
AGREES: Final = "agrees"
DIFFERS: Final = "differs"
CRASHED: Final = "crashed"
FAILS: Final = "fails"
FAULT: Final = "fault"
BOOKKEEPING: Final = "bookkeeping"
CONTAINER: Final = "container"

Closeness = Literal["same", "rounding", "changed"]  # of two values
StepStatus = Literal["same", "rounding", "changed", "broken", "not-run"]
ColumnStatus = Literal["agrees", "differs", "crashed", "not-run"]  # of a back end against numpy
SessionStatus = Literal["agrees", "rounding", "differs", "fails", "not-run"]  # of a whole real session
NodeStatus = Literal["same", "rounding", "fault", "bookkeeping", "container", "not-run"]

NOTHING_FOUND: Final = 0
FOUND: Final = 1
BAD_INPUT: Final = 2
INCOMPLETE: Final = 3


def exit_status_of(has_finding: bool, is_complete: bool) -> int:
    if has_finding:
        return FOUND
    return NOTHING_FOUND if is_complete else INCOMPLETE
