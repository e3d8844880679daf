"""Models that grow in one respect, each with its passes and its inputs."""

from itertools import pairwise

import numpy as np

from tests.support.models import model
from tests.support.wide_models import duplicates

X = {"x": np.float32([0.1, 0.2, 0.3, 0.4])}


def _blocks(number, source, result):
    """Each has five nodes and gives two steps: a merge, which is proved, and a pair of Casts, which is run."""
    names = [source, *(f"t{i}" for i in range(number - 1)), result]
    return " ".join(
        f"a{i} = Sin({old}) b{i} = Sin({old}) s{i} = Add(a{i}, b{i}) w{i} = Cast<to=11>(s{i}) {new} = Cast<to=1>(w{i})"
        for i, (old, new) in enumerate(pairwise(names))
    )


def nodes(size):
    return model(f"(float[4] x) => (float[4] y) {{ {_blocks(size // 5, 'x', 'y')} }}"), ["cse", "cast"], X


def nodes_in_an_if(size):
    text = f"""(float[4] x, bool c) => (float[4] y) {{ y = If(c)<
        then_branch = first () => (float[4] r) {{ {_blocks(size // 5, "x", "r")} }},
        else_branch = second () => (float[4] e) {{ e = Neg(x) }}> }}"""
    return model(text), ["cse", "cast"], X | {"c": np.array(True)}


def _looping(size, number):
    text = f"""(float[4] x) => (float[4] y, float[{number},4] z) <int64 n = {{{number}}}> {{ y, z = Loop(n, "", x)<
        body = each (int64 k, bool c, float[4] v) => (bool d, float[4] r, float[4] o) {{
            d = Identity(c) {_blocks(size // 5, "v", "r")} o = Neg(r) }}> }}"""
    return model(text), ["cse", "cast"], X


def nodes_in_a_loop(size):
    return _looping(size, 3)


def trips(number):
    return _looping(10, number)


def outputs(number):
    """All lie behind one step that rounds."""
    chain = " ".join(f"t{i + 1} = Neg(t{i})" for i in range(number))
    listed = ", ".join(f"float[4] t{i + 1}" for i in range(number))
    rounding = "[InsertedPrecisionFreeCast_a] h = Cast<to=10>(x) t0 = Cast<to=1>(h)"
    return model(f"(float[4] x) => ({listed}) {{ {rounding} {chain} }}"), ["cast@1.25"], X


def inputs_of_a_node(number):
    """All are duplicates."""
    return duplicates(number), ["cse"], {"x": X["x"][:1]}


def samples(number):
    return *nodes(10)[:2], [{"x": X["x"] + i} for i in range(number)]


SHAPES = [nodes, nodes_in_an_if, nodes_in_a_loop, outputs, inputs_of_a_node, trips, samples]
