"""numpy kernels. float16 and bfloat16 are computed in float and rounded once per node."""

from inspector.kernels.cpu import elementwise, linear, movement, quantization, random, reduction

__all__ = ["elementwise", "linear", "movement", "quantization", "random", "reduction"]
