"""The search for the least that must be restored. Own errors give the order, and only whole runs decide."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from inspector.grouping import grouped
from inspector.operators.operator import operator_of
from inspector.precision.bench import Bench, Score
from inspector.precision.forms import fixed_value, is_carrier
from inspector.precision.mixing import Depth, Mixer
from inspector.precision.narrowness import is_float
from inspector.precision.sites import Site
from inspector.precision.survey import Own
from inspector.precision.weights import weight_bytes, weights_of

_HEADROOM = 64  # times; with 16, a T5 that was fixed on one sentence gave NaN on most others
_MOST_PRUNINGS, _STRETCHES = 28, 4
_COST_OF_BYTES = 4  # to restore all the weights, where all the products cost 1, and so do all the nodes


class Move(NamedTuple):
    site: Site
    depth: Depth


def restored_by(moves: Iterable[Move]) -> dict[Site, Depth]:
    return dict(sorted(moves, key=lambda move: move.depth))


class Search:
    def __init__(self, mixer: Mixer, bench: Bench, owns: Mapping[Site, Own], min_cosine: float, start: Score) -> None:
        self._mixer, self._bench, self._min_cosine, self._pairing = mixer, bench, min_cosine, mixer.pairing
        self._scores: dict[tuple[frozenset[tuple[Site, Depth]], tuple[int, ...]], Score] = {}
        self._scores[frozenset(), tuple(bench.samples)] = start
        sites = [site for site in self._pairing.changed if site in owns]
        self._products = max(1, sum(site.multiplies for site in sites))
        self._bytes = max(1, weight_bytes(self._pairing.original))
        worths: dict[Move, float] = {}
        for site in sites:
            *shallow, whole = (Move(site, depth) for depth in mixer.depths(site))
            own = owns[site]
            worths[whole] = min(own.of_weights if shallow else own.suspicion, 1e9) ** 2 / self._cost(whole)
            # The arithmetic comes before the weights, which are of no use without it.
            worths |= {move: max(min(own.suspicion, 1e9) ** 2 / self._cost(move), worths[whole]) for move in shallow}
        # Layers repeat. Where an operator overflows on these inputs, others will make its like overflow too.
        overflowing = {site.lead.op for site in sites if owns[site].fill > 1}
        near = [site for site in sites if site.lead.op in overflowing and owns[site].fill > 1 / _HEADROOM]
        self._kept = {Move(site, mixer.depths(site)[0]) for site in near}
        self.moves = sorted(worths, key=lambda move: (move not in self._kept, -worths[move], move.depth))

    def _cost(self, move: Move) -> float:
        site, original = move.site, self._pairing.original
        cost = 1 / len(self._pairing.changed) + site.multiplies / self._products
        weights = [fixed_value(original, name) for name in weights_of(self._pairing, site)]
        size = sum(each.size * each.element.stored_bits for each in weights if each) / 8
        return cost + (_COST_OF_BYTES * size / self._bytes if move.depth == Depth.WHOLE else 0)

    def score(self, moves: Iterable[Move], samples: Sequence[int]) -> Score:
        restored = self.bridged(moves)
        if (key := (frozenset(restored.items()), tuple(samples))) not in self._scores:
            self._scores[key] = self._bench.score(self._mixer.mixed(restored), samples)
        return self._scores[key]

    def least(self, samples: Sequence[int]) -> list[Move]:
        """That meet the target on these samples, in the order of their worth. If none do, the best that were seen."""
        moves = self.moves
        scores: dict[int, Score] = {}

        def suffice(length: int) -> bool:
            scores[length] = self.score(moves[:length], samples)
            return scores[length].meets(self._min_cosine)

        length = bisect_left(range(len(moves)), True, lo=min(len(self._kept) or 1, len(moves)), key=suffice)
        if length == len(moves) and not suffice(length):
            scores[0] = self.score([], samples)
            best = min(score.harm for score in scores.values())
            return moves[: min(length for length, score in scores.items() if score.harm <= 1.05 * best)]
        return self._pruned(moves[:length], samples)

    def _pruned(self, moves: list[Move], samples: Sequence[int]) -> list[Move]:
        """Layers repeat, and a model is sensitive in stretches. Such groups are left out, and halved if that fails."""
        queue: list[tuple[float, int, list[Move]]] = []
        order = count()

        def offer(some: list[Move], chance: float) -> None:
            if some:
                heapq.heappush(queue, (-chance * sum(map(self._cost, some)), next(order), some))

        kinds = grouped(
            (move for move in moves if move not in self._kept), lambda move: (move.site.lead.op, move.depth)
        )
        for alike in (alike for alike in kinds if len(alike) > 1):
            offer(alike, 1)
        offer([alike[0] for alike in kinds if len(alike) == 1], 1)
        in_order = sorted((move for alike in kinds for move in alike), key=lambda move: move.site.lead.index)
        for part in range(_STRETCHES if len(in_order) > _MOST_PRUNINGS else 0):
            offer(in_order[part * len(in_order) // _STRETCHES : (part + 1) * len(in_order) // _STRETCHES], 1)
        last_run = self._bench.runs + _MOST_PRUNINGS
        while queue and self._bench.runs < last_run:
            some = heapq.heappop(queue)[2]
            dropped = set(some)
            fewer = [move for move in moves if move not in dropped]
            if (score := self.score(fewer, samples)).meets(self._min_cosine):
                moves = fewer
            elif len(some) > 1:  # the less worthy half is the likelier to go, and neither if the result was ruined
                chance = 1 if math.isfinite(score.harm) and not score.worst(self._min_cosine).damage else 0.25
                offer(some[len(some) // 2 :], chance)
                offer(some[: len(some) // 2], chance / 2)
        return moves

    def bridged(self, moves: Iterable[Move]) -> dict[Site, Depth]:
        """Also the nodes that only move values from restored sites to restored sites: they would need two Casts."""
        restored, writers = restored_by(moves), self._pairing.writers
        bridges = {site for site in self._pairing.changed if site not in restored and self._only_moves(site)}

        def is_between(site: Site) -> bool:
            sources = [writers.get(form.origin) for form in site.entries if is_float(form.wide)]
            floats = (form.origin for form in site.exits if is_float(form.wide))
            readers = [reader for origin in floats for reader in self._pairing.readers.get(origin, ())]
            return bool(sources) and all(each in restored or each in bridges for each in (*sources, *readers))

        while stranded := {site for site in bridges if not is_between(site)}:
            bridges -= stranded
        return restored | dict.fromkeys(sorted(bridges, key=lambda site: site.lead.index), Depth.WHOLE)

    def _only_moves(self, site: Site) -> bool:
        nodes = (node for node in site.olds if node.constant is None and not is_carrier(self._pairing.original, node))
        are_moves = all(operator.moves or operator.reads_only_shapes for operator in map(operator_of, nodes))
        return are_moves and not weights_of(self._pairing, site)
