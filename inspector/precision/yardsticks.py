"""What each output is measured against, beyond its right value on one sample."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from inspector.backends.experiment import Experiment
from inspector.graph.core import Graph
from inspector.graph.types import ElementType, Value
from inspector.numerics.noise import is_numeric
from inspector.precision.closeness import Closeness, closeness
from inspector.precision.narrowness import Narrowness, narrowness_behind

_MOST_IN_A_SHORT_OUTPUT = 4
_MOST_SAMPLES = 9


def of_outputs(
    expected: Mapping[str, Value],
    actual: Mapping[str, Value],
    sample: int,
    lengths: Mapping[str, float],
    budgets: Mapping[str, float],
) -> list[Closeness]:
    found = (closeness(name, value, actual.get(name), lengths.get(name, 0.0)) for name, value in expected.items())
    return [replace(each, sample=sample, own_budget=budgets.get(each.tensor, 0.0)) for each in found]


def own_budgets(converted: Graph, experiment: Experiment) -> dict[str, float]:
    """A 4-bit weight excuses no noise in an output that does not depend on it. The user's own budget is for all."""
    if experiment.tolerances.min_cosine is not None:
        return {}
    behind = narrowness_behind(converted)
    return {name: behind.get(name, Narrowness.NONE).budget for name in converted.outputs}


def usual_lengths(original: Graph, outputs: Mapping[str, Value], experiment: Experiment) -> dict[str, float]:
    """An output of a few numbers may be near 0 by chance, where any noise drowns it. Other samples show its size."""
    short = [name for name, value in outputs.items() if _is_short(value)]
    if not short or experiment.sample_count == 1:
        return {}
    chosen = range(0, experiment.sample_count, -(-experiment.sample_count // _MOST_SAMPLES))
    runs = (experiment.reference.outputs(original, experiment.on_sample(each).inputs.required()) for each in chosen)
    lengths = [
        [np.linalg.norm(np.nan_to_num(run[name].astype(np.float64), posinf=0, neginf=0)) for name in short]
        for run in runs
    ]
    return dict(zip(short, np.quantile(lengths, 0.5, axis=0, method="lower").tolist()))


def _is_short(value: Value) -> bool:
    return is_numeric(value) and value.size <= _MOST_IN_A_SHORT_OUTPUT and ElementType.of(value.dtype).is_floating
