"""Operators, kernels and back ends register themselves, so adding one is adding a file."""

import importlib
import pkgutil
from functools import cache


@cache
def import_modules_of(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)
