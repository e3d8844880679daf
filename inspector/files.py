"""Writes files and folders whole or not at all, and never over something of the user's unasked."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from inspector.errors import NO_ROOM, InspectorError


def user_path(given: str | os.PathLike[str]) -> Path:
    """Unlike `Path.expanduser`, it leaves a `~name` that is no user's as it is."""
    return Path(os.path.expanduser(given))


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        yield draft
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif os.path.lexists(draft):
            draft.unlink()


def _unwritable(path: Path, error: OSError) -> InspectorError:
    cure = "Make room, or choose another disk" if error.errno in NO_ROOM else "Choose a place you can write to"
    return InspectorError(f"Cannot write {path}: {error.strerror}. {cure}.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with _drafting(path) as draft:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)


def must_be_new(path: Path, may_be_empty_folder: bool = False) -> Path:
    """And writable. To be called before long work, too, so that it is not done in vain."""
    path = user_path(path)
    try:
        if os.path.lexists(path) and not (may_be_empty_folder and path.is_dir() and not any(path.iterdir())):
            raise InspectorError(f"{path} exists. Choose another name, or remove it first.")
        if not may_be_empty_folder and not path.parent.is_dir():
            raise InspectorError(f"The folder {path.parent} does not exist. Create it first.")
        path.exists()  # raises for a name that is too long
        tempfile.TemporaryFile(dir=next(each for each in path.absolute().parents if each.exists())).close()
    except OSError as error:
        raise _unwritable(path, error) from error
    return path


def write_new(path: Path, text: str) -> None:
    with replacing(must_be_new(path)) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a draft, whose contents become `path`."""
    path = must_be_new(path, may_be_empty_folder=True).absolute()
    with _drafting(path) as draft:
        draft.mkdir(parents=True)
        yield draft
        if path.is_dir():  # it may be someone's current folder, which must stay the same one
            for entry in draft.iterdir():
                entry.rename(path / entry.name)
        else:
            draft.rename(path)


def unused_path(stem: str, suffix: str = "") -> Path:
    """In the current folder."""
    return next(path for path in numbered_paths(stem, suffix) if not os.path.lexists(path))


def numbered_paths(stem: str, suffix: str) -> Iterator[Path]:
    """`stem` may come from a model."""
    safe = "".join(c if c.isalnum() or c in "-_." else "_" for c in stem)[:80].lstrip(".")
    return (Path(f"{safe}{f'-{number}' if number > 1 else ''}{suffix}") for number in count(1))
