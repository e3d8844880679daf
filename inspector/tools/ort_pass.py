"""The pass `ort`: the installed ONNX Runtime's own optimisers, switched on one after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import onnx

from inspector.backends.numpy import Numpy
from inspector.backends.ort import client
from inspector.diffing.model_diff import read_result, steps_between
from inspector.graph.core import Graph
from inspector.graph.writing import to_proto
from inspector.progress import tracked
from inspector.rewriting.proposals import Pass, Sweep

_NOTE = (
    "ort: a CPU session at its default level. An optimiser that fires in several rounds is shown once, "
    "and `load` is what ONNX Runtime does even with all of them off."
)
_BUNDLE = "Level1_RuleBasedTransformer"
# The log names only the bundle, but each of its rules can be switched off.
_RULES = (
    *("EliminateIdentity", "EliminateSlice", "UnsqueezeElimination", "EliminateDropout", "ExpandElimination"),
    *("CastElimination", "PreShapeNodeElimination", "NoopElimination", "DivMulFusion", "FuseReluClip"),
    *("GemmSumFusion", "GemmTransposeFusion", "NotWhereFusion", "ConvAddFusion", "ConvMulFusion", "ConvBNFusion"),
    *("Pad_Fusion", "MatMul_BatchNormalization_Fusion", "LabelEncoderFusion"),
)


def ort_pass() -> Pass:
    return Pass(
        "ort",
        _sweep,
        _NOTE,
        f"observed in {client.required_name()}",
        sees_functions=True,
        tool="ort",
    )


def _sweep(graph: Graph) -> Sweep:
    for stage, saved in tracked(_stages(client.serialised(to_proto(graph))), " optimisers"):
        result = read_result(onnx.ModelProto.FromString(saved), graph)
        for step in steps_between(graph, result, Numpy()):
            graph = yield replace(step, stage=stage)


def _stages(model: bytes) -> Iterator[tuple[str, bytes]]:
    """Each optimiser that changes the model, and the model with it and all before it on."""
    full, log = client.optimise(model, ())
    everything = {name for name, _ in log} | set(_RULES)
    fired = list(dict.fromkeys(name for name, modified in log if modified))
    stages = [stage for name in fired for stage in ((name, *_RULES) if name == _BUNDLE else (name,))]

    @lru_cache(4)
    def with_first(number: int) -> bytes:
        return full if number == len(stages) else client.optimise(model, everything - set(stages[:number]))[0]

    yield "load", with_first(0)
    yield from _changing(stages, 0, len(stages), with_first)


def _changing(
    stages: Sequence[str], start: int, end: int, with_first: Callable[[int], bytes]
) -> Iterator[tuple[str, bytes]]:
    """By bisection, as most of the rules change nothing."""
    if start == end or with_first(start) == with_first(end):
        return
    if end == start + 1:
        yield stages[start], with_first(end)
    else:
        yield from _changing(stages, start, (start + end) // 2, with_first)
        yield from _changing(stages, (start + end) // 2, end, with_first)
