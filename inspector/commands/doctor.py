"""`inspector doctor`: tries each part that depends on the machine."""

import platform
import shutil
import sys
from argparse import Namespace
from dataclasses import dataclass, field, replace
from importlib.metadata import version

import numpy as np

from inspector.advice import inspector_command
from inspector.api.graphs import load
from inspector.api.graphs import run as run_model
from inspector.backends.ort import installed
from inspector.backends.ort.runtimes import ORT_CPU, Ort
from inspector.backends.runtime import Runtime
from inspector.backends.web.headless import headless
from inspector.backends.web.runtimes import NATIVE, web_named
from inspector.drawing.pictures import graph_picture
from inspector.errors import InspectorError
from inspector.graph.writing import serialised, to_proto
from inspector.kernels.webgpu import software
from inspector.kernels.webgpu.adapter import NoAdapterError, device
from inspector.placement.providers import CPU, WEBGPU, provider_of
from inspector.reports.as_json import browsers_json, json_text
from inspector.reports.common import browser_lines
from inspector.reports.json_format import DoctorJson
from inspector.statuses import FOUND, NOTHING_FOUND

_PACKAGES = ["onnx-pass-inspector", "onnx", "numpy", "wgpu", "pygraphviz", "jupyterlab", "anywidget"]
_OPTIONAL_PACKAGES = [installed.CORE, installed.PLUGIN, "playwright"]
_PROBE = '<ir_version: 8, opset_import: ["": 17]> probe (float[3] x) => (float[3] y) { y = Mul(x, x) }'
_INPUTS, _SQUARES = {"x": np.array([1.5, -2, 3], np.float32)}, [2.25, 4, 9]


@dataclass
class _Report:
    failures: dict[str, str | None] = field(default_factory=dict)  # of each check; `None` if it passed
    notes: list[str] = field(default_factory=list)
    adapter: str | None = None
    backend: str | None = None
    browsers: list[Runtime] = field(default_factory=list)


def run(arguments: Namespace) -> int:
    if arguments.install_software_gpu:
        print("Fetching Mesa's lavapipe from conda-forge, unless it is here already (80 MB).", file=sys.stderr)
        print(f"The software adapter is in {software.install()}", file=sys.stderr)
    report = _Report({"drawing": _why_not_drawn(), CPU: _why_not_computed(CPU)})
    _try_adapter(report)
    _try_ort(report)
    _try_browser(report, arguments.browser)
    facts = DoctorJson(
        versions=_versions(),
        adapter=report.adapter,
        backend=report.backend,
        browsers=browsers_json(report.browsers),
        checks={name: why is None for name, why in report.failures.items()},
        failures={name: why for name, why in report.failures.items() if why is not None},
        notes=report.notes,
    )
    print(json_text(facts) if arguments.json else _text(facts))
    return FOUND if facts["failures"] else NOTHING_FOUND


def _versions() -> dict[str, str]:
    required = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    return required | {name: v for name in _OPTIONAL_PACKAGES if (v := installed.version(name.replace("-", "_")))}


def _text(facts: DoctorJson) -> str:
    rows = facts["versions"] | {name: "not installed" for name in _OPTIONAL_PACKAGES if name not in facts["versions"]}
    rows["adapter"] = facts["adapter"] or "none"
    rows |= {name: "ok" if ok else f"FAILED: {facts['failures'][name]}" for name, ok in facts["checks"].items()}
    width = max(map(len, rows)) + 2
    return "\n".join([*(f"{name:<{width}}{value}" for name, value in rows.items()), *facts["notes"]])


def _try_adapter(report: _Report) -> None:
    try:
        gpu = device()
    except NoAdapterError as error:
        report.notes += [str(error), "Until then the CPU half works."]
        return
    report.adapter, report.backend = f"{gpu.adapter}, {gpu.adapter.driver}", gpu.adapter.backend
    report.failures[WEBGPU] = _why_not_computed(WEBGPU)
    if gpu.loop_limit:
        report.notes.append(
            f"This driver cuts loops at {gpu.loop_limit:,} iterations, which your own shaders must mind. "
            f"`{inspector_command('doctor', '--install-software-gpu')}` installs one that does not."
        )


def _try_ort(report: _Report) -> None:
    """It is an extra, so its absence is no failure. Nor is that of an adapter."""
    if installed.version() is None:
        report.notes.append(f"ort-cpu and ort-webgpu need ONNX Runtime. {installed.how_to_install()}")
        return
    report.failures["ort-cpu"] = _why_not_computed(ORT_CPU)
    if (facts := ORT_CPU.build.known) is None:  # it does not even load
        return
    is_offered = any(provider_of(name).name == WEBGPU for name in facts.providers)
    if not (is_offered or installed.version("onnxruntime_ep_webgpu")):
        report.notes.append(f"ort-webgpu needs ONNX Runtime's WebGPU plugin. {installed.how_to_install()}")
    elif (why := _why_not_computed(Ort(WEBGPU))) and report.adapter is None:
        report.notes.append(why)
    else:
        report.failures["ort-webgpu"] = why


def _try_browser(report: _Report, wanted: str | None) -> None:
    """Whoever ships no web page needs no browser, so its absence is a failure only if one was asked for."""
    web = replace(web_named(NATIVE), chosen_browser=headless(wanted) if wanted else None)
    try:
        has_adapter = web.browser.facts.adapter is not None
    except InspectorError as error:
        report.notes.append(f"No session can run in a headless browser. {error}")
        if wanted is not None:
            report.failures["browser"] = str(error)
        return
    report.browsers.append(web)
    report.notes += browser_lines([web]) if has_adapter else [web.browser.why_no_webgpu()]
    if wanted is not None:
        report.failures["browser"] = _why_not_computed(web)
    elif not shutil.which("npm"):
        report.notes.append("ONNX Runtime Web is fetched by npm, which is not on the PATH. Install Node.js.")


def _why_not_drawn() -> str | None:
    try:
        return None if "Mul" in graph_picture(load(_PROBE).record) else "The picture lacks the model's one node."
    except (InspectorError, OSError) as error:
        return str(error)


def _why_not_computed(on: str | Runtime) -> str | None:
    try:
        squares = _in_session(on) if isinstance(on, Runtime) else run_model(_PROBE, _INPUTS, on)["y"].tolist()
    except InspectorError as error:
        return str(error)
    return None if squares == _SQUARES else f"It squares {_INPUTS['x'].tolist()} to {squares}."


def _in_session(runtime: Runtime) -> list[float]:
    """The right values are not enough, as a session may leave the node to its CPU."""
    runtime.require()
    seen = runtime.session(serialised(to_proto(load(_PROBE).record)), [_INPUTS])
    if why := f"{runtime} {seen.fault}." if seen.fault else runtime.why_idle(seen):
        raise InspectorError(why)
    return list(np.asarray(seen.outputs[0]["y"]).tolist())
