"""Commands that a message advises. They name this very Python, so they work in any terminal and any folder."""

import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path


def inspector_command(*arguments: str) -> str:
    found = shutil.which("inspector")
    is_ours = found is not None and Path(found).parent == Path(sysconfig.get_path("scripts"))
    # A notebook's PATH says nothing of the terminal into which this is pasted.
    if is_ours and "ipykernel" not in sys.modules:
        return command_line("inspector", *arguments)
    return command_line(sys.executable, "-m", "inspector", *arguments)


def install_command(*packages: str) -> str:
    """An environment that uv made has no pip."""
    with_pip = command_line(sys.executable, "-m", "pip", "install", *packages)
    if find_spec("pip"):
        return with_pip
    if uv := shutil.which("uv"):
        return command_line(uv, "pip", "install", "--python", sys.executable, *packages)
    return f"{command_line(sys.executable, '-m', 'ensurepip')} && {with_pip}"


def command_line(*words: str) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
