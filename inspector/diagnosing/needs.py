"""Which of a session's optimisers its symptom needs."""

from collections.abc import Callable
from dataclasses import dataclass

from inspector.backends.optimisers import Optimisers, last_to_act
from inspector.diagnosing.trials import Trial


@dataclass(frozen=True, eq=False)
class Needs:
    trial: Trial
    optimisers: Optimisers
    names: list[str]  # the guilty one first; the others only prepare its way

    @staticmethod
    def of(trial: Trial) -> "Needs":
        optimisers, needed = Optimisers.of(trial.runtime, trial.seen), []
        if not trial.is_like(trial.unoptimised):
            shows = _showing(trial)
            needed = optimisers.needed_for(lambda runtime: shows(trial.on(runtime)))
        guilty = last_to_act(needed, trial.on(optimisers.with_only(needed)).seen) if needed[1:] else None
        return Needs(trial, optimisers, sorted(needed, key=lambda name: name != guilty))

    @property
    def guilty(self) -> str | None:
        return next(iter(self.names), None)

    def before_and_after(self) -> list[Trial]:
        """With only the others on, and with the guilty one too."""
        return [self.trial.on(self.optimisers.with_only(names)) for names in (self.names[1:], self.names)]


def _showing(trial: Trial) -> Callable[[Trial], bool]:
    """Where the model is wrong with optimisation off too, a probe must be nearer to the session than to that."""
    off = trial.unoptimised

    def shows(probe: Trial) -> bool:
        if trial.fault or probe.fault:
            return trial.is_like(probe)
        if probe.is_right:
            return False
        return bool(off.fault) or off.is_right or probe.apart_from(trial) < probe.apart_from(off)

    return shows
