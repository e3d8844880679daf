"""Our shaders, on this machine's WebGPU adapter."""

from collections.abc import Mapping

from inspector.backends.backend import Backend, register
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.runs import Fragment, Run
from inspector.graph.types import Value
from inspector.kernels.webgpu.adapter import adapter_name, device
from inspector.placement.providers import WEBGPU


class Wgsl(Backend):
    name = provider = WEBGPU
    label = "WebGPU"
    is_ours = True

    @property
    def version(self) -> str | None:
        return adapter_name()

    def compute(self, fragment: Fragment, values: Mapping[str, Value]) -> Run:
        device()  # even a fragment that dispatches nothing must not seem to have run on a missing adapter
        return Interpreter(fragment.graph, WEBGPU).run_fragment(fragment, values)


register(Wgsl())
