"""Runs a repro's script, and says what that showed."""

import os
import subprocess
import sys
from pathlib import Path

from inspector import limits
from inspector.advice import command_line
from inspector.backends.ort import installed
from inspector.backends.web.runtimes import Web
from inspector.placement.providers import WEBGPU
from inspector.repros.browser_page import PAGE
from inspector.repros.case import Case


def run_script(folder: Path, case: Case) -> tuple[bool | None, str]:
    """Whether it fails, if that can be told, and a sentence."""
    if lack := _lack(case):
        return None, f"Its script was not run, as {lack} is not installed."
    python, environment = case.runtime.launcher() if case.runtime else (sys.executable, {})
    name = f"ONNX Runtime {case.runtime.version}" if case.runtime else f"the installed {installed.required_name()}"
    try:
        done = subprocess.run(
            [python, str(folder / "repro.py"), "--installed"],  # that Python has the very build
            capture_output=True,
            timeout=limits.SECONDS.value + (case.seconds or 0),
            check=False,
            env={**os.environ, **environment},
        )
    except subprocess.TimeoutExpired:
        return None, f"Its script did not end in time. {limits.SECONDS.cure}"
    said = " ".join(done.stdout.decode(errors="replace").split())[:400]
    if done.returncode == 0:
        return False, f"Its script passes: {name} does not show the fault."
    if done.returncode == 1 and said.startswith("FAIL"):
        return True, f"Its script fails with {name}."
    if done.returncode == 1 and b"Timeout (" in done.stderr:
        return True, f"Its script hangs with {name}."
    if done.returncode in (1, 2):
        return None, f"Its script could not tell. {said or done.stderr.decode(errors='replace')[-300:]}"
    return True, f"Its script crashes {name}, with status {done.returncode}."


def how_to_run(folder: Path, case: Case) -> str:
    """It has this machine's paths, so it stays out of the report, which is meant to be published."""
    if isinstance(case.runtime, Web):
        return f"To run it yourself, open {(folder.absolute() / PAGE).as_uri()}"
    python = case.runtime.launcher()[0] if case.runtime else sys.executable
    command = command_line(python, str(folder.absolute() / "repro.py"))
    return f"{installed.how_to_install()} && {command}" if _lack(case) else f"To run it yourself: {command}"


def _lack(case: Case) -> str | None:
    if case.runtime is None and installed.version() is None:
        return "ONNX Runtime"
    if case.runtime is None and case.provider == WEBGPU and not installed.has_plugin():
        return f"ONNX Runtime {installed.FIRST_WITH_PLUGIN} or later with its WebGPU plugin"
    return None
