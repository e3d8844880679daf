"""The errors that are the input's fault."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InspectorError(Exception):
    """A model, an input or an option is at fault. The message is one line: the cause, then the cure."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


class NodeFailedError(InspectorError):
    """A node rejects the values that reach it."""


class CannotRunError(InspectorError):
    """Nothing is wrong with the node, but we cannot run it here."""


class NoKernelError(CannotRunError):
    """Neither we nor a lender have a kernel for it, whatever its inputs."""


class LimitError(CannotRunError):
    """It would take more memory, trips or time than the limits allow."""


class AdapterLacksError(CannotRunError):
    """Another adapter would run it."""


class OwnKernelError(InspectorError):
    """A user's kernel raises, or its shader does not compile."""


class RuntimeCrashedError(CannotRunError):
    """Another runtime died or hung, or raised an error that is its own fault."""


def choices(wrong: str, known: Iterable[str], most: int = 12) -> str:
    """The cure for a misspelt name."""
    names = list(known)
    near = get_close_matches(wrong, names, n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    return f"{hint}Choose from: {', '.join(names[:most])}{', ...' if len(names) > most else '.'}"
