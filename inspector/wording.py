"""Small pieces of the sentences that users read."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str, most: int = 200) -> str:
    """A name from a model, safe for a terminal or XML. The end of a long name says most, so it is kept."""
    if len(text) > most:
        text = f"…{text[1 - most :]}"
    return text if text.isprintable() else "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)


def quoted(name: str) -> str:
    return f"`{printable(name)}`"


def listed(names: Iterable[str], most: int = 3) -> str:
    shown = [quoted(name) for name in names]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def in_bytes(size: int) -> str:
    for unit, name in [(10**9, "GB"), (10**6, "MB"), (10**3, "kB")]:
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size} B"
