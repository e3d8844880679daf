"""Small pieces of the sentences that users read."""

import math
import re
from collections.abc import Iterable
from typing import Any

_QUOTED = re.compile("`([^`]*)`")
_LARGEST_SPELT_OUT = 1e7


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def number(value: float) -> str:
    """Three significant digits: 0.5, 1,230 and, where the zeros would have to be counted, 1.2e-4 and 3e7."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "infinity" if value > 0 else "-infinity"
    digits, exponent = f"{value:.2e}".split("e")
    if not -3 <= int(exponent) < 6:
        return f"{float(digits):g}e{int(exponent)}"
    return f"{float(f'{digits}e{exponent}') or 0:,g}"


def in_digits(value: float, digits: int) -> str:
    """So many significant ones, but all those of a whole part that is easy to read."""
    if 10**digits <= abs(value) < _LARGEST_SPELT_OUT:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa.replace("nan", "NaN")


def exact(value: Any) -> str:
    """An element of a tensor, in enough digits to name it in its own type. numpy writes a float16 1000 as 1e+03."""
    if isinstance(value, str | bytes):
        return printable(repr(str(value) if isinstance(value, str) else bytes(value)), 60)  # not np.str_('a')
    if not (parts := re.fullmatch(r"(-?[\d.]+)e([+-]\d+)", str(value))):
        return str(value).replace("nan", "NaN")
    return str(float(value)) if 1 <= abs(float(value)) < _LARGEST_SPELT_OUT else f"{parts[1]}e{int(parts[2])}"


def printable(text: str, most: int = 200) -> str:
    """A name from a model, safe for a terminal or XML. The end of a long name says most, so it is kept."""
    if len(text) > most:
        text = f"…{text[1 - most :]}"
    return text if text.isprintable() else "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)


def quoted(name: str) -> str:
    """Backticks mark a name in a sentence, so one inside the name becomes a letter that looks like it."""
    return "`" + printable(name).replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}") + "`"


def split_at_names(sentence: str) -> list[str]:
    """Plain text and quoted names in turn, without the backticks. The first part is plain."""
    return _QUOTED.split(sentence)


def without_backticks(sentence: str) -> str:
    return "".join(split_at_names(sentence))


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
