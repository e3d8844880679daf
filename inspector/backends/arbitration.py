"""Where a user's numpy kernel stands in for ours and a back end differs from it, ours says which side is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from inspector.backends.backend import Backend
from inspector.backends.experiment import Experiment
from inspector.evaluation.dispatch import OUR_NUMPY
from inspector.evaluation.runs import Failure, Run
from inspector.graph.types import Value
from inspector.numerics.differences import Difference, compare_all
from inspector.statuses import CHANGED


@dataclass(frozen=True)
class Arbitration:
    stand_ins: tuple[str, ...]  # the labels of the kernels that ran in place of ours
    sentence: str
    blames_stand_ins: bool = False
    blames_backend: bool = False

    @property
    def label(self) -> str:
        return " with ".join(self.stand_ins)


def arbitrate(
    backend: Backend, expected: Run, actual: Run, inputs: Mapping[str, Value], gap: Difference, experiment: Experiment
) -> Arbitration | None:
    """`None` if no kernel stood in. `gap` is from `expected`, the run on numpy, to `actual`, the back end's."""
    graph = expected.fragment.graph
    if not (stand_ins := tuple(sorted({*map(str, graph.model.own_kernels)} & {*expected.kernels.values()}))):
        return None
    found = Arbitration(stand_ins, "")
    parted = f"Going from {found.label} to {backend} changes {gap.text}."
    ours = experiment.reference.run(replace(expected.fragment, graph=graph.with_own_kernels(())), inputs)
    if isinstance(ours, Failure) or str(backend) in ours.kernels.values():  # it cannot vouch for itself
        return replace(found, sentence=f"{parted} We have no third kernel to say which is right.")
    arbiter = "our own numpy kernel"
    if borrowed := sorted({*ours.kernels.values()} - {OUR_NUMPY}):
        arbiter = " with ".join(borrowed)
    tolerance = partial(experiment.tolerance, ours, backend=backend)
    to_stand_in, to_backend = (compare_all(ours.results, run.results, tolerance) for run in (expected, actual))
    match to_stand_in.status == CHANGED, to_backend.status == CHANGED:
        case True, False:
            sentence = f"On the CPU, {found.label} differs from both {arbiter} and {backend}, which agree."
            return replace(found, sentence=f"{sentence} It changes {to_stand_in.text}.", blames_stand_ins=True)
        case False, True:
            return replace(found, sentence=f"{parted} {backend} differs from {arbiter} too.", blames_backend=True)
        case both_differ, _:
            sides = "neither" if both_differ else "both, within tolerance"
            return replace(found, sentence=f"{parted} We cannot say which is right: {arbiter} agrees with {sides}.")
