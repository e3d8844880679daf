"""`inspector scan`: which of these models does a release rewrite without proof? No model is run."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspector.api.graphs import load
from inspector.checking.without_running import why_unproved
from inspector.errors import InspectorError
from inspector.files import user_path
from inspector.grouping import grouped
from inspector.passes.catalogue import passes_of
from inspector.passes.releases import NEWEST, spelt
from inspector.placement.providers import DEFAULT_PROVIDERS, providers_named
from inspector.reports.as_json import json_text, unproved_json
from inspector.reports.json_format import ScanJson, ScannedFileJson, UnprovedJson
from inspector.reports.traces import step_title
from inspector.rewriting.driver import run_passes
from inspector.rewriting.proposals import Pass
from inspector.statuses import BAD_INPUT, FOUND, INCOMPLETE, NOTHING_FOUND
from inspector.tools.choosing import chosen_passes
from inspector.wording import count, printable

_SUFFIXES = (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")  # a .json or .textproto file is seldom a model


@dataclass(frozen=True)
class _Scanned:
    """Holds no graph, so that a scan needs the memory of one model only."""

    path: Path
    steps: int = 0
    unproved: Sequence[UnprovedJson] = ()
    lines: Sequence[str] = ()
    error: str | None = None

    @property
    def is_affected(self) -> bool:
        return any(each["kind"] != "undecided" for each in self.unproved)


def run(arguments: Namespace) -> int:
    passes = chosen_passes(arguments.passes or passes_of(arguments.release or spelt(NEWEST)))
    providers = providers_named(arguments.providers or DEFAULT_PROVIDERS)
    names, notes = [each.name for each in passes], [each.note for each in passes if each.note]
    walked: set[str] = set()
    paths = list(dict.fromkeys(found for given in arguments.paths for found in _model_files(user_path(given), walked)))
    if not paths:
        raise InspectorError(f"There is no .onnx or .onnxtxt file in {', '.join(arguments.paths)}. Check the path.")
    if not arguments.json:
        print(f"Replaying {', '.join(names)} on {', '.join(providers)}. No model is run.", *notes, sep="\n")
    results = []
    for number, path in enumerate(paths, 1):
        print(f"[{number}/{len(paths)}] {printable(str(path), 400)}", file=sys.stderr, flush=True)
        results.append(_scan(path, passes, providers))
        if results[-1].lines and not arguments.json:
            print(*results[-1].lines, sep="\n", flush=True)
    affected, bad = sum(each.is_affected for each in results), sum(each.error is not None for each in results)
    undecided = sum(bool(each.unproved) for each in results) - affected
    if arguments.json:
        files: list[ScannedFileJson] = [
            {"path": str(r.path), "error": r.error, "steps": r.steps, "unproved": r.unproved} for r in results
        ]
        print(json_text(ScanJson(passes=names, providers=providers, notes=notes, files=files)))
    else:
        clear = len(results) - affected - undecided - bad
        tally = f"{affected:,} affected, {undecided:,} undecided, {bad:,} unreadable"
        print(f"{count(len(results), 'file')}: {tally}, {clear:,} with every rewrite proved.")
    return FOUND if affected else BAD_INPUT if bad else INCOMPLETE if undecided else NOTHING_FOUND


def _model_files(path: Path, walked: set[str]) -> Iterator[Path]:
    """A folder that cannot be listed is passed on, to be reported like a bad file."""
    if not path.is_dir():
        yield path
        return
    closed: list[OSError] = []
    for folder, inner, names in os.walk(path, onerror=closed.append, followlinks=True):
        if (real := os.path.realpath(folder)) in walked:
            inner.clear()
            continue
        walked.add(real)
        inner.sort(key=lambda name: (os.path.islink(Path(folder, name)), name))  # a folder goes by its own name
        yield from (Path(folder, name) for name in sorted(names) if _is_model_name(name))
    yield from (Path(error.filename) for error in closed)


def _is_model_name(name: str) -> bool:
    """macOS leaves a `._` file beside each file that it copies to a foreign disk or into an archive."""
    return name.lower().endswith(_SUFFIXES) and not name.startswith("._")


def _scan(path: Path, passes: list[Pass], providers: Sequence[str]) -> _Scanned:
    shown = printable(str(path), 400)
    try:
        steps = run_passes(load(path, providers).record, passes).steps
        unproved = list(filter(None, map(why_unproved, steps)))
    except Exception as error:  # not even a fault of ours on one odd file may end the scan
        text = str(error) if isinstance(error, InspectorError) else f"The inspector itself failed: {error!r}."
        return _Scanned(path, lines=[f"{shown}: unreadable. {printable(text, 600)}"], error=text)
    lines = [f"{shown}: {len(unproved):,} of {count(len(steps), 'rewrite')} not proved"] if unproved else []
    for kind in grouped(unproved, lambda each: (each.step.pass_name, each.kind, each.signature)):
        first, more = kind[0], f" and {len(kind) - 1:,} like it" if len(kind) > 1 else ""
        lines.append(f"  {first.kind}: {step_title(first.step)}{more}")
        lines += [f"    {first.step.why}", f"    {first.why}"]
    return _Scanned(path, len(steps), [unproved_json(each) for each in unproved], lines)
