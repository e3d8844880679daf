"""Limits that keep one model from taking the machine down. Each is read from its environment variable when used."""

import math
import os
from dataclasses import dataclass

from inspector.errors import InspectorError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int

    @property
    def value(self) -> float:
        text = os.environ.get(self.variable)
        try:
            value = float(text) if text else self.default
        except ValueError:
            value = math.nan
        if not value >= 0:
            raise InspectorError(f"{self.variable} is {text!r}. Set it to a number, as in {self.default}, or unset it.")
        return value

    @property
    def cure(self) -> str:
        return f"The limit is {self.value:,.15g}. To raise it, set the environment variable {self.variable}."


NODES = Limit("INSPECTOR_MAX_NODES", 1_000_000)
NESTING = Limit("INSPECTOR_MAX_NESTING", 24)
LOOP_TRIPS = Limit("INSPECTOR_MAX_LOOP_TRIPS", 100_000)
COMPARED_RUNS = Limit("INSPECTOR_MAX_COMPARED_RUNS", 10_000)
BYTES = Limit("INSPECTOR_MAX_BYTES", 4_000_000_000)
SECONDS = Limit("INSPECTOR_MAX_SECONDS", 600)
