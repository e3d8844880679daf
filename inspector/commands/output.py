"""What the commands' output has in common."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path

from inspector.errors import InspectorError
from inspector.files import must_be_new, write_new
from inspector.statuses import BAD_INPUT, FOUND


def check_destinations(arguments: Namespace) -> None:
    """Before the work, and not after it."""
    if "" in (arguments.html, arguments.repro):
        raise InspectorError("An empty name is given for --html or --repro. Give one, or leave the flag out.")
    if arguments.html:
        must_be_new_file(arguments.html)
        if arguments.repro and os.path.abspath(arguments.html) == os.path.abspath(arguments.repro):
            raise InspectorError(f"{arguments.html} is named for both --html and --repro. Give each its own name.")
    if arguments.repro:
        must_be_new(Path(arguments.repro), may_be_empty_folder=True)


def must_be_new_file(name: str) -> Path:
    if name.endswith(("/", os.sep)):
        raise InspectorError(f"{name} is the name of a folder. Give that of a new file.")
    return must_be_new(Path(name))


def hand_over(
    arguments: Namespace, status: int, page: Callable[[], str], repros: Mapping[str, Callable[[Path], object]]
) -> int:
    """Writes what `--html` and `--repro` ask for, and gives the exit status: a finding stands whatever fails here.

    Several kinds of finding get a folder each.
    """
    stream = sys.stderr if arguments.json else sys.stdout
    if arguments.repro and not repros:
        print("There is no finding, so no repro was written.", file=stream)
    for name, write in repros.items() if arguments.repro else ():  # first, as the page may go into its empty folder
        try:
            print(write(Path(arguments.repro, name if len(repros) > 1 else "")), file=stream)
        except (InspectorError, OSError, MemoryError) as error:
            print(f"inspector: no repro for {name}. {error}", file=sys.stderr)
    if arguments.html:
        try:
            write_new(Path(arguments.html), page())
        except (InspectorError, OSError, MemoryError) as error:
            print(f"inspector: no page. {error}", file=sys.stderr)
            return FOUND if status == FOUND else BAD_INPUT
        print(f"Wrote {arguments.html}.", file=stream)
    return status
