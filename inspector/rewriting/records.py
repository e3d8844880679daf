"""What passes did: each step, and the trace of all of them."""

from dataclasses import dataclass

from inspector.graph.core import Graph, Patch
from inspector.rewriting.proposals import CONVERSION, REPAIR, Pass, Refusal
from inspector.source_lines import SourceLine


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One applied rewrite."""

    index: int
    maker: Pass
    pass_name: str  # the maker's, and the stage within it
    kind: str
    why: str
    before: Graph
    after: Graph
    patch: Patch
    source: SourceLine | None = None  # where the rule proposed it
    is_observed: bool = False  # another tool made it
    rewritten: tuple[str, ...] = ()  # the nodes for which a user's rule gave another of the same name

    @property
    def is_conversion(self) -> bool:
        return self.is_observed and self.kind == CONVERSION

    @property
    def is_repair(self) -> bool:
        return self.is_observed and self.kind == REPAIR

    @property
    def removed(self) -> tuple[str, ...]:
        parts = [*self.patch.nodes.items(), *self.patch.initializers.items()]
        return tuple(name for name, part in parts if part is None)

    @property
    def added(self) -> tuple[str, ...]:
        nodes = (name for name, node in self.patch.nodes.items() if node and name not in self.before.nodes)
        weights = (
            name for name, new in self.patch.initializers.items() if new and name not in self.before.initializers
        )
        return (*nodes, *weights)


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    start: Graph
    passes: tuple[Pass, ...] = ()
    steps: tuple[Step, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    remarks: tuple[str, ...] = ()  # on the passes, as they met this model
    failure: str = ""  # why it ends early

    def graph_at(self, position: int) -> Graph:
        """After that many steps."""
        return self.steps[position - 1].after if position else self.start
