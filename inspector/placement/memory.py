"""Where a node keeps its tensors. `None` is unknown, as it is for a provider that is observed only."""

from inspector.graph.nodes import Memory, Node
from inspector.placement.kernel_tables import qualified, table_named
from inspector.placement.providers import provider_of


def memories_read(node: Node, tensor: str) -> set[Memory]:
    if parts := node.parts:
        return {m for name, read in zip(node.inputs + node.outputs, parts.reads) if name == tensor for m in read}
    slots = (slot for slot, name in enumerate(node.inputs) if name == tensor)
    return {memory for slot in slots if (memory := memory_read(node, slot))}


def memory_read(node: Node, slot: int) -> Memory | None:
    """A device's kernels take shapes, axes and bounds from host memory."""
    provider = provider_of(node.provider)
    if provider.host_memory_table:
        on_host = table_named(provider.host_memory_table)["host_inputs"].get(qualified(node), ())
        return "host" if slot in on_host else provider.memory
    return provider.memory


def memory_written(node: Node, tensor: str) -> Memory | None:
    if parts := node.parts:
        return parts.writes[node.outputs.index(tensor)]
    provider = provider_of(node.provider)
    if provider.host_memory_table and node.is_op(*table_named(provider.host_memory_table)["host_outputs"]):
        return "host"
    return provider.memory
