"""The explorers of tensors. Python keeps the values, and sends a summary of the pair that is chosen."""

from functools import partial

from inspector.drawing.values import Payload, summary
from inspector.evaluation.values import on_host
from inspector.graph.types import Value
from inspector.widgets.jobs import Jobs
from inspector.widgets.worker import is_superseded

Pairs = dict[str, dict[str, Value]]  # by heading, one value or two by label


class Explorers:
    """Each goes by the name of its trait."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._offered: dict[str, tuple[Payload, Pairs]] = {}

    def offer(self, trait: str, subject: Payload, pairs: Pairs) -> None:
        """`subject` says what they belong to. If that is as before, so is the choice."""
        with self._jobs.lock:
            if is_superseded():
                return
            self._offered[trait], shown = (subject, pairs), self._jobs.published(trait)
            is_kept = subject.items() <= shown.items() and shown["pair"] in pairs
            self.choose(trait, shown["pair"] if is_kept else next(iter(pairs), ""))

    def withdraw(self) -> None:
        with self._jobs.lock:
            for trait in self._offered:
                self._jobs.submit(trait, None)
                self._jobs.publish(trait, {})
            self._offered.clear()

    def choose(self, trait: str, pair: str, leading: list[int] | None = None) -> None:
        with self._jobs.lock:
            if trait in self._offered and (pair in self._offered[trait][1] or not pair):
                self._jobs.submit(trait, partial(self._summarise, trait, *self._offered[trait], pair, leading))

    def _summarise(self, trait: str, subject: Payload, pairs: Pairs, pair: str, leading: list[int] | None) -> None:
        shown = summary({label: on_host(value) for label, value in pairs[pair].items()}, leading) if pair else None
        self._jobs.publish(trait, {**subject, "pairs": list(pairs), "pair": pair, "summary": shown})
