"""numpy kernels. float16 and bfloat16 are computed in float and rounded once per node."""

from inspector.kernels.cpu import (  # noqa: F401 - importing them fills the registry
    casting,
    convolution,
    elementwise,
    indexing,
    linear,
    movement,
    normalization,
    quantization,
    random,
    recurrent,
    reduction,
    resampling,
)
