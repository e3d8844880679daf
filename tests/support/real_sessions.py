"""What sessions of ONNX Runtime's WebGPU provider make of models, in the layout for which we predict."""

from pathlib import Path

import onnx

import inspector
from inspector.backends.runtime import Use


def sessions_of(paths):
    """For each model, the provider of each node that it lists, and its number of copies."""
    runtime = inspector.runtime("ort-webgpu", level="disabled", provider_options={"preferredLayout": "NCHW"})
    return [_observed(runtime.session(Path(path), use=Use(is_one_of_many=True, saves=True))) for path in paths]


def _observed(seen):
    assert seen.fault is None
    copies = sum(node.op_type.startswith("Memcpy") for node in onnx.load_from_string(seen.saved).graph.node)
    providers = {name: each.removesuffix("ExecutionProvider").lower() for name, each in seen.assigned.items()}
    return {"providers": providers, "copies": copies}
