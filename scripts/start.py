"""Installs what is missing, then opens the tour (`tour`) or runs the tests (`test`). Needs only Python 3.11.

Python packages go into .venv and .tools in this folder. Further arguments go to `inspector lab` or to pytest:
`test --quick` runs the tests that are fast and need neither a browser nor a downloaded model.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = "Scripts" if sys.platform == "win32" else "bin"
PYTHON = str(ROOT / ".venv" / BIN / "python")
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]


def run(*command: str) -> None:
    if subprocess.call(command, cwd=ROOT):
        sys.exit(f"This failed, for the reason above: {' '.join(command)}")


def find_uv() -> str:
    tools = ROOT / ".tools"
    if found := shutil.which("uv") or shutil.which("uv", path=tools / BIN):
        return found
    venv.create(tools, with_pip=True, clear=True)
    run(str(tools / BIN / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    return str(tools / BIN / "uv")


def install_packages(for_tests: bool) -> None:
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(ROOT / ".venv")
    groups = ["--all-extras"] if for_tests else ["--extra", "software-gpu", "--no-dev"]
    run(find_uv(), "sync", "--frozen", "--inexact", "--python", sys.executable, *groups)


def install_adapter() -> None:
    """wgpu's OpenGL fallback is no good adapter: it cuts loops short and gets some integer operations wrong."""
    doctor = [PYTHON, "-m", "inspector", "doctor"]
    report = subprocess.run([*doctor, "--json"], stdout=subprocess.PIPE, text=True, check=False)
    if json.loads(report.stdout or "{}").get("backend") in (None, "OpenGL"):
        subprocess.call([*doctor, "--install-software-gpu"])  # if it fails, the CPU half still works


def install_browser() -> None:
    if any(map(shutil.which, BROWSERS)):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        run("apt-get", "update", "-qq")
        # On Ubuntu the package is only a pointer to a snap, and has another name.
        if subprocess.call(["apt-get", "install", "-qq", "-y", "--no-install-recommends", "chromium"]) == 0:
            return
        run(PYTHON, "-m", "playwright", "install-deps", "chromium")
    run(PYTHON, "-m", "playwright", "install", "chromium")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["tour", "test"])
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything checks the version
        sys.exit("inspector needs Python 3.11 or later.")
    install_packages(for_tests=arguments.job == "test")
    install_adapter()
    if arguments.job == "test":
        if "--quick" not in arguments.rest:
            install_browser()
        return subprocess.call([PYTHON, "-m", "pytest", *arguments.rest], cwd=ROOT)
    command = [PYTHON, "-m", "inspector", "lab", *arguments.rest]
    return subprocess.call(command) if sys.platform == "win32" else os.execv(PYTHON, command)


if __name__ == "__main__":
    sys.exit(main())
