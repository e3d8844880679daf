"""Real faults of optimisers and kernels, each with a switch between faulty and fixed.

It is built on the public interface alone, so it is also an example of rules and kernels.
"""

from inspector.regressions.entries import GALLERY
from inspector.regressions.regression import Regression

__all__ = ["GALLERY", "Regression"]
