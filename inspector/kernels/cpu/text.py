"""Operators on strings and tokens. A tensor of strings is an array of objects."""

import string
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from inspector.graph.types import Array
from inspector.kernels.cpu import patterns
from inspector.kernels.cpu.common import kernel
from inspector.kernels.registry import UnsupportedError

Gram = tuple[int | str, ...]

_CASE_CHANGES: dict[str, Callable[[str], str]] = {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}
_LANGUAGES_WITH_OWN_I = ("tr", "az", "lt")


@kernel("StringConcat", since=20)
def string_concat(x: Array, y: Array) -> Array:
    return np.asarray(np.add(_strings(x), _strings(y)), object)


@kernel("StringSplit", since=20)
def string_split(x: Array, *, delimiter: str = "", maxsplit: int | None = None) -> tuple[Array, Array]:
    if maxsplit is not None and maxsplit < 0:
        raise UnsupportedError("a negative `maxsplit` has no specified meaning")
    rows = [_split(text, delimiter, -1 if maxsplit is None else maxsplit) for text in _strings(x).flat]
    width = max(map(len, rows), default=0)
    padded = np.array([row + [""] * (width - len(row)) for row in rows], object)
    return padded.reshape(*x.shape, width), np.array(list(map(len, rows)), np.int64).reshape(x.shape)


@kernel("RegexFullMatch", since=20)
def regex_full_match(x: Array, *, pattern: str = "") -> Array:
    return np.array(list(map(patterns.full_match(pattern), _strings(x).flat)), bool).reshape(x.shape)


@kernel("StringNormalizer", since=10)
def string_normalizer(
    x: Array,
    *,
    case_change_action: str = "NONE",
    is_case_sensitive: int = 0,
    locale: str = "en_US",
    stopwords: Sequence[str] = (),
) -> Array:
    if x.ndim == 0 or x.shape[:-1] not in ((), (1,)):
        raise ValueError(f"its input is {list(x.shape)}, and must be [C] or [1, C]")
    if case_change_action not in _CASE_CHANGES:
        raise ValueError(f"{case_change_action!r} is no `case_change_action`")
    words, ignores_case = list(_strings(x).flat), bool(stopwords) and not is_case_sensitive
    if ignores_case or case_change_action != "NONE":
        _check_cases_are_plain("".join([*words, *stopwords]), locale)
    key = _CASE_CHANGES["LOWER" if ignores_case else "NONE"]
    dropped = set(map(key, stopwords))
    kept = [_CASE_CHANGES[case_change_action](word) for word in words if key(word) not in dropped]
    return np.array(kept or [""], object).reshape(*x.shape[:-1], -1)


@kernel("TfIdfVectorizer", since=9)
def tf_idf_vectorizer(
    x: Array,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    pool_int64s: Sequence[int] = (),
    pool_strings: Sequence[str] = (),
    weights: Sequence[float] = (),
) -> Array:
    if x.ndim not in (1, 2) or mode not in ("TF", "IDF", "TFIDF"):
        raise ValueError("it needs an input of rank 1 or 2, and the mode TF, IDF or TFIDF")
    if not 1 <= min_gram_length <= max_gram_length or max_skip_count < 0 or min(ngram_indexes) < 0:
        raise ValueError("a length, `max_skip_count` or one of `ngram_indexes` is out of range")
    pool = _pool(pool_strings if x.dtype == object else pool_int64s, ngram_counts)
    if len(pool) != len(ngram_indexes) or len(weights) not in (0, len(pool)):
        raise ValueError(f"its pool has {len(pool)} n-grams of the input's type, and each needs an index and a weight")
    if len(set(pool)) < len(pool) or len(set(ngram_indexes)) < len(pool):
        raise UnsupportedError("an n-gram or an index occurs twice")
    places, rows = {gram: place for place, gram in enumerate(pool)}, np.atleast_2d(x)
    counts = np.zeros((len(rows), len(pool)), np.int64)
    lengths = range(min_gram_length, min(max_gram_length, len(ngram_counts)) + 1)
    for row, tokens in zip(counts, rows.tolist()):
        np.add.at(row, [places[gram] for gram in _grams(tokens, lengths, max_skip_count) if gram in places], 1)
    scales = np.array(weights if weights and mode != "TF" else 1, np.float32)
    y = np.zeros((len(rows), max(ngram_indexes) + 1), np.float32)
    y[:, ngram_indexes] = np.where(counts, (1 if mode == "IDF" else counts) * scales, 0)
    return y if x.ndim == 2 else y[0]


def _strings(x: Array) -> Array:
    if x.dtype != object:
        raise TypeError(f"it takes strings, not {x.dtype}")
    return x


def _split(text: str, delimiter: str, most: int) -> list[str]:
    if delimiter:
        if not text:
            raise UnsupportedError("the specification does not say whether an empty string has one part or none")
        return text.split(delimiter, most)
    if any(character.isspace() and character not in string.whitespace for character in text):
        raise UnsupportedError("the specification does not say whether a space outside ASCII is whitespace")
    return text.strip().split(None, most)


def _check_cases_are_plain(text: str, locale: str) -> None:
    """Libraries and locales agree only on letters that have one capital and one small form."""
    if locale.lower().startswith(_LANGUAGES_WITH_OWN_I) or (locale in ("C", "POSIX") and not text.isascii()):
        raise UnsupportedError(f"the letter cases of the locale {locale!r} are not covered")
    for letter in set(text):
        small, capital = letter.lower(), letter.upper()
        is_a_pair = len(small + capital) == 2 and small.upper() == capital and capital.lower() == small
        if not is_a_pair or letter == "\N{GREEK CAPITAL LETTER SIGMA}":
            raise UnsupportedError(f"the other case of {letter!r} depends on the library")


def _pool(items: Sequence[int | str], starts: Sequence[int]) -> list[Gram]:
    grams: list[Gram] = []
    for length, (start, end) in enumerate(zip(starts, [*starts[1:], len(items)]), 1):
        if not 0 <= start <= end <= len(items) or (end - start) % length:
            raise ValueError(f"`ngram_counts` does not cut a pool of {len(items)} items into whole n-grams")
        grams += (tuple(items[at : at + length]) for at in range(start, end, length))
    return grams


def _grams(tokens: Sequence[int | str], lengths: range, max_skip_count: int) -> Iterator[Gram]:
    for length in lengths:
        longest_step = 1 if length == 1 else min(max_skip_count + 1, len(tokens))
        for step in range(1, longest_step + 1):
            yield from zip(*(tokens[item * step :] for item in range(length)))
