import math
from fractions import Fraction
from itertools import product

import ml_dtypes
import numpy as np
import pytest

import inspector
from inspector.casts.edges import edge_values
from inspector.casts.semantics import convert, different_bits, undefined
from inspector.casts.witnesses import run_chain
from inspector.graph.types import NUMERIC, ElementType
from tests.support.models import model
from tests.support.recorded import table

CHAINS = list(product(NUMERIC, repeat=3))


def many_values(element):
    """Every value of a type of 16 bits or fewer. Of a wider one, edges, random bits and random magnitudes."""
    if element.bits == 1:
        return np.array([False, True])
    raw = np.dtype(f"u{element.dtype.itemsize}")
    if element.bits <= 16:
        return np.arange(2**element.bits).astype(raw).view(element.dtype)
    draw = np.random.default_rng(0)
    bits = draw.integers(0, 2**element.bits, 20_000, raw)
    scaled = draw.standard_normal(20_000) * 2.0 ** draw.integers(-30, 66, 20_000)
    return np.concatenate([edge_values(element), bits.view(element.dtype), convert(scaled, element)])


def by_arithmetic(value, to):
    """ONNX's Cast in Python's exact numbers. `None` is undefined."""
    if str(to) == "bool":
        return value != 0
    if not to.is_floating:
        info = np.iinfo(to.dtype)
        if isinstance(value, float):
            return int(value) if math.isfinite(value) and info.min <= int(value) <= info.max else None
        return (value - info.min) % 2**info.bits + info.min
    if value == 0 or not math.isfinite(value):
        return float(value)
    info, size = ml_dtypes.finfo(to.dtype), abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    rounded = round(size / step) * step
    return math.copysign(math.inf if rounded > Fraction(float(info.max)) else float(rounded), value)


def plain(value):
    return float(value) if ElementType.of(value.dtype).is_floating else int(value)


@pytest.mark.parametrize("source", NUMERIC, ids=str)
def test_our_cast_is_the_specifications(source):
    values = many_values(source)
    x = np.concatenate([edge_values(source), np.random.default_rng(1).choice(values, 300)])
    for to in NUMERIC:
        for value, result, is_open in zip(x, convert(x, to), undefined(x, to)):
            expected = by_arithmetic(plain(value), to)
            assert repr(None if is_open else type(expected)(plain(result))) == repr(expected), (value, to)


@pytest.mark.parametrize("source", NUMERIC, ids=str)
def test_no_proof_has_a_counterexample(source):
    x = many_values(source)
    for target in NUMERIC:
        direct, direct_open = run_chain(x, (source, target))
        for middle in NUMERIC:
            if inspector.cast_chain(source, middle, target).proved:
                chained, is_open = run_chain(x, (source, middle, target))
                assert not (~is_open & (direct_open | different_bits(chained, direct))).any(), (middle, target)


def test_every_chain_has_a_proof_or_a_witness_that_arithmetic_confirms():
    for source, middle, target in CHAINS:
        chain = inspector.cast_chain(source, middle, target)
        assert chain.proved == (chain.witness is None) and "None" not in chain.why, chain
        if not chain.proved:
            value = plain(chain.witness)
            chained = by_arithmetic(by_arithmetic(value, middle), target)
            assert chained is not None and repr(chained) != repr(by_arithmetic(value, target)), chain


def chain_model(source, middle, target):
    return model(f"({source}[n] x) => ({target}[n] y) {{ [m] a = Cast<to={middle:d}>(x) y = Cast<to={target:d}>(a) }}")


def test_every_chain_that_ort_was_seen_to_change_has_a_witness_that_check_confirms(gpu):
    rows = table("changed_results.csv")
    for row in rows:
        types = [ElementType.named(row[key]) for key in ("src", "mid", "dst")]
        witness = inspector.cast_chain(*map(str, types)).witness
        (verdict,) = inspector.trace(chain_model(*types), ["cast"], providers=["cpu"]).check({"x": witness.reshape(1)})
        assert verdict.status in ("changed", "rounding") and verdict.webgpu == "agrees", (types, verdict)
    assert len(rows) == 32


def test_cast_exact_removes_the_middle_of_the_proved_chains_and_of_no_other():
    for chain in CHAINS:
        trace = inspector.trace(chain_model(*chain), ["cast@exact"], providers=["cpu"])
        assert len(trace) == inspector.cast_chain(*chain).proved, chain
        assert len(trace.result.placement) == 2 - len(trace)


def test_types_are_taken_in_any_spelling():
    assert inspector.cast_chain("Float32", np.int32, 9) == inspector.cast_chain("float", "int32", "bool")
    assert repr(inspector.cast_chain("float", "int32", "bool")).endswith(
        "-0.1 gives False before, and gives True after."
    )
    for wrong in ("string", "flaot", None, 99, object()):
        with pytest.raises(inspector.InspectorError, match="Choose from"):
            inspector.cast_chain(wrong, "float", "bool")
