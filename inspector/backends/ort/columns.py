"""ONNX Runtime's providers as back ends."""

from collections.abc import Mapping

from inspector.backends.backend import Backend
from inspector.backends.columns import Outcome
from inspector.backends.ort import client
from inspector.errors import CannotRunError
from inspector.evaluation.runs import Computed, Fragment, Origin, Run
from inspector.evaluation.values import on_host
from inspector.graph.extraction import submodel
from inspector.graph.types import Value
from inspector.placement.providers import CPU, WEBGPU, Provider, provider_of
from inspector.wording import listed


class Ort(Backend):
    """One of its providers, with optimisation off."""

    def __init__(self, provider: str) -> None:
        self.name, self.label, self.provider = f"ort-{provider}", f"ORT {provider_of(provider).label}", provider

    @property
    def version(self) -> str | None:
        return client.version()

    def require(self) -> None:
        client.required_name()

    def __str__(self) -> str:
        plugin = f" (plugin {client.version('onnxruntime_ep_webgpu')})" if self.provider == WEBGPU else ""
        return f"ONNX Runtime {self.version} on {provider_of(self.provider).label}{plugin}"

    def compute(self, fragment: Fragment, values: Mapping[str, Value]) -> Run:
        """Only the fragment is in the session, and only what leaves it is an output, so the Cast passes still fire."""
        graph, provider, wanted = fragment.graph, provider_of(self.provider), dict.fromkeys(fragment.exits.values())
        if self.provider == WEBGPU and not client.has_plugin():
            raise CannotRunError(f"ONNX Runtime's WebGPU plugin is not installed. {client.how_to_install()}")
        inputs = {name: on_host(value) for name, value in values.items() if graph.constant(name) is None}
        outputs = [(name if name in fragment.producers else graph.unused_name(f"{name}_out"), name) for name in wanted]
        model = submodel(graph, fragment.nodes, inputs, outputs)
        feeds = {each.name: inputs[each.name] for each in model.graph.input}
        returned, assigned = client.run(model, feeds, provider.ort_name, provider.ort_options)
        if self.is_on_device:
            _require_assigned(fragment, provider, assigned)
        origin: Origin = "assigned" if self.is_on_device else "host"
        results = dict(zip(wanted, returned))
        return Run(fragment, {name: Computed(results[tensor], origin) for name, tensor in fragment.exits.items()})


def _require_assigned(fragment: Fragment, provider: Provider, assigned: Mapping[str, str]) -> None:
    computing = [node.name for node in fragment.nodes if node.constant is None]
    if elsewhere := [name for name in computing if assigned.get(name) != provider.ort_name]:
        raise CannotRunError(f"ONNX Runtime does not put {listed(elsewhere)} on {provider.label}.")
    if not computing:
        raise CannotRunError(f"There is no node for {provider.label} to compute.")


def of_ort(columns: Mapping[str, Outcome]) -> dict[str, Outcome]:
    return {name: outcome for name, outcome in columns.items() if isinstance(outcome.backend, Ort)}


ORT_CPU = Ort(CPU)
ORT_COLUMNS = (ORT_CPU, Ort(WEBGPU))
