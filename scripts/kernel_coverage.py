"""Prints the coverage table of docs/kernels.md, from the registry."""

from inspector.kernels.registry import NUMPY, WGSL, KernelSet


def operators(kernels: KernelSet) -> set[str]:
    return {f"{kernel.domain}.{kernel.op}".lstrip(".") for kernel in kernels}


def table() -> str:
    on_cpu, on_gpu = operators(NUMPY), operators(WGSL)
    rows = {"numpy and WGSL": on_cpu & on_gpu, "numpy only": on_cpu - on_gpu, "WGSL only": on_gpu - on_cpu}
    lines = (f"| {label} ({len(ops)}) | {', '.join(sorted(ops))} |" for label, ops in rows.items() if ops)
    return "\n".join(["| kernels | operators |", "|---|---|", *lines])


if __name__ == "__main__":
    print(table())
