"""WGSL kernels, run through wgpu. They use no optional feature, and never fall back to numpy."""

from inspector.kernels.webgpu import elementwise, linear, movement, quantization, reduction

__all__ = ["elementwise", "linear", "movement", "quantization", "reduction"]
