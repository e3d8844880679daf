"""Each command prints all the JSON that it did. It may add keys and reword sentences."""

import json
from pathlib import Path

import pytest

from inspector.cli import main

RECORDINGS = {
    path.stem: json.loads(path.read_text("utf-8")) for path in sorted((Path(__file__).parent / "data/json").iterdir())
}

# Under these keys only the JSON types are promised, and that a text is not empty.
SENTENCES = {"why", "verdict", "note", "notes", "doubt", "witness", "error", "inputs", "provenance"}
OF_THE_MACHINE = {"adapter", "backend", "versions"}
# These numbers depend on the adapter. "inf" and null do not.
ERRORS = {"own", "accumulated", "incoming", "from_float32"}


def json_type(value):
    return float if type(value) is int else type(value)


def broken_promises(then, now, path=()):
    if json_type(now) is not json_type(then):
        yield path, then, now
    elif isinstance(then, dict):
        for key, value in then.items():
            yield from broken_promises(value, now.get(key, KeyError), (*path, key))
    elif path == ("notes",):  # there may be more, as `doctor` has one for some drivers
        if len(now) < len(then) or not all(isinstance(note, str) for note in now):
            yield path, then, now
    elif isinstance(then, list):
        if len(now) != len(then):
            yield path, then, now
        for index, pair in enumerate(zip(then, now)):
            yield from broken_promises(*pair, (*path, index))
    elif not is_kept(then, now, path):
        yield path, then, now


def is_kept(then, now, path):
    if not isinstance(then, str):
        return now == then or path[-1] in ERRORS
    # A finding of `compare` is a sentence, and one of `check` is an index.
    if (SENTENCES | OF_THE_MACHINE | {"findings"}).intersection(path):
        return bool(now) or not then
    return now == then


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_command_prints_what_it_did(gpu, models, capsys, name):
    recording = RECORDINGS[name]
    exit_status = main(recording["command"].split())
    printed = json.loads(capsys.readouterr().out, parse_constant=lambda word: pytest.fail(f"JSON has no {word}"))
    assert list(broken_promises(recording["printed"], printed)) == []
    assert exit_status == recording["exit_status"]


@pytest.mark.parametrize(
    ("then", "now", "allowed"),
    [
        ({"status": "same"}, {"status": "same", "origin": "numpy"}, True),
        ({"why": "It is so."}, {"why": "So it is."}, True),
        ({"own": 0.0}, {"own": 1e-7}, True),
        ({"witness": None}, {}, False),
        ({"why": "It is so."}, {"why": ""}, False),
        ({"why": "It is so."}, {"why": {"text": "It is so."}}, False),
        ({"own": "inf"}, {"own": "Infinity"}, False),
        ({"proved": True}, {"proved": 1}, False),
        ({"findings": [0]}, {"findings": [1]}, False),
        ({"findings": [0]}, {"findings": []}, False),
        ({"notes": ["Mind."]}, {"notes": []}, False),
        ({"nodes": [{"ort": {"ort-cpu": "agrees"}}]}, {"nodes": [{"ort": {"ort-cpu": "AGREES"}}]}, False),
    ],
)
def test_what_a_later_release_may_change(then, now, allowed):
    assert (list(broken_promises(then, now)) == []) == allowed


def places(value, path):
    yield path, value
    if isinstance(value, dict):
        for key, part in value.items():
            yield from places(part, (*path, key))
    if isinstance(value, list):
        for part in value:
            yield from places(part, (*path, "each"))


def test_the_recordings_fill_every_list_and_object():
    """`diff` prints through the code of `check`, and `doctor` has notes only for some drivers."""
    seen, filled = set(), set()
    for recording in RECORDINGS.values():
        command = recording["command"].split()[0].replace("diff", "check")
        for path, value in places(recording["printed"], (command,)):
            seen.add(path)
            if value not in (None, [], {}):
                filled.add(path)
    assert seen - filled == {("doctor", "notes")}
