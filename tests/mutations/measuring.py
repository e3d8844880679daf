"""What `inspector.diff` says of a case, with the good inputs and without any."""

from dataclasses import dataclass

import onnx

import inspector
from tests.mutations.cases import SOUND, Case
from tests.mutations.editing import graphs, nodes, subgraphs

NOTHING_FOUND, FOUND, INCOMPLETE = 0, 1, 3


@dataclass(frozen=True)
class Answer:
    exit_status: int | None  # `None` if inspector raised
    text: str
    is_at_planted_step: bool = False


@dataclass(frozen=True)
class Result:
    case: Case
    left_out: str = ""
    with_inputs: Answer | None = None
    without_inputs: Answer | None = None

    @property
    def complaints(self):
        """Misses, false alarms, incomplete results and errors."""
        if self.left_out:
            return []
        words = {NOTHING_FOUND: "missed", FOUND: "false alarm", INCOMPLETE: "incomplete", None: "error"}
        expected = NOTHING_FOUND if self.case.group == SOUND else FOUND
        answers = {"with inputs": self.with_inputs, "without inputs": self.without_inputs}
        found = [f"{words[each.exit_status]} {how}" for how, each in answers.items() if each.exit_status != expected]
        if expected == FOUND == self.with_inputs.exit_status and not self.with_inputs.is_at_planted_step:
            found.insert(0, "not at the planted step")
        return found


def measure(case):
    pair = case.pair()
    if left_out := case.why_left_out(pair):
        return Result(case, left_out)
    try:
        trace = inspector.diff(pair.before, pair.after)
    except Exception as error:  # one case must not cost the figures of the rest
        return Result(case, "", Answer(None, repr(error)), Answer(None, repr(error)))
    return Result(case, "", _answer(trace, pair, case.host.inputs), _answer(trace, pair, None))


def _answer(trace, pair, inputs):
    try:
        report = trace.check(inputs)
        text = repr(report)
    except Exception as error:
        return Answer(None, repr(error))
    is_located = inputs is not None and any(is_planted_step(verdict.step, pair) for verdict in report.findings)
    return Answer(_exit_status(report), text, is_located)


def _exit_status(report):
    if hasattr(report, "exit_status"):
        return report.exit_status
    # The first release has none, so this is the rule that its manual gives.
    if report.findings:
        return FOUND
    return INCOMPLETE if any(each.status == "not-run" and not each.proved for each in report) else NOTHING_FOUND


def is_planted_step(step, pair):
    """The step touches a planted node, and at most half of the host's nodes."""
    before, after = (_descriptions(graph.to_onnx()) for graph in (step.before, step.after))
    touched = {*step.removed, *step.added} | {name for name in before if before[name] != after.get(name)}
    of_host = {node.name for node in nodes(pair.before)}
    return not touched.isdisjoint(pair.planted) and len(touched & of_host) <= len(of_host) / 2


def _descriptions(model):
    """By node: its operator, its operands with the values of constants, and its attributes less their nodes."""
    weights = {each.name: each for graph in graphs(model.graph) for each in graph.initializer}

    def operand(name):
        return onnx.numpy_helper.to_array(weights[name]).tobytes() if name in weights else name

    return {
        node.name: (
            node.op_type,
            [*map(operand, node.input)],
            {each.name: each.g.name if each.HasField("g") else each for each in node.attribute},
            [[output.name for output in graph.output] for graph in subgraphs(node)],
        )
        for node in nodes(model)
    }
