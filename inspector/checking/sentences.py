"""A verdict in words."""

from collections.abc import Mapping

from inspector.backends.columns import Outcome
from inspector.checking.proofs import only_gains_precision
from inspector.checking.region import Region
from inspector.checking.structure import Structure
from inspector.checking.trips import TRIPS_ON_BACKENDS
from inspector.checking.two_by_two import TwoByTwo
from inspector.checking.verdict import Verdict
from inspector.placement.providers import WEBGPU
from inspector.rewriting.records import Step
from inspector.statuses import BROKEN, CHANGED, DIFFERS, NOT_RUN, ROUNDING, SAME, StepStatus
from inspector.wording import listed, number, quoted


def explain(region: Region, result: TwoByTwo) -> tuple[StepStatus, str]:
    """The status that one run of the region gives, and its sentence."""
    text = result.difference.text if result.difference else ""
    if result.status in (ROUNDING, CHANGED) and only_gains_precision(region):
        return ROUNDING, f"It only gains precision: {text if result.status == ROUNDING else f'it changes {text}'}."
    by_status = {
        SAME: f"It gives the same bits{text}." if any(result.on_numpy.values()) else "No value leaves the region.",
        ROUNDING: f"It only rounds differently: {text}.",
        CHANGED: f"It changes {text}.",
        BROKEN: "The graph can no longer run.",
        NOT_RUN: "It could not be run.",
    }
    return result.status, f"{by_status[result.status]} {result.why}".strip()


def why_it_breaks(step: Step, structure: Structure) -> str:
    if not structure.lacks_kernel:
        return f"The graph can no longer run. {structure.broken}"
    # ONNX Runtime rewrites after it has placed the nodes. The result of any other pass may be placed afresh.
    session = "The session" if step.maker.tool == "ort" else "A session that keeps this placement"
    return f"{session} cannot start. {structure.broken}"


def headline(verdict: Verdict) -> str:
    """Where the step is sound and a column is not, that comes first."""
    column = verdict.faulty_column
    if column is None or verdict.blames_step:
        return verdict.why
    return webgpu_sentence(verdict.columns) if column.backend.name == WEBGPU else column.why


def webgpu_sentence(columns: Mapping[str, Outcome]) -> str:
    """What our shaders gave, or else why they were not run."""
    if (outcome := columns.get(WEBGPU)) is None:
        return "The region was not run."
    if outcome.difference is None:
        return outcome.obstacle
    if outcome.arbitration:
        return outcome.why
    if outcome.status == DIFFERS:
        return f"WebGPU differs from numpy in {outcome.difference.text}."
    return "WebGPU agrees with numpy, before and after."


def sentences(verdict: Verdict) -> list[str]:
    """The verdict first, then how it is known."""
    lines = [verdict.why]
    if verdict.lacks_kernel:
        lines.append(
            "We know of the missing kernel from ONNX Runtime's tables. "
            "Any values on numpy and WebGPU come from our own kernels, which need no session."
        )
    if verdict.status != NOT_RUN or verdict.awaits_outputs or verdict.unentered:
        lines.append(_checked_on(verdict))
    if verdict.trips > TRIPS_ON_BACKENDS + 1 and not verdict.blames_step and verdict.webgpu != NOT_RUN:
        lines.append(f"Of its {verdict.trips:,} trips, the back ends ran the first {TRIPS_ON_BACKENDS} and the last.")
    on_webgpu = webgpu_sentence(verdict.columns)
    lines.append(f"WebGPU was not run. {on_webgpu}" if verdict.webgpu == NOT_RUN else on_webgpu)
    # A runtime that shows the change still agrees with numpy, within what the step now permits it.
    lines += (
        each.why for each in verdict.further_columns.values() if each.is_finding or not verdict.is_shown_on_runtime
    )
    if verdict.parting:
        parted = ", ".join(f"{quoted(name)} (relative error {number(error)})" for name, error in verdict.parting)
        first = "tensor to part is" if len(verdict.parting) == 1 else "tensors to part are"
        lines.append(f"Inside the region, the first {first} {parted}.")
    if verdict.reference_nodes:
        lines.append(f"On the CPU, onnx.reference ran {listed(verdict.reference_nodes)}.")
    lines += (f"In place of ours, {kernel} ran." for kernel in verdict.own_kernels)
    if verdict.proved:
        lines.append("The step is proved for every input.")
    if verdict.witness and not (verdict.witness.breaks and verdict.status == BROKEN):  # that would only say it again
        lines.append(verdict.witness_sentence)
    return list(filter(None, [*lines, verdict.narrowing]))


def _checked_on(verdict: Verdict) -> str:
    experiment, showing = verdict.experiment, len(verdict.samples_showing)
    if experiment.sample_count == 1 or not showing:
        return f"Checked on {experiment.inputs.label}."
    share = f"{showing:,} of {experiment.sample_count:,} samples"
    return f"It shows on {share}{': ' if showing == 1 else ', first on '}{experiment.inputs.label}."
