"""Brings requirements.lock in line with pyproject.toml, and keeps every version that still fits.

Further arguments go to `uv pip compile`, as in `--upgrade` or `--upgrade-package onnx`.
"""

import sys

from start import LOCK, find_uv, run

EVERYTHING = ["pyproject.toml", "--all-extras", "--group", "dev", "--universal", "--python-version", "3.11"]
FORMAT = ["--generate-hashes", "--no-annotate", "--custom-compile-command", "python3 scripts/lock.py"]

if __name__ == "__main__":
    run(find_uv(), "pip", "compile", "--quiet", *EVERYTHING, *FORMAT, "--output-file", LOCK, *sys.argv[1:])
