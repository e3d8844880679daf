"""Regenerates the placement's kernel tables from the installed onnxruntime and onnxruntime-ep-webgpu.

Usage: python scripts/record_kernel_tables.py FOLDER
To adopt the result, copy its three files over inspector/placement/tables.
"""

import argparse
import csv
import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import onnx
from onnx.backend.test.case.node import collect_testcases

from inspector.kernels.webgpu import software

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
software.offer()

import onnxruntime as ort
import onnxruntime_ep_webgpu as plugin

_OPEN_ENDED = 2**31 - 1


def rows_of(kernels: Iterable[Any]) -> list[tuple[str, str, int, int | str, str]]:
    rows = set()
    for kernel in kernels:
        first, last = kernel.version_range
        types = {
            key: sorted({name[7:-1] if name.startswith("tensor(") else name for name in allowed})
            for key, allowed in kernel.type_constraints.items()
        }
        rows.add((kernel.domain, kernel.op_name, first, last, json.dumps(types, sort_keys=True)))
    return [(*row[:3], "" if row[3] == _OPEN_ENDED else row[3], row[4]) for row in sorted(rows)]


def write_table(path: Path, rows: Iterable[tuple]) -> None:
    with path.open("x", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("domain", "op", "opset_from", "opset_to", "type_constraints"), *rows])


def between_cpu_nodes(source: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    """The one node of `source`, with an Identity, to be forced onto the CPU, at each input and output."""
    model = onnx.ModelProto(ir_version=10, opset_import=[onnx.helper.make_opsetid("", opset)], graph=source.graph)
    (node,) = model.graph.node
    for name in dict.fromkeys(filter(None, node.input)):
        model.graph.node.append(onnx.helper.make_node("Identity", [name], [f"inner_{name}"], f"cpu_{name}"))
    for name in filter(None, node.output):
        model.graph.node.append(onnx.helper.make_node("Identity", [f"inner_{name}"], [name], f"cpu_{name}"))
    node.name = "probed"
    for names in (node.input, node.output):
        names[:] = [name and f"inner_{name}" for name in names]
    return model


def as_placed(model: onnx.ModelProto, folder: Path) -> onnx.NodeProto | None:
    """The probed node as ORT saves it. A tensor that was copied to the device has a new name there."""
    options = ort.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL, 4
    options.optimized_model_filepath = str(folder / "placed.onnx")
    devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
    forced = "\n".join(node.name for node in model.graph.node[1:])
    options.add_provider_for_devices(devices[:1], {"preferredLayout": "NCHW", "forceCpuNodeNames": forced})
    try:
        ort.InferenceSession(model.SerializeToString(), options)
    except Exception:  # a conformance case that this opset or build cannot load says nothing
        return None
    nodes = onnx.load(folder / "placed.onnx").graph.node
    on_webgpu = any(node.op_type.startswith("Memcpy") for node in nodes)
    return next((node for node in nodes if node.name == "probed" and on_webgpu), None)


def probes(opsets: dict[str, int]) -> Iterator[onnx.ModelProto]:
    """From the conformance cases, one for each operator, set of types and set of attribute names."""
    seen = set()
    with warnings.catch_warnings(action="ignore"):
        models = [case.model for case in collect_testcases(None) if case.model]
    for model in models:
        node, graph = model.graph.node[0], model.graph
        types = tuple(value.type.tensor_type.elem_type for value in [*graph.input, *graph.output])
        key = (node.op_type, types, tuple(map(bool, node.input)), tuple(each.name for each in node.attribute))
        if len(graph.node) == 1 and node.op_type in opsets and not node.domain and key not in seen:
            seen.add(key)
            yield between_cpu_nodes(model, max(opsets[node.op_type], 7))


def host_memory(opsets: dict[str, int]) -> dict[str, Any]:
    """Kernel definitions do not say what a kernel keeps on the host, so it is read off real sessions."""
    shipped = json.loads((files("inspector.placement") / "tables" / "webgpu_host_inputs.json").read_text("utf-8"))
    unprobed = {(op, slot) for op, slots in shipped["host_inputs"].items() for slot in slots}
    on_host: set[tuple[str, int]] = set()
    host_outputs = set()
    with tempfile.TemporaryDirectory() as folder:
        for node in filter(None, (as_placed(model, Path(folder)) for model in probes(opsets))):
            stayed = {name for name in [*node.input, *node.output] if name and plugin.get_ep_name() not in name}
            unprobed -= {(node.op_type, slot) for slot, name in enumerate(node.input) if name}
            on_host |= {(node.op_type, slot) for slot, name in enumerate(node.input) if name in stayed}
            host_outputs |= {node.op_type} if stayed.intersection(node.output) else set()
    print(f"No conformance case reaches these inputs, so they stay on the host as before: {sorted(unprobed)}")
    host_inputs: dict[str, list[int]] = {}
    for op, slot in sorted(on_host | unprobed):
        host_inputs.setdefault(op, []).append(slot)
    return {"host_inputs": host_inputs, "host_outputs": sorted(host_outputs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder")
    folder = parser.parse_args().folder
    if folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} is not empty. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    state = ort.capi._pybind_state
    webgpu = rows_of(state.get_registered_ep_kernel_defs(plugin.get_ep_name()))
    cpu = rows_of(kernel for kernel in state.get_all_opkernel_def() if kernel.provider == "CPUExecutionProvider")
    write_table(folder / "cpu_kernels.csv", cpu)
    write_table(folder / "webgpu_kernels.csv", webgpu)
    newest = {op: first for domain, op, first, _, _ in webgpu if not domain}
    (folder / "webgpu_host_inputs.json").write_text(json.dumps(host_memory(newest)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
