"""Every chain of two Casts, with what a release does to it."""

from collections import Counter
from itertools import product
from typing import Any

import anywidget
import traitlets

from inspector.api.chains import cast_chain
from inspector.graph.types import NUMERIC
from inspector.passes.cast import BEHAVIOURS, CastRules, fuses
from inspector.widgets.assets import script_of, styles_of

CHAINS = list(product(NUMERIC, repeat=3))


class CastMatrix(anywidget.AnyWidget):
    _esm = script_of("matrix")
    _css = styles_of("matrix")

    _matrix = traitlets.Dict().tag(sync=True)

    def __init__(self) -> None:
        decided = [cast_chain(*chain) for chain in CHAINS]
        releases: list[dict[str, Any]] = []
        for label, release in BEHAVIOURS.items():
            fused = [fuses(CastRules.of(release), *chain) for chain in CHAINS]
            tally = Counter(zip(fused, (each.proved for each in decided)))
            releases.append(
                {"label": label, "fused": fused, "unsafe": tally[True, False], "missed": tally[False, True]}
            )
        chains = [[each.proved, each.why] for each in decided]
        super().__init__(_matrix={"types": list(map(str, NUMERIC)), "chains": chains, "releases": releases})

    def __repr__(self) -> str:
        chains = self._matrix["chains"]
        lines = (
            f"{r['label']}: fuses {r['unsafe']} unsafely, misses {r['missed']} safe ones"
            for r in self._matrix["releases"]
        )
        return "\n".join(
            [f"{sum(proved for proved, _ in chains):,} of {len(chains):,} chains may lose their middle Cast.", *lines]
        )

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        if bundle := super()._repr_mimebundle_(**kwargs):
            bundle[0]["text/plain"] = repr(self)
        return bundle
