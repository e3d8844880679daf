"""What becomes of the process when the driver reports that the device is lost."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.kernels.webgpu import software

PRELUDE = """
import ctypes, gc, resource, sys
import numpy as np, onnx.parser
import inspector
from inspector.kernels.webgpu.adapter import device
from inspector.kernels.webgpu.movement import copy
from inspector.kernels.webgpu.tensors import DeviceTensor

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
text = "g (float[2] x) => (float[2] y) <float[2] w = {3, 4}> { y = Mul(x, w) }"
graph = inspector.load(onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21]>' + text))

def attempt(job):
    try:
        print(job().tolist(), flush=True)
    except inspector.InspectorError as error:
        print(type(error).__name__, flush=True)

def run():
    return inspector.run(graph, [1, 2], "webgpu")["y"]

def lose(also_in_create_buffer):
    device()._device._poller.stop()  # its last poll may come late
    ctypes.CDLL(sys.argv[1]).lose(also_in_create_buffer)

computed = copy(DeviceTensor.of(np.float32([5, 6])))
attempt(run)
"""


@pytest.fixture(scope="module")
def on_a_losing_driver(tmp_path_factory):
    """Runs code in a process whose only driver is `losing_driver.c`."""
    if not software.is_installed() or not shutil.which("cc"):
        pytest.skip("it needs our software adapter and a C compiler")
    folder = tmp_path_factory.mktemp("driver")
    library, manifest, source = (
        folder / "losing.so",
        folder / "losing.json",
        Path(__file__).with_name("losing_driver.c"),
    )
    lavapipe = software.folder() / "lib/libvulkan_lvp.so"
    subprocess.run(["cc", "-shared", "-fPIC", f'-DLAVAPIPE="{lavapipe}"', "-o", library, source, "-ldl"], check=True)
    described = {"file_format_version": "1.0.0", "ICD": {"api_version": "1.3.0", "library_path": str(library)}}
    manifest.write_text(json.dumps(described))

    def run(code):
        command = [sys.executable, "-c", PRELUDE + code, library]
        environment = os.environ | {"VK_DRIVER_FILES": str(manifest), "RUST_BACKTRACE": "0"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    return run


def test_a_loss_that_wgpu_raises_is_reported_and_the_old_device_is_left_alone(on_a_losing_driver):
    """The weight is uploaded again, a value that only the old device held is refused, and the exit is clean."""
    done = on_a_losing_driver("""
lose(also_in_create_buffer=True)
attempt(run)
attempt(run)
attempt(lambda: np.asarray(copy(computed)))
attempt(lambda: np.asarray(computed))
del computed
gc.collect()
attempt(run)

unsubmitted = copy(DeviceTensor.of(np.float32([5, 6])))
device()._device.destroy()
attempt(lambda: np.asarray(unsubmitted))
attempt(run)""")
    good, lost = "[3.0, 8.0]", "DeviceLostError"
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [good, lost, good, lost, lost, good, lost, good]


def test_a_loss_that_a_submission_meets_first_aborts_as_the_manual_says(on_a_losing_driver):
    """Once wgpu raises here instead, correct docs/kernels.md and docs/models.md."""
    done = on_a_losing_driver("lose(also_in_create_buffer=False)\nattempt(run)")
    assert (done.returncode, done.stdout) == (-signal.SIGABRT, "[3.0, 8.0]\n")
    assert "Error in wgpuQueueSubmit" in done.stderr and "device is lost" in done.stderr
