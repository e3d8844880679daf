"""A session's optimisers, switched on one after another."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from inspector.backends.runtime import Observation, Runtime

LOAD = "load"  # what the runtime does even with all of them off

_BUNDLE = "Level1_RuleBasedTransformer"
# The log names only the bundle, but each of its rules can be switched off.
_RULES = (
    *("EliminateIdentity", "EliminateSlice", "UnsqueezeElimination", "EliminateDropout", "ExpandElimination"),
    *("CastElimination", "PreShapeNodeElimination", "NoopElimination", "DivMulFusion", "FuseReluClip"),
    *("GemmSumFusion", "GemmTransposeFusion", "NotWhereFusion", "ConvAddFusion", "ConvMulFusion", "ConvBNFusion"),
    *("Pad_Fusion", "MatMul_BatchNormalization_Fusion", "LabelEncoderFusion"),
)


@dataclass(frozen=True)
class Optimisers:
    runtime: Runtime
    stages: Sequence[str]  # those that changed the model, in the order in which they first did
    others: Sequence[str]

    @staticmethod
    def of(runtime: Runtime, seen: Observation) -> "Optimisers":
        """A session that does not load leaves no whole log, so then each of them counts."""
        has_loaded = not (seen.fault and seen.fault.stage == "load")
        ran = seen.optimisers if has_loaded else runtime.on_any_model().optimisers
        fired = dict.fromkeys(name for name, modified in ran if modified or not has_loaded)
        stages = [stage for name in fired for stage in ((name, *_RULES) if name == _BUNDLE else (name,))]
        stages = [stage for stage in stages if stage not in runtime.settings.disabled]
        return Optimisers(runtime, stages, sorted({name for name, _ in ran} - {*stages}))

    def with_only(self, kept: Collection[str]) -> Runtime:
        """With all of them, it is the session itself."""
        off = [stage for stage in self.stages if stage not in kept]
        return self.runtime.without(*off, *self.others) if off else self.runtime

    def with_first(self, number: int) -> Runtime:
        return self.with_only(self.stages[:number])

    def needed_for(self, shows: Callable[[Runtime], bool]) -> list[str]:
        """By bisection, a set of which none can be spared. The session itself must show the symptom."""
        needed: list[str] = []
        end = len(self.stages)
        while end and not shows(self.with_only(needed)):
            end = bisect_left(range(1, end), True, key=lambda n: shows(self.with_only([*self.stages[:n], *needed])))
            needed.insert(0, self.stages[end])
        return needed


def last_to_act(needed: Sequence[str], seen: Observation) -> str:
    """Of those that a symptom needs together, the others only prepare the way. `seen` is of a session with them."""
    named = [name for name in needed if name != _BUNDLE or not {*needed} & {*_RULES}]
    turns = {name: turn for turn, (name, modified) in enumerate(seen.optimisers) if modified}
    unlogged = len(seen.optimisers)  # it ended the session
    return max(reversed(named), key=lambda name: turns.get(_BUNDLE if name in _RULES else name, unlogged))
