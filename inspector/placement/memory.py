"""Where a node keeps its tensors. `None` is unknown, as it is for a provider that is observed only."""

import json
from functools import cache
from typing import Any

from inspector.graph.nodes import Node
from inspector.placement.kernel_tables import TABLES
from inspector.placement.providers import Memory, provider_of


def memory_read(node: Node, slot: int) -> Memory | None:
    """A device's kernels take shapes, axes and bounds from host memory."""
    provider = provider_of(node.provider)
    if provider.host_memory_table and not node.domain:
        on_host = _table(provider.host_memory_table)["host_inputs"].get(node.op, ())
        return "host" if slot in on_host else provider.memory
    return provider.memory


def memory_written(node: Node) -> Memory | None:
    provider = provider_of(node.provider)
    if provider.host_memory_table and node.is_op(*_table(provider.host_memory_table)["host_outputs"]):
        return "host"
    return provider.memory


@cache
def _table(file: str) -> dict[str, Any]:
    return json.loads((TABLES / file).read_text("utf-8"))
