"""The shapes that a model declares for its inputs."""

from collections.abc import Mapping

from inspector.graph.core import Graph

Dimension = str | tuple[str, int]  # its name or, lacking one, its input and axis
Extent = Dimension | int
Sizes = Mapping[Dimension, int]


def declared_shape(graph: Graph, name: str) -> tuple[Extent, ...]:
    shape = graph.type(name).shape
    return tuple((name, axis) if dim is None else dim for axis, dim in enumerate((None,) if shape is None else shape))


def size_of(extent: Extent, sizes: Sizes) -> int:
    return extent if isinstance(extent, int) else sizes[extent]
