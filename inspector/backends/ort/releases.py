"""Published builds of ONNX Runtime. Each is fetched once into the user's cache, by pip and from the user's index."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from inspector.backends.ort.installed import CORE, PLUGIN, is_too_old_for_plugin
from inspector.errors import InspectorError
from inspector.placement.providers import CPU, WEBGPU
from inspector.progress import downloading
from inspector.versions import Version, version_of

DISTRIBUTIONS = {
    CPU: CORE,
    WEBGPU: "onnxruntime-webgpu",
    "openvino": "onnxruntime-openvino",
    "cuda": "onnxruntime-gpu",
    "tensorrt": "onnxruntime-gpu",
    "dml": "onnxruntime-directml",
    "qnn": "onnxruntime-qnn",
    "coreml": CORE,
}
_FIRST_WITH_NUMPY_2 = (1, 19)
_PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input", "--retries", "2"]


def published(provider: str) -> list[str]:
    """For this Python and this system, the oldest first."""
    if provider not in DISTRIBUTIONS:
        raise InspectorError(f"We know of no published build for {provider}. There are: {', '.join(DISTRIBUTIONS)}.")
    found = set(_listed(DISTRIBUTIONS[provider]))
    if provider == WEBGPU:
        found |= {each for each in _listed(CORE) if not is_too_old_for_plugin(each)}
    return sorted(found, key=version_of)


def folder_of(provider: str, release: str) -> Path:
    """It is fetched if need be. A release without a patch number stands for its newest patch."""
    if (folder := _folder(provider, release)).is_dir():
        return folder
    wanted, known = version_of(release), published(provider)
    fitting = [each for each in known if version_of(each)[: len(wanted)] == wanted]
    if not fitting:
        raise InspectorError(
            f"There is no release {release} of ONNX Runtime for {provider} on this Python and system. "
            f"Choose from: {', '.join(known) or 'none'}."
        )
    folder = _folder(provider, fitting[-1])
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.is_dir():
                _install(_requirements(provider, fitting[-1]), folder)
    except OSError as error:
        raise InspectorError(f"Cannot write to {folder.parent}: {error.strerror}. Make room there.") from error
    return folder


def _folder(provider: str, release: str) -> Path:
    python = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    name = f"{DISTRIBUTIONS.get(provider)}-{'.'.join(map(str, version_of(release)))}"
    return user_cache_path("onnx-pass-inspector") / "runtimes" / python / name


def _requirements(provider: str, release: str) -> list[str]:
    own = DISTRIBUTIONS[provider]
    packages = [f"{own}=={release}"] if release in _listed(own) else [f"{CORE}=={release}", PLUGIN]
    return [*packages, "numpy<2"] if needs_numpy_1(version_of(release)) else packages


def needs_numpy_1(version: Version) -> bool:
    return version < _FIRST_WITH_NUMPY_2


@cache
def _listed(distribution: str) -> list[str]:
    command = [*_PIP, "index", "versions", "--json", "--only-binary", ":all:", distribution]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode and distribution != CORE and _listed(CORE):  # the index answers, and has none of these
        return []
    if done.returncode:
        raise InspectorError(f"Could not list the releases of {distribution}: {_last(done.stderr)} Check the network.")
    return [each for each in json.loads(done.stdout)["versions"] if re.fullmatch(r"[\d.]+", each)]


def _install(requirements: list[str], folder: Path) -> None:
    """The folder appears whole or not at all. The caller holds its lock, so a draft is a killed process's."""
    shutil.rmtree(draft := folder.with_name(f"{folder.name}.part"), ignore_errors=True)
    flags = ["--no-deps", "--no-user", "--no-compile", "--only-binary", ":all:", "--progress-bar", "raw"]
    command, said = [*_PIP, "install", *flags, "--target", str(draft), *requirements], ""
    try:
        with (
            downloading(" and ".join(requirements)) as show,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as pip,
        ):
            for line in pip.stdout or ():
                if progress := re.match(r"Progress (\d+) of (\d+)", line):
                    show(int(progress[1]), int(progress[2]))
                else:
                    said += line
        if pip.returncode:
            raise InspectorError(f"Could not fetch {requirements[0]}: {_last(said)} Check the network, and try again.")
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _last(output: str) -> str:
    return f"{output.strip().rpartition(chr(10))[2].removeprefix('ERROR: ').rstrip('.')}."
