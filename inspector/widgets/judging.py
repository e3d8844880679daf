"""The check of all steps, the verdict on the step shown, and the way from one finding to the next."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from inspector.advice import inspector_command
from inspector.checking.verdict import Verdict
from inspector.drawing.tables import value_pairs
from inspector.kernels.webgpu.adapter import adapter_name
from inspector.progress import checkpoint
from inspector.widgets import editing, panels
from inspector.widgets.explorers import Explorers
from inspector.widgets.jobs import Jobs
from inspector.widgets.sample_view import WhichInputs
from inspector.widgets.session import Session
from inspector.widgets.verdict_panel import verdict_of

_SECONDS_BETWEEN_REPORTS = 0.3


class Judging:
    def __init__(
        self,
        session: Session,
        jobs: Jobs,
        explorers: Explorers,
        go_to_step: Callable[[int], None],
        follow_check: Callable[[], None],
    ) -> None:
        """`follow_check` is called when a verdict may have been reached on other inputs than those shown."""
        self._session, self._jobs, self._explorers = session, jobs, explorers
        self._go_to_step, self._follow_check = go_to_step, follow_check
        self._position, self._inputs, self._is_seeking, self._reported_at = 0, WhichInputs(), False, 0.0
        self._judged: tuple[int, WhichInputs, Verdict] | None = None

    @property
    def verdict(self) -> Verdict | None:
        """On the step and the inputs shown, once there is one."""
        judged = self._judged
        return judged[2] if judged and judged[:2] == (self._position, self._inputs) else None

    def move_to(self, position: int, inputs: WhichInputs) -> None:
        self._is_seeking &= position == self._position
        self._position, self._inputs = position, inputs
        self.drop_edit()
        self._judge_soon()

    def check_all(self) -> None:
        session, jobs = self._session, self._jobs
        jobs.publish("_adapter", adapter_name() or _how_to_get_an_adapter())
        if session.report is None:
            session.check_all(self._report_progress)
        self._follow_check()
        self._judge_soon()
        checkpoint()  # which waits for that, so that no finding is announced beside a verdict that denies it
        jobs.publish("_sweep", panels.summary(session) | {"badges": "".join(session.badges)})
        if self._is_seeking:
            self.next_finding()

    def next_finding(self) -> None:
        """If none is known yet, it goes there once there is one."""
        with self._jobs.lock:
            is_done, positions = self._session.report is not None, self._session.finding_positions
            later = [position for position in positions if position > self._position]
            self._is_seeking = not later and not is_done
            if later or (is_done and positions):
                self._go_to_step((later or positions)[0])
            elif is_done:
                self._jobs.publish("_notice", "There is no step or node at fault to go to.")

    def edit(self, position: int, texts: Mapping[str, str]) -> None:
        if position == self._position and (verdict := self.verdict):
            self._jobs.submit("edit", partial(self._run_edited, verdict, texts))

    def drop_edit(self) -> None:
        self._jobs.submit("edit", None)
        self._jobs.publish("_edited", {})

    def _judge_soon(self) -> None:
        with self._jobs.lock:
            self._jobs.submit("verdict", partial(self._judge, self._position, self._inputs) if self._position else None)

    def _judge(self, position: int, inputs: WhichInputs) -> None:
        judged, is_final = self._session.judge(position, inputs)
        result = judged.values()
        judged = replace(judged, values=lambda: result)
        self._judged = position, inputs, judged
        shown = verdict_of(judged, self._session.known_verdict(position) or judged, result, is_final)
        self._jobs.publish("_verdict", {"position": position, "inputs": editing.fields_of(judged), **shown})
        self._explorers.offer("_step_values", {"position": position}, value_pairs(result))

    def _run_edited(self, verdict: Verdict, texts: Mapping[str, str]) -> None:
        subject = {"position": verdict.step.index + 1, "texts": texts}
        shown, result = editing.run_edited(verdict, texts)
        self._jobs.publish("_edited", subject | shown)
        self._explorers.offer("_edited_values", subject, value_pairs(result))

    def _report_progress(self, checked: int, sample: int) -> None:
        if time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:
            self._reported_at, badges = time.monotonic(), "".join(self._session.badges)
            progress = {"checked": checked, "sample": sample, "seeking": self._is_seeking, "badges": badges}
            self._follow_check()
            self._jobs.publish("_sweep", progress)
            if self._is_seeking:
                self.next_finding()


def _how_to_get_an_adapter() -> str:
    return f"none. To get one, run: {inspector_command('doctor', '--install-software-gpu')}"
