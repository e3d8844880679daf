"""The pairs of models that make up the suite. A case's key and the seed are enough to build it again."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import onnx

from tests.mutations import algebra, faults, judge, later_faults, tools
from tests.mutations.edits import Edit
from tests.mutations.hosts import HOSTS, TYPES, host

# Each group has its own rows and its own total. Its kinds of fault are listed by family.
GROUPS = {"first kinds": faults.FAMILIES, "later kinds": later_faults.FAMILIES}
SOUND = "sound rewrites"


@dataclass(frozen=True)
class Pair:
    before: onnx.ModelProto
    after: onnx.ModelProto
    planted: frozenset[str] = frozenset()  # nodes of `before`


@dataclass(frozen=True)
class Case:
    group: str
    family: str
    kind: str
    host_name: str
    type_name: str
    seed: int
    make: Callable[[onnx.ModelProto], Pair]
    site: str = ""
    is_mixed: bool = False

    @property
    def key(self):
        parts = [self.kind, self.host_name, self.type_name, self.site, "mixed" if self.is_mixed else ""]
        return ":".join(filter(None, parts))

    @property
    def host(self):
        return host(self.host_name, self.type_name, self.seed)

    def pair(self):
        return self.make(self.host.model)

    def why_left_out(self, pair):
        """Empty if ORT confirms that the mutant matters, or that the rewrite is sound."""
        distance, threshold = (
            judge.distance(pair.before, pair.after, self.host.inputs),
            judge.THRESHOLDS[self.type_name],
        )
        if distance is None:
            return "ORT refuses it"
        if self.group != SOUND:
            return "" if distance > threshold else f"it moves the outputs by only {distance:.2g}"
        if pair.before.graph == pair.after.graph:
            return "nothing was rewritten"
        return "" if distance <= threshold / 2 else f"it moves the outputs by {distance:.2g}"


def mutants(seed=0, sites=None):
    """For each kind and type, so many sites, or all. Each is planted alone, and then mixed."""
    for group, families in GROUPS.items():
        for family, kinds in families.items():
            for kind, type_name in itertools.product(kinds, TYPES):
                for (name, site), is_mixed in itertools.product(_drawn(kind, type_name, seed)[:sites], [False, True]):
                    make = partial(_mutant, kind, site, is_mixed)
                    yield Case(group, family, kind.name, name, type_name, seed, make, site, is_mixed)


def sound_rewrites(seed=0):
    for name, type_name in itertools.product(HOSTS, TYPES):
        case = partial(Case, SOUND, host_name=name, type_name=type_name, seed=seed)
        for tool in tools.TOOLS:
            yield case(tool.__name__, tool.__name__, make=partial(_by_tool, tool))
        for rewrite in [*algebra.REWRITES, *algebra.DECOMPOSITIONS]:
            if rewrite.sites(host(name, type_name, seed).model):
                yield case("algebra", rewrite.name, make=partial(_everywhere, rewrite))
                if rewrite in algebra.DECOMPOSITIONS:
                    yield case("algebra", rewrite.name.replace("decomposed", "fused"), make=partial(_undone, rewrite))


def _drawn(kind: Edit, type_name, seed):
    """Every site in a seeded order, in which the hosts take turns."""
    draw, by_host = random.Random(f"{seed} {kind.name} {type_name}"), []
    for name in draw.sample(list(HOSTS), len(HOSTS)):
        sites = kind.sites(host(name, type_name, seed).model)
        by_host.append([(name, site) for site in draw.sample(sites, len(sites))])
    return [site for turn in itertools.zip_longest(*by_host) for site in turn if site]


def _mutant(kind, site, is_mixed, model):
    mutant, planted = kind.made_at(model, site)
    return Pair(model, tools.slim(mutant) if is_mixed else mutant, planted)


def _by_tool(tool, model):
    return Pair(model, tool(model))


def _everywhere(rewrite, model):
    rewritten = model
    for site in rewrite.sites(model):
        rewritten, _ = rewrite.made_at(rewritten, site)
    return Pair(model, rewritten)


def _undone(rewrite, model):
    return Pair(_everywhere(rewrite, model).after, model)
