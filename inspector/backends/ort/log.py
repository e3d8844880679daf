"""What the verbose log of an ONNX Runtime session tells."""

import re
from dataclasses import replace

from inspector.backends.runtime import Observation

_OPTIMISER = re.compile(r"GraphTransformer (\S+) modified: (\d)")
_ALL_PLACED = re.compile(r"All nodes (?:have been )?placed on \[(\w+)\]")
_PLACEMENT = re.compile(r"Node\(s\) placed on \[(\w+)\]|VerifyEachNodeIsAssignedToAnEp\]   \S+ \((.*)\)")
_SHADER = "Starting program"
_PREFIX = re.compile(r"^\[ONNXRuntimeError\] : \d+ : ")
# The place in the runtime's source, with the C++ signature that follows it.
_SOURCE = re.compile(
    r"(?:\S*[/\\])?(\w+\.(?:cc|cpp|h):\d+)(?: [^()]*onnxruntime::[^()]*\((?:[^()]|\([^()]*\))*\)( const)?)?"
)
_PATH = re.compile(r"Load model from .*? failed:")
_LONGEST_ERROR = 500


def with_log(seen: Observation, log: str) -> Observation:
    placed, headings = {}, []
    for heading, node in _PLACEMENT.findall(log):
        if heading:
            headings.append(heading)
        elif node and headings:
            placed[node] = headings[-1]
    only = _ALL_PLACED.findall(log)
    return replace(
        seen,
        optimisers=[(name, modified == "1") for name, modified in _OPTIMISER.findall(log)],
        placed=placed,
        only_provider=next(iter(only), None),
        providers=frozenset(headings + only),
        shaders=log.count(_SHADER),
    )


def error_text(raised: str) -> str:
    text = _PATH.sub("", _PREFIX.sub("", " ".join(raised.split())))
    return _SOURCE.sub(r"\1", text)[:_LONGEST_ERROR].rstrip(". ")
