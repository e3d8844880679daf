"""What the commands' output has in common."""

import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path

from inspector.errors import InspectorError
from inspector.files import must_be_new, write_new


def refuse_existing(arguments: Namespace) -> None:
    """Before the work, and not after it."""
    if arguments.html:
        must_be_new(Path(arguments.html))
    if arguments.repro:
        must_be_new(Path(arguments.repro), may_be_empty_folder=True)


def hand_over(arguments: Namespace, page: Callable[[], str], repros: Mapping[str, Callable[[Path], object]]) -> None:
    """Writes what `--html` and `--repro` ask for. Several kinds of finding get a folder each."""
    stream = sys.stderr if arguments.json else sys.stdout
    if arguments.html:
        write_new(Path(arguments.html), page())
        print(f"Wrote {arguments.html}.", file=stream)
    if arguments.repro and not repros:
        print("There is no finding, so no repro was written.", file=stream)
    for name, write in repros.items() if arguments.repro else ():
        try:
            print(write(Path(arguments.repro, name if len(repros) > 1 else "")), file=stream)
        except InspectorError as error:  # the finding stands, and so must its exit status
            print(f"inspector: no repro for {name}. {error}", file=sys.stderr)
