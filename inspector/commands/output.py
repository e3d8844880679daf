"""What the commands' output has in common."""

import json
import sys
from typing import Any

JSON_FORMAT = 1


def print_json(**fields: Any) -> None:
    print(json.dumps({"format": JSON_FORMAT, **fields}, indent=1, allow_nan=False))


def show_progress(done: int, total: int) -> None:
    """On a terminal only. The line is cleared when the last item starts."""
    if sys.stderr.isatty():
        print(
            f"\r{f'{done + 1:,} of {total:,}' if done + 1 < total else '':<24}\r", end="", file=sys.stderr, flush=True
        )
