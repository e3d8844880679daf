"""WGSL kernels, run through wgpu. They use no optional feature, and never fall back to numpy."""

from inspector.kernels.webgpu import (  # noqa: F401 - importing them fills the registry
    casting,
    convolution,
    elementwise,
    indexing,
    linear,
    movement,
    normalization,
    quantization,
    recurrent,
    reduction,
    resampling,
)
