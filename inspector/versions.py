"""The numbers of releases."""

import re

from inspector.errors import InspectorError

Version = tuple[int, ...]


def version_of(release: str) -> Version:
    """What follows the numbers, as in a nightly build's, is left out."""
    if not (numbers := re.match(r"v?(\d+(?:\.\d+)+)", release.strip())):
        raise InspectorError(f"{release!r} is no release. Write one as in 1.26.0.")
    return tuple(map(int, numbers[1].split(".")))
