"""What sessions of ONNX Runtime's WebGPU provider make of models. They run apart, as a crash would end the tests."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from inspector.backends.ort.client import environment
from tests.support.checkout import ROOT


def sessions_of(paths):
    """For each model, the provider of each node that it lists, and its number of copies."""
    command = [sys.executable, "-m", __name__, *map(str, paths)]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment(), stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def _observed(path):
    import onnx

    from inspector.backends.ort import worker

    with tempfile.TemporaryDirectory() as folder:
        settings = worker._settings()
        settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        settings.optimized_model_filepath = saved = str(Path(folder, "saved.onnx"))
        assigned = worker._assignment(worker._webgpu_session(path, settings, {"preferredLayout": "NCHW"}))
        copies = sum(
            node.op_type.startswith("Memcpy") for node in onnx.load(saved, load_external_data=False).graph.node
        )
    providers = {name: each.removesuffix("ExecutionProvider").lower() for name, each in assigned.items()}
    return {"providers": providers, "copies": copies}


if __name__ == "__main__":
    print(json.dumps([_observed(path) for path in sys.argv[1:]]))
