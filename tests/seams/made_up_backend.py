"""All that it takes to add a back end. This one is wrong on purpose: it has no fractions."""

import numpy as np

from inspector.backends.backend import Backend, register
from inspector.backends.numpy import Numpy
from inspector.evaluation.runs import Computed, Run


class Abacus(Backend):
    name, label, version, provider = "abacus", "Abacus", "0.1", "cpu"

    def compute(self, fragment, values):
        exact = Numpy().compute(fragment, values).results
        return Run(fragment, {name: Computed(np.trunc(value), "host") for name, value in exact.items()})


register(Abacus())
