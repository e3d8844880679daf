"""The working tree, so that a test of the installation is of the code at hand, and the package as it once was."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_of_checkout(folder):
    """Without what is installed or cached in it."""
    return shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"))


def package_at(commit, folder):
    """A new folder that holds the package of that commit. Python imports it when it is run there."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit, "inspector"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder
