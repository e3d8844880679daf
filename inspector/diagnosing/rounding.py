"""When a difference is only rounding: every node is right, and the model amplifies what they round."""

from collections.abc import Iterator

import numpy as np

from inspector.diagnosing.causes import PRECISION, Culprit, Cure, Narrowed
from inspector.diagnosing.cures import against_float16, against_nodes, by_least_widening
from inspector.diagnosing.cutting import Oracle
from inspector.diagnosing.distances import is_about_as_near, is_destroyed
from inspector.diagnosing.expectations import computes_in_float16
from inspector.diagnosing.mismatches import harm_of
from inspector.diagnosing.scanning import Scan
from inspector.diagnosing.trials import Trial
from inspector.numerics.noise import is_numeric
from inspector.operators.operator import permitted_losses
from inspector.wording import count, listed, number, printable, quoted


def too_narrow(trial: Trial) -> Culprit | None:
    """If float16 destroys the result on numpy, and in the session too."""
    expectation = trial.expectation
    if not (expectation.is_too_narrow and computes_in_float16(trial.graph)):
        return None
    return _first_too_narrow(trial) if is_destroyed(expectation.outputs, trial.outputs) else None


def _first_too_narrow(trial: Trial) -> Culprit:
    node = trial.expectation.first_too_narrow()
    why = (
        f"float16 is too narrow at {quoted(node.name)} ({printable(node.op)}). On numpy too, the result is lost "
        "if the nodes up to that one compute in float16, and not if only those before it do."
    )
    return Culprit(PRECISION, [node], why, _by_outputs(trial), by_least_widening)


def why_not_rounding(trial: Trial, found: Scan, where: str) -> str | None:
    """`None` if every node was judged, in a run whose outputs are about as far off as the session's."""
    missed = trial.expectation.missed_by(trial.outputs)
    if found.mismatches and harm_of(found.mismatches):
        return f"{where}, {listed(each.node.name for each in found.mismatches)} did not read what the session exposes."
    if texts := [name for name, value in missed.items() if isinstance(value, np.ndarray) and not is_numeric(value)]:
        return f"No rounding can change {listed(texts)}."
    if not found.obstacles and is_about_as_near(missed, trial.outputs, found.outputs):
        return None
    gone = "But with the tensors exposed, the outputs are not wrong in that way."
    return f"{where}, {_cleared(found)}. {found.obstacles[0] if found.obstacles else gone}"


def as_rounding(trial: Trial, found: Scan, where: str) -> Narrowed:
    """It is a cause only if it destroys the result."""
    if found.undefined:
        if trial.expectation.is_too_narrow and any(cure.trial.is_right for cure in against_float16(trial)):
            return Narrowed([_first_too_narrow(trial)])  # a Relu may swallow the NaNs, and leave a likely result
        names = listed(node.name for node in found.undefined)
        return Narrowed(undefined=f"The outputs differ behind {names}, where ONNX leaves the result undefined.")
    amplifier = trial.graph.nodes.get(found.amplifier or "")
    liberal = [node for node in trial.graph.walk() if permitted_losses([node])]
    how = "Their rounding adds up."
    if amplifier:
        how = f"{quoted(amplifier.name)} amplifies their rounding {number(found.gain)} times."
    why = f"{where}, {_cleared(found)}. {how}"
    why += f" By their `accuracy_level`, {count(len(liberal), 'node')} may compute in fewer bits." if liberal else ""
    if not is_destroyed(trial.expectation.missed_by(trial.outputs), trial.outputs):
        return Narrowed(rounding=why, amplifier=amplifier.name if amplifier else None)

    def cures(whole: Trial) -> Iterator[Cure]:
        yield from against_nodes(liberal, whole) if liberal else ()
        yield from by_least_widening(whole)

    nodes = [amplifier] if amplifier else []
    return Narrowed([Culprit(PRECISION, nodes, f"Rounding destroys the result. {why}", _by_outputs(trial), cures)])


def _by_outputs(trial: Trial) -> Oracle:
    return Oracle(trial, judge=lambda part: part.difference)


def _cleared(found: Scan) -> str:
    said = f"each of {count(found.judged, 'node')} is right on the session's own inputs to it"
    names = listed(each.innermost.node.name for each in found.mismatches)
    return f"{said}, but for {names}, whose errors do no harm" if names else said
