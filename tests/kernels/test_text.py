"""Operators on strings and tokens, against the installed ONNX Runtime."""

from itertools import product

import numpy as np
import pytest
from onnx import TensorProto

import inspector
from inspector.graph.types import ElementType
from inspector.kernels.cpu import casting, text
from inspector.kernels.registry import UnsupportedError
from tests.kernels.random_nodes import Draw
from tests.support import ort
from tests.support.nodes import one_node

FLOATS = ["float16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def strings(*texts):
    return np.array(texts, object)


def words(d, shape, letters, shortest=0, longest=7):
    drawn = ["".join(d.pick(letters) for _ in range(d.number(shortest, longest))) for _ in np.ndindex(shape)]
    return strings(*drawn).reshape(shape)


def assert_as_ort(op, inputs, **attributes):
    proto, feeds = one_node(op, inputs, **attributes)
    outputs = inspector.run(proto, feeds)
    assert outputs.notes == ()
    for name, expected in ort.run(proto, feeds).items():
        np.testing.assert_array_equal(outputs[name], expected, strict=True, err_msg=f"{attributes}")
    return outputs["y0"]


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
def test_a_cast_to_strings_and_back(dtype):
    x = Draw(0).tensor((3, 7), dtype)
    if dtype in FLOATS:
        limits = np.finfo(dtype)
        x[0] = [0, -0.0, np.inf, -np.inf, np.nan, limits.max / 2, limits.tiny * 2]
    elif dtype in INTEGERS:
        x[0, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    written = assert_as_ort("Cast", [x], to=TensorProto.STRING)
    assert_as_ort("Cast", [written], to=ElementType.of(dtype))
    assert_as_ort("CastLike", [written[1, 1, ...], x])
    assert_as_ort("CastLike", [x[:0], written])


def test_the_numerals_of_the_specification():
    assert_as_ort("Cast", [strings("1e-5", "1E8", "+INF", "inf", "-iNf", "nAn", ".5", "-3.")], to=TensorProto.FLOAT)
    assert_as_ort("Cast", [strings("100.5", "-2.7", "+4", "007")], to=TensorProto.INT32)


@pytest.mark.parametrize(
    ("numeral", "to"),
    [
        *product(["", "one", "1_0", " 1", "0x1"], ["float32", "int32"]),
        ("1e3", "int32"),
        ("128", "int8"),
        ("0.5", "bool"),
    ],
)
def test_a_cast_that_is_undefined_is_refused(numeral, to):
    with pytest.raises(UnsupportedError, match="undefined"):
        casting.cast(strings(numeral), to=to)


def test_string_concat():
    for d in map(Draw, range(12)):
        shape = d.shape(may_be_empty=True)
        assert_as_ort("StringConcat", [words(d, shape, "aé 猫"), words(d, d.narrower(shape), "bü")])


def test_string_split():
    for d in map(Draw, range(60)):
        attributes = d.pick([{}, {"delimiter": ""}, {"delimiter": " "}, {"delimiter": "é"}, {"delimiter": "aa"}])
        x = words(d, d.shape(may_be_empty=True), "aaé  ", shortest=bool(attributes.get("delimiter")))
        assert_as_ort("StringSplit", [x], outputs=2, **attributes, **d.pick([{}, {"maxsplit": d.number(0, 2)}]))


def test_tabs_and_newlines_are_whitespace():
    """ONNX Runtime splits only at spaces."""
    assert text.string_split(strings("\ta \nb\tc\n"))[0].tolist() == [["a", "b", "c"]]


def test_string_normalizer():
    for d in map(Draw, range(40)):
        x = words(d, d.pick([(1,), (6,), (1, 6)]), "aAéÉ", 1, 2)
        attributes = {"case_change_action": d.pick(["NONE", "LOWER", "UPPER"]), "is_case_sensitive": d.number(0, 1)}
        attributes |= d.pick([{}, {"stopwords": ["a", "É", "aA", x.flat[0]]}])
        assert_as_ort("StringNormalizer", [x], locale="C.UTF-8", **attributes)


def pattern_of(d, depth=2):
    atoms = ["a", "b", "é", ".", r"\d", r"\W", r"\s", r"\.", r"\x61", "[^a]", "[a-c1]", r"[\w-]", r"[^\S\n]", "]", "}"]
    anchors = ["^", "$", r"\b", r"\A", r"\z"]
    repeats = ["", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,}", "{0}"]

    def part():
        if depth and d.number(0, 2) == 0:
            return f"{d.pick(['(', '(?:'])}{pattern_of(d, depth - 1)}){d.pick(repeats)}"
        return d.pick(anchors) if d.number(0, 7) == 0 else d.pick(atoms) + d.pick(repeats)

    return "|".join("".join(part() for _ in range(d.number(0, 3))) for _ in range(d.number(1, 2)))


@pytest.mark.sliced(every=4)
@pytest.mark.parametrize("seed", range(4))
def test_random_patterns_match_as_in_re2(seed):
    d, matched = Draw(seed), []
    x = words(d, (60,), "aaab1é.\n ]", longest=4)
    for _ in range(50):
        matched += assert_as_ort("RegexFullMatch", [x], pattern=d.pick(["", "(?s)"]) + pattern_of(d)).tolist()
    assert 0.1 < np.mean(matched) < 0.9


@pytest.mark.parametrize("pattern", ["(?i)[^B]a+", "(?P<twice>a+)+b", "(a|aa)*c", "((a?){30}){30}"])
def test_a_pattern_that_backtracking_would_never_finish_or_that_ignores_case(pattern):
    assert_as_ort("RegexFullMatch", [strings("a" * 90, "aAa", "ba", "aab")], pattern=pattern)


@pytest.mark.parametrize("pattern", ["[[:alpha:]]", r"\pL", r"\Qa\E", "a{,2}", "a*+", "(?=a)", r"(a)\1", r"\Z", "[]a]"])
def test_syntax_that_python_reads_otherwise_is_refused(pattern):
    with pytest.raises(UnsupportedError, match="not covered"):
        text.regex_full_match(strings("a"), pattern=pattern)


@pytest.mark.parametrize(
    ("function", "word", "attributes"),
    [
        (text.regex_full_match, "\N{KELVIN SIGN}", {"pattern": "(?i)k"}),
        (text.regex_full_match, "\v", {"pattern": r"\s"}),
        (text.string_split, "", {"delimiter": ","}),
        (text.string_split, "a\N{NO-BREAK SPACE}b", {}),
        (text.string_normalizer, "Maß", {"case_change_action": "UPPER"}),
        (text.string_normalizer, "i", {"case_change_action": "UPPER", "locale": "tr_TR"}),
    ],
)
def test_text_on_which_libraries_disagree_is_refused(function, word, attributes):
    with pytest.raises(UnsupportedError):
        function(strings(word), **attributes)


def test_tf_idf_vectorizer():
    for d in map(Draw, range(60)):
        grams = [[gram for gram in product(range(3), repeat=n) if d.number(0, 2)] for n in (1, 2, 3)]
        pool, count = np.concatenate([np.ravel(each) for each in grams]).astype(int), sum(map(len, grams))
        x = d.random.integers(0, 4, d.pick([(9,), (1,), (3, 7), (2, 0)])).astype(d.pick(["int32", "int64"]))
        attributes = {"pool_int64s": pool.tolist()}
        if d.number(0, 2) == 0:
            x, attributes = x.astype(str).astype(object), {"pool_strings": pool.astype(str).tolist()}
        if d.number(0, 1):  # ONNX Runtime takes a weight by its place in the result, not in the pool
            attributes |= {"weights": d.tensor(count).tolist(), "ngram_indexes": list(range(count))}
        else:
            attributes |= {"ngram_indexes": d.random.permutation(count + 2)[:count].tolist()}
        shortest, longest = sorted(d.numbers(2, 1, 3))
        attributes |= {"min_gram_length": shortest, "max_gram_length": longest, "max_skip_count": d.number(0, 3)}
        attributes["ngram_counts"] = [0, len(grams[0]), len(grams[0]) + 2 * len(grams[1])]
        proto, feeds = one_node("TfIdfVectorizer", [x], mode=d.pick(["TF", "IDF", "TFIDF"]), **attributes)
        np.testing.assert_allclose(inspector.run(proto, feeds)["y0"], ort.run(proto, feeds)["y0"], 1e-6, strict=True)


def test_a_weight_belongs_to_the_place_in_the_pool():
    lengths = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    pool = {"pool_int64s": [7, 8], "ngram_indexes": [1, 0], "weights": [10.0, 100.0]}
    proto, feeds = one_node("TfIdfVectorizer", [[7, 7, 8]], mode="TFIDF", **lengths, **pool)
    assert inspector.run(proto, feeds)["y0"].tolist() == [100, 20]
