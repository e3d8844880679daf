"""Tells one sample from several, and finds where each is kept. Nothing is read yet."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspector.errors import InspectorError
from inspector.files import user_path
from inspector.graph.core import Graph
from inspector.inputs.given import Inputs
from inspector.inputs.reading import is_test_data_set, required_inputs

_SUFFIXES = (".npz", ".npy", ".json", ".pb")
_TEST_DATA_SET = re.compile(r"test_data_set_(\d+)")


@dataclass(frozen=True, eq=False)
class SampleSource:
    given: Inputs
    name: str = ""  # of its file or folder


def sample_sources(graph: Graph, inputs: Inputs) -> list[SampleSource]:
    if isinstance(inputs, str | os.PathLike):
        return _at(user_path(inputs))
    if isinstance(inputs, Iterator):
        raise InspectorError("Samples are read more than once, which an iterator cannot be. Give a list, or a folder.")
    if not isinstance(inputs, Sequence) or not _lists_samples(graph, inputs):
        return [SampleSource(inputs)]
    if not inputs:
        raise InspectorError("The list of samples is empty. Give at least one, or no inputs to have them generated.")
    sources = []
    for number, each in enumerate(inputs, 1):
        if not isinstance(each, Mapping | str | os.PathLike):
            raise InspectorError(f"Sample {number} is of type {type(each).__name__}. Give each as a dict or a path.")
        sources += [SampleSource(each)] if isinstance(each, Mapping) else _at(user_path(each))
    return sources


def are_sets_of_one_test(sources: Sequence[SampleSource]) -> bool:
    paths = [each.given for each in sources if isinstance(each.given, Path) and _TEST_DATA_SET.fullmatch(each.name)]
    return len(paths) == len(sources) and len({path.parent for path in paths}) == 1


def _lists_samples(graph: Graph, items: Sequence[Any]) -> bool:
    """Otherwise the list is the value of the model's only input."""
    names = required_inputs(graph)
    if len(names) == 1:
        declared = graph.type(names[0])
        container = declared.container or ""
        if not items:
            return "seq(" not in container
        if "seq(map" in container and all(isinstance(each, Mapping) and names[0] not in each for each in items):
            return False
        if "string" in str(declared) and all(isinstance(each, str) for each in items):
            return all(each.lower().endswith(_SUFFIXES) and os.path.isfile(each) for each in items)
        if all(isinstance(each, str) and not re.search(r"[/\\]|\.[a-zA-Z]", each) for each in items):
            return any(map(os.path.exists, items))  # words are a value of the wrong type, and no missing files
    return not items or any(isinstance(each, Mapping | str | os.PathLike) for each in items)


def _at(path: Path) -> list[SampleSource]:
    if not os.path.isdir(path) or is_test_data_set(path):
        return [SampleSource(path, path.name)]
    try:
        entries = sorted((each for each in path.iterdir() if not each.name.startswith(".")), key=lambda each: each.name)
    except OSError as error:
        raise InspectorError(f"Cannot read the folder {path} ({error}). Check its rights.") from error
    numbers = {each: int(match[1]) for each in entries if (match := _TEST_DATA_SET.fullmatch(each.name))}
    found = sorted(numbers, key=numbers.__getitem__) or [each for each in entries if each.suffix.lower() in _SUFFIXES]
    if not found:
        raise InspectorError(
            f"The folder {path} has no input_0.pb, no test_data_set folder, and no .npz, .npy, .json or .pb file. "
            "Name a folder of samples, or an inputs file."
        )
    return [SampleSource(each, each.name) for each in found]
