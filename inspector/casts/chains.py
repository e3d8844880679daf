"""Decides source → middle → target over the 13 numeric types."""

from dataclasses import dataclass

from inspector.casts.proofs import prove_chain
from inspector.casts.witnesses import ChainWitness, chain_witness
from inspector.graph.types import ElementType


@dataclass(frozen=True)
class Decision:
    """Exactly one of the two is there."""

    proof: str | None
    witness: ChainWitness | None


def decide(source: ElementType, middle: ElementType, target: ElementType) -> Decision:
    proof = prove_chain(source, middle, target)
    return Decision(proof, None if proof else chain_witness((source, middle, target), (source, target)))
