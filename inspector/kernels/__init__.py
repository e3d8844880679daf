"""Two independent sets of kernels, numpy and WGSL, and the registry that both use."""
