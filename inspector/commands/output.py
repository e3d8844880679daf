"""What the commands' output has in common."""

import json
from typing import Any

JSON_FORMAT = 1


def print_json(**fields: Any) -> None:
    print(json.dumps({"format": JSON_FORMAT, **fields}, indent=1, allow_nan=False))
