"""A progress bar for work that takes more than two seconds, on a terminal or in a notebook."""

import sys
import threading
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

SECONDS_UNSEEN = 2.0


def tracked(items: Sequence[Item], unit: str) -> Iterable[Item]:
    """Silent on other threads: a widget shows its own progress."""
    in_notebook = "ipykernel" in sys.modules
    if threading.current_thread() is not threading.main_thread() or not (in_notebook or sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    # A notebook paints stderr as an error.
    stream = sys.stdout if in_notebook else sys.stderr
    return tqdm(items, unit=unit, file=stream, delay=SECONDS_UNSEEN, leave=False, miniters=1, mininterval=0.3)
