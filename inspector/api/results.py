"""What every kind of result can say of itself."""

from abc import ABC, abstractmethod
from typing import Protocol

from inspector.statuses import NOTHING_FOUND


class _Record(Protocol):
    @property
    def complete(self) -> bool: ...

    @property
    def exit_status(self) -> int: ...


class Assertable(ABC):
    @property
    @abstractmethod
    def exit_status(self) -> int: ...

    def assert_ok(self) -> None:
        """Raises an `AssertionError` that reads like the report, unless the exit status is 0."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if self.exit_status != NOTHING_FOUND:
            raise AssertionError(repr(self))


class Result(Assertable):
    """docs/verdicts.md says what exit status 0 promises."""

    record: _Record

    @property
    def complete(self) -> bool:
        """False if anything was neither run nor proved."""
        return self.record.complete

    @property
    def exit_status(self) -> int:
        """What the command would return: 0 for an all-clear, 1 for a finding, 3 if the result is incomplete."""
        return self.record.exit_status
