"""Copies of the npm package onnxruntime-web. A published one is fetched once into the user's cache, by npm."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from inspector import limits
from inspector.errors import InspectorError
from inspector.files import user_path
from inspector.progress import downloading
from inspector.versions import version_of

NAME = "onnxruntime-web"
DEFAULT_IMPORT, WEBGPU_IMPORT = NAME, f"{NAME}/webgpu"

_STEMS = {DEFAULT_IMPORT: "ort", WEBGPU_IMPORT: "ort.webgpu"}
_WASM = re.compile(rb"ort-wasm[a-z.-]*\.wasm")
_RELEASE, _ANY_VERSION = re.compile(r"\d+\.\d+\.\d+"), re.compile(r"\d+\.\d+\.\d+(-[\w.-]+)?")
_NEEDED = re.compile(r"package/(package\.json|dist/(ort(\.webgpu)?\.(bundle\.min\.mjs|min\.js)|ort-wasm[\w.-]*))")


@dataclass(frozen=True)
class Bundle:
    """What an import gives."""

    specifier: str
    script: Path
    wasm: Path

    @property
    def is_module(self) -> bool:
        return self.script.suffix == ".mjs"

    @property
    def is_jsep(self) -> bool:
        """Its WebGPU kernels are those written in TypeScript."""
        return ".jsep." in self.wasm.name


class Package:
    def __init__(self, folder: Path, is_users: bool = False) -> None:
        self.folder, self.is_users = folder, is_users
        self.version: str = json.loads((folder / "package.json").read_bytes())["version"]

    @cached_property
    def bundles(self) -> dict[str, Bundle]:
        found = (self._bundle(specifier, stem) for specifier, stem in _STEMS.items())
        return {each.specifier: each for each in found if each and each.wasm.is_file()}

    def _bundle(self, specifier: str, stem: str) -> Bundle | None:
        dist = self.folder / "dist"
        if (script := dist / f"{stem}.bundle.min.mjs").is_file():
            named = _WASM.search(script.read_bytes())
            return Bundle(specifier, script, dist / named[0].decode()) if named else None
        if (script := dist / f"{stem}.min.js").is_file():  # before 1.19
            wasm = "ort-wasm-simd.jsep.wasm" if specifier == WEBGPU_IMPORT else "ort-wasm-simd.wasm"
            return Bundle(specifier, script, dist / wasm)
        return None


def users_package(given: str | os.PathLike[str]) -> Package:
    """It may also be `node_modules`, or the project's folder."""
    path = user_path(given).absolute()
    for folder in (path / "node_modules" / NAME, path / NAME, path):
        if (folder / "dist").is_dir() and (folder / "package.json").is_file():
            try:
                package = Package(folder, is_users=True)
                version_of(package.version)
            except (OSError, ValueError, LookupError, TypeError, AttributeError, InspectorError) as error:
                raise InspectorError(f"{folder / 'package.json'} gives no version. Install {NAME} again.") from error
            if package.bundles:
                return package
    raise InspectorError(f"{path} holds no built {NAME}. Give the path of node_modules/{NAME}.")


def published() -> list[str]:
    """The releases, the oldest first."""
    return sorted(filter(_RELEASE.fullmatch, _listed()), key=version_of)


@cache
def newest() -> Package:
    """Without a network, the newest in the cache."""
    try:
        return package_at(published()[-1])
    except InspectorError:
        if at_hand := [each.name for each in _cache().glob("*") if _RELEASE.fullmatch(each.name)]:
            return _cached(_cache() / max(at_hand, key=version_of))
        raise


def package_at(release: str) -> Package:
    """A release without a patch number stands for its newest patch. A nightly build goes by its whole name."""
    wanted, version = version_of(release), release.strip().removeprefix("v")
    if not (_ANY_VERSION.fullmatch(version) and (_cache() / version).is_dir()):
        fitting = [each for each in published() if "-" not in version and version_of(each)[: len(wanted)] == wanted]
        if not fitting and version not in _listed():
            raise InspectorError(f"There is no release {release} of {NAME}. Choose from: {', '.join(published())}.")
        version = fitting[-1] if fitting else version
    folder = _cache() / version
    try:
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_name(f"{version}.lock")):
                if not folder.is_dir():
                    _fetch(version, folder)
        return _cached(folder)
    except (OSError, tarfile.TarError) as error:
        raise InspectorError(f"Cannot unpack {NAME} in {folder} ({error}). Make room there, or delete it.") from error


def _cache() -> Path:
    return user_cache_path("onnx-pass-inspector") / "runtimes" / NAME


@cache
def _cached(folder: Path) -> Package:
    return Package(folder)


@cache
def _listed() -> list[str]:
    listing = _npm(f"list the releases of {NAME}", "view", NAME, "versions", "--json", "--fetch-timeout=20000")
    return list(filter(_ANY_VERSION.fullmatch, json.loads(listing)))


def _fetch(version: str, folder: Path) -> None:
    """The folder appears whole or not at all. It has only the files that we run."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as draft, downloading(f"{NAME}@{version}"):
        _npm(f"fetch {NAME}@{version}", "pack", f"{NAME}@{version}", "--ignore-scripts", "--pack-destination", draft)
        with tarfile.open(next(Path(draft).glob("*.tgz"))) as archive:
            for member in archive:
                if member.isfile() and _NEEDED.fullmatch(member.name) and (source := archive.extractfile(member)):
                    (path := Path(draft, member.name)).parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(source.read())
        Path(draft, "package").rename(folder)


def _npm(purpose: str, *arguments: str) -> str:
    if not (npm := shutil.which("npm")):
        raise InspectorError(
            f"To {purpose} takes npm, which is not on the PATH. Install Node.js from https://nodejs.org, "
            f"or give your own node_modules/{NAME} as `package`."
        )
    command = [npm, *arguments, "--fetch-retries=0", "--loglevel=error"]
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", timeout=limits.SECONDS.value, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise InspectorError(f"Could not {purpose} in time. {limits.SECONDS.cure}") from error
    if done.returncode:
        said = done.stderr.strip().partition("\n")[0]
        raise InspectorError(f"Could not {purpose} ({said}). Check the network, and try again.")
    return done.stdout
