"""Releases of ONNX Runtime."""

import re

from inspector.errors import InspectorError

Release = tuple[int, int]  # no patch release has changed these passes

OLDEST, NEWEST = (1, 15), (1, 32)


def release_named(text: str) -> Release:
    found = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(\.[0-9][0-9a-z.+-]*)?", text.strip().lower())
    if not found:
        raise InspectorError(f"{text!r} is no release of ONNX Runtime. Write one as in 1.25 or 1.25.1.")
    release = int(found[1]), int(found[2])
    if release < OLDEST:
        raise InspectorError(f"We have no record of ONNX Runtime {text}. Name a release from {spelt(OLDEST)} on.")
    return release


def spelt(release: Release) -> str:
    return "{}.{}".format(*release)
