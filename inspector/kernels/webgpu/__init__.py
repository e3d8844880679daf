"""WGSL kernels, run through wgpu. They use no optional feature, and never fall back to numpy."""
