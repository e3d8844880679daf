"""Every chain of two Casts, with what a release does to it."""

from itertools import product
from typing import Any

import traitlets

from inspector.api.chains import cast_chain
from inspector.drawing.matrix import KINDS, matrix_picture
from inspector.graph.types import FLOAT, NUMERIC
from inspector.passes.cast import BEHAVIOURS, CastRules, fuses
from inspector.widgets.assets import script_of, styles_of
from inspector.widgets.notebook import Still, WidgetWithStill
from inspector.wording import count

CHAINS = list(product(NUMERIC, repeat=3))
_BY_FUSED_AND_PROVED = {(True, False): "unsafe", (True, True): "fused", (False, True): "missed", (False, False): "kept"}


class CastMatrix(WidgetWithStill):
    _esm = script_of("matrix")
    _css = styles_of("matrix")

    _matrix = traitlets.Dict().tag(sync=True)
    _choice = traitlets.Dict().tag(sync=True)

    def __init__(self) -> None:
        decided = [cast_chain(*chain) for chain in CHAINS]
        self._proved = sum(each.proved for each in decided)
        releases: list[dict[str, Any]] = []
        for label, release in BEHAVIOURS.items():
            fused = (fuses(CastRules.of(release), *chain) for chain in CHAINS)
            kinds = [_BY_FUSED_AND_PROVED[is_fused, each.proved] for is_fused, each in zip(fused, decided)]
            unsafe, missed = (
                f"{kinds.count('unsafe'):,} of the {len(CHAINS):,}",
                count(kinds.count("missed"), "safe one"),
            )
            releases.append(
                {"label": label, "kinds": kinds, "tally": f"fuses {unsafe} chains unsafely, and misses {missed}."}
            )
        matrix = {
            "types": list(map(str, NUMERIC)),
            "chains": [each.why for each in decided],
            "releases": releases,
            "kinds": {
                kind: {"sign": sign, "fill": fill, "meaning": words} for kind, (sign, fill, words) in KINDS.items()
            },
        }
        choice = {"release": len(releases) - 1, "source": list(NUMERIC).index(FLOAT), "chain": None}
        super().__init__(_matrix=matrix, _choice=choice)

    def __repr__(self) -> str:
        safe = f"{self._proved:,} of {len(CHAINS):,} chains may lose their middle Cast."
        return "\n".join([safe, *(f"{each['label']}: {each['tally']}" for each in self._matrix["releases"])])

    def _picture_for_still(self) -> Still:
        types, choice = self._matrix["types"], self._choice
        release, size = self._matrix["releases"][choice["release"]], len(types)
        starts = range(choice["source"] * size**2, (choice["source"] + 1) * size**2, size)
        lines = [
            f"ONNX Runtime {release['label']} {release['tally']}",
            f"The chains from {types[choice['source']]}: a row is the middle type, and a column the target.",
        ]
        if choice["chain"] is not None:
            lines.append(self._matrix["chains"][choice["chain"]])
        return Still(matrix_picture(types, [release["kinds"][start : start + size] for start in starts], lines), lines)

    @traitlets.observe("_choice")
    def _chosen(self, _: Any) -> None:
        self._update_still()
