"""numpy kernels. float16 and bfloat16 are computed in float and rounded once per node."""
