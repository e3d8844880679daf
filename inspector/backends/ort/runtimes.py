"""Native ONNX Runtime as a back end: one provider of one build."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from inspector.advice import inspector_command
from inspector.backends.columns import Outcome
from inspector.backends.ort import installed, releases
from inspector.backends.ort.builds import INSTALLED, Build, build_of
from inspector.backends.ort.code import session_code
from inspector.backends.ort.log import error_text, with_log
from inspector.backends.runtime import Fault, ModelFile, Observation, Runtime, Sample, Settings, Use
from inspector.errors import CannotRunError, InspectorError, choices
from inspector.graph.types import ElementType, Value
from inspector.placement.providers import CPU, WEBGPU, provider_of
from inspector.processes import ProcessDiedError, RequestFailedError, TimeLimitError
from inspector.versions import version_of
from inspector.wire import UnsendableError
from inspector.wording import number

PREFIX = "ort-"

_NOT_FOR_NUMPY = "No corresponding Numpy type"
_NO_ADAPTER = re.compile("Failed to get a WebGPU adapter|plugin found no adapter")
_PLUGIN_REFUSED = "invalid ort_version_supported"  # 1.26.0 takes no plugin that was built against a later release
_FIRST_PLUGIN_FOR_SOFTWARE = "0.4.0"


@dataclass(frozen=True, eq=False, repr=False)
class Ort(Runtime):
    provider: str
    build: Build = INSTALLED
    settings: Settings = field(default_factory=Settings)
    is_optional: bool = False  # where its provider is missing, its column is not run

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{PREFIX}{self.provider}{self._which('@')}"

    @property
    def label(self) -> str:  # type: ignore[override]
        return f"ORT {provider_of(self.provider).label}{self._which(' ')}"

    def _which(self, joint: str) -> str:
        """What tells it from the installed build's default session."""
        release = f"{joint}{self.version}" if self.build.folder else ""
        python = f"python={self.build.python}" if self.build.python != sys.executable else ""
        said = " ".join(filter(None, [python, str(self.settings)]))
        return f"{release} ({said})" if said else release

    @property
    def version(self) -> str | None:
        """Asking whether the installed one is there starts no worker."""
        if self.build is INSTALLED and not (installed.version() and self.build.known):
            return installed.version()
        return self.build.facts.version

    def __str__(self) -> str:
        plugin = self.build.known.plugin if self.provider == WEBGPU and self.build.known else None
        notes = ", ".join(filter(None, [plugin and f"plugin {plugin}", str(self.settings)]))
        return f"ONNX Runtime {self.version} on {provider_of(self.provider).label}{f' ({notes})' if notes else ''}"

    def require(self) -> None:
        if self.build is INSTALLED:
            installed.required_name()
        if self.is_optional or (self.build is INSTALLED and self.provider == CPU and self.settings == Settings()):
            return
        known = self.build.facts.attributes
        if wrong := next((key for key in self.settings.options if "." not in key and key not in known), None):
            raise InspectorError(
                f"Unknown session option {wrong!r}. A configuration entry has a dot in it. {choices(wrong, known)}"
            )
        self._require_any_session()

    def having(self, settings: Settings) -> Self:
        return replace(self, settings=settings)

    def on_cpu(self) -> "Ort":
        return Ort(CPU, self.build, replace(self.settings, provider_options={}))

    def session(self, model: ModelFile, samples: Sequence[Sample] = (), use: Use = Use()) -> Observation:  # noqa: B008
        # A pool of threads takes longer to start than a region to run.
        options = {"intra_op_num_threads": 1} if use.is_one_of_many else {}
        request = asdict(self.settings) | {
            "job": "session",
            "model": str(model) if isinstance(model, Path) else model,
            "samples": list(map(dict, samples)),
            "provider": self._full_name(),
            "options": {**options, **self.settings.options},
            "disabled": self.settings.disabled_by_list,
            "saves": use.saves,
        }
        try:
            return self._observation(self.build.ask(request, use.seconds, self.is_on_device and not use.is_one_of_many))
        except UnsendableError as error:
            if (loaded := self.session(model, (), use)).fault:  # that says more
                return loaded
            raise self._refusal(f"its Python interface takes no {error}") from error
        except RequestFailedError as error:
            self._require_started(str(error))
            raise self._refusal(error_text(str(error))) from error
        except ProcessDiedError as error:
            return self._lost("crash", str(error), model, samples, use)
        except TimeLimitError:
            if use.seconds is None:
                raise
            return self._lost("hang", f"no answer in {number(use.seconds)} s", model, samples, use)

    def code(self, model: str) -> str:
        return session_code(model, self._full_name(), self.settings, self._uses_plugin)

    def releases(self) -> list[str]:
        return releases.published(self.provider)

    def at(self, release: str) -> "Ort":
        return replace(self, build=build_of(sys.executable, releases.folder_of(self.provider, release)))

    def successors(self) -> Iterator[tuple[str, "Ort"]]:
        newest = version_of(self.build.facts.version)
        with suppress(InspectorError):  # it is not installed, or lacks the provider
            (own := replace(self, build=INSTALLED)).require()
            if (found := version_of(own.build.facts.version)) > newest:
                newest = found
                yield f"Move to {self.product} {own.version}.", own
        with suppress(InspectorError):  # there is no network, or no such build
            for last in self.releases()[-1:]:
                if version_of(last) > newest:
                    yield f"Move to {self.product} {last}.", self.at(last)

    def requirements(self) -> list[str]:
        facts = self.build.facts
        have = {name.lower().replace("_", "-"): version for name, version in facts.distributions.items()}
        builds = dict.fromkeys([releases.DISTRIBUTIONS.get(self.provider), *releases.DISTRIBUTIONS.values()])
        core = next((name for name in builds if name in have), None)
        pins = [f"{core}=={have[core]}" if core else f"onnxruntime=={facts.version}"]
        pins += [f"{installed.PLUGIN}=={facts.plugin}"] if self._uses_plugin else []
        return [*pins, f"numpy=={have['numpy']}"] if releases.needs_numpy_1(version_of(facts.version)) else pins

    def launcher(self) -> tuple[str, Mapping[str, str]]:
        return self.build.python, self.build.environment()

    def rest(self) -> None:
        self.build.rest()

    @property
    def _uses_plugin(self) -> bool:
        return self.provider == WEBGPU and self.build.facts.plugin is not None

    def _full_name(self) -> str:
        facts = self.build.facts
        offered = {provider_of(name).name: name for name in facts.providers}
        if facts.plugin and installed.is_too_old_for_plugin(facts.version):
            del offered[WEBGPU]
        if self.provider in offered:
            return offered[self.provider]
        said = self._why_not_offered([PREFIX + name for name in offered if name != "azure"])  # it only calls a service
        if self.build is INSTALLED and not self.is_optional:
            self.build.forget()  # so that it is found once it is installed
        raise CannotRunError(said)

    def _why_not_offered(self, offered: list[str]) -> str:
        version = self.build.facts.version
        if self.provider == WEBGPU and installed.is_too_old_for_plugin(version):
            need = f"which takes {installed.FIRST_WITH_PLUGIN} or later"
            return f"ONNX Runtime {version} is too old for its WebGPU plugin, {need}. {self._how_to_upgrade()}"
        cure = "For another build, give its `python`."
        if self.build is INSTALLED and self.provider == WEBGPU and not installed.has_plugin():
            cure = f"Its WebGPU plugin is not installed. {installed.how_to_install()}"
        elif self.provider in releases.DISTRIBUTIONS:
            cure = f"To fetch a build that has it, add a release, as in {PREFIX}{self.provider}@1.24. {cure}"
        return f"ONNX Runtime {version} has no provider {self.provider!r}. It has: {', '.join(offered)}. {cure}"

    def _how_to_upgrade(self) -> str:
        return installed.how_to_upgrade() if self.build is INSTALLED else "Choose a later release."

    def _require_started(self, error: str) -> None:
        """A provider that cannot start fails on every model, so that is no fault of the one at hand."""
        facts = self.build.facts
        if facts.plugin and _PLUGIN_REFUSED in error:
            raise CannotRunError(
                f"ONNX Runtime {facts.version} refuses its WebGPU plugin {facts.plugin}. {self._how_to_upgrade()}"
            )
        if _NO_ADAPTER.search(error):
            cure = f"To get one, run: {inspector_command('doctor', '--install-software-gpu')}"
            if facts.plugin and version_of(facts.plugin) < version_of(_FIRST_PLUGIN_FOR_SOFTWARE):
                cure = f"A software one takes the plugin {_FIRST_PLUGIN_FOR_SOFTWARE}. {self._how_to_upgrade()}"
            raise CannotRunError(f"ONNX Runtime {facts.version} found no WebGPU adapter. {cure}")

    def _observation(self, reply: Mapping[str, Any]) -> Observation:
        self._require_started(reply["error"] or "")
        text = error_text(reply["error"] or "")
        if _NOT_FOR_NUMPY in text:
            raise self._refusal(text)
        outputs = [
            {name: _as_declared(value, kind) for (name, kind), value in zip(reply["declared"], values)}
            for values in reply["outputs"]
        ]
        fault = Fault("run" if reply["loaded"] else "load", "error", text) if text else None
        seen = Observation(outputs, fault, assigned=reply["assigned"], saved=reply["saved"])
        return with_log(seen, reply["log"].decode(errors="replace"))


def _as_declared(value: Value, kind: str) -> Value:
    """The binding gives a float8 as its bits."""
    is_bits = isinstance(value, np.ndarray) and value.dtype == np.uint8 and kind.startswith("tensor(float8")
    return value.view(ElementType.named(kind).dtype) if is_bits else value


def ort_named(name: str) -> Ort:
    provider, pinned, release = name.removeprefix(PREFIX).partition("@")
    runtime = Ort(provider.strip().removesuffix("executionprovider"))
    return runtime.at(release) if pinned else runtime


def of_ort(columns: Mapping[str, Outcome]) -> dict[str, Outcome]:
    return {name: outcome for name, outcome in columns.items() if isinstance(outcome.backend, Ort)}


ORT_CPU = Ort(CPU)
ORT_COLUMNS = (ORT_CPU, Ort(WEBGPU, is_optional=True))
