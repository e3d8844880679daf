"""The working tree, so that a test of the installation is of the code at hand."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_of_checkout(folder):
    """Without what is installed or cached in it."""
    return shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"))
