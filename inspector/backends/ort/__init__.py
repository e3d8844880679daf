"""Native ONNX Runtime: the installed build, a published one or the user's own. It runs in worker processes."""

from inspector.backends.backend import register, register_family
from inspector.backends.ort.runtimes import ORT_CPU, PREFIX, Ort, ort_named
from inspector.placement.providers import WEBGPU

register(ORT_CPU, Ort(WEBGPU))
register_family(PREFIX, ort_named)
