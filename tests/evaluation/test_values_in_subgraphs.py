"""Values that are kept from step to step in a branch or a body, against a fresh run of the whole model."""

import numpy as np
import pytest

import inspector
from inspector.evaluation.interpreter import Interpreter
from inspector.evaluation.live_values import LiveValues
from inspector.evaluation.values import on_host
from tests.support.models import model


def block(name, source):
    """One merge keeps the bits, and one pair of Casts does not."""
    return f"""{name}a = Sin({source}) {name}b = Sin({source}) {name}r = RandomUniformLike(x)
        {name}s = Sum({name}a, {name}b, {name}r, x)
        [InsertedPrecisionFreeCast_{name}] {name}h = Cast<to=10>({name}s) {name}f = Cast<to=1>({name}h)
        {name} = Neg({name}f)"""


def nested(kinds, source="x"):
    name = f"v{len(kinds)}"
    if not kinds:
        return block(name, source)
    inside = f"v{len(kinds) - 1}"
    if kinds[0] == "if":
        call = f"""If(c)<then_branch = t () => (float[2] {inside}) {{ {nested(kinds[1:], f"{name}p")} }},
            else_branch = e () => (float[2] {name}e) {{ {block(f"{name}e", f"{name}p")} }}>"""
    else:
        call = f"""Loop(n, "", {name}p)<body = b (int64 {name}k, bool {name}c, float[2] {name}u)
            => (bool {name}d, float[2] {inside}) {{ {name}d = Identity({name}c) {nested(kinds[1:], f"{name}u")} }}>"""
    return f"{block(f'{name}p', source)} {name}o = {call} {block(name, f'{name}o')}"


def afresh(graph, inputs, scope, names):
    runs = []

    def watch(finished, values, _):
        if finished == scope:
            runs.append({name: on_host(values[name]).tolist() for name in names})

    Interpreter(graph, watch=watch).run(graph.order(), dict(inputs))
    return runs


@pytest.mark.parametrize("budget", [1 << 20, 2500, 0])
@pytest.mark.parametrize("kinds", ["if", "loop", "if if", "if loop", "loop if", "loop loop"])
def test_in_any_order_of_steps(kinds, budget):
    kinds = kinds.split()
    proto = model(f"(float[2] x, bool c) => (float[2] v{len(kinds)}) <int64 n = {{3}}> {{ {nested(kinds)} }}")
    trace, inputs = inspector.trace(proto, "cse,cast@1.25").record, {"x": np.float32([0.1, 0.7]), "c": np.array(True)}
    live, random = LiveValues(trace, inputs, budget=budget), np.random.default_rng(0)
    assert {step.pass_name for step in trace.steps} == {"cse", "cast@1.25"}
    for step in (step for step in trace.steps if step.pass_name == "cse"):
        live.note_same(step)
    for position in [*range(len(trace.steps) + 1), *random.integers(len(trace.steps) + 1, size=10)]:
        graph = trace.graph_at(position)
        for scope in map(str, random.permutation(graph.scopes()[1:])):
            names, seen = [name for node in graph.order(scope) for name in node.outputs if random.random() < 0.5], []
            live.visit(position, scope, names, seen.append)
            kept = [{name: on_host(value).tolist() for name, value in run.items()} for run in seen]
            assert kept == afresh(graph, inputs, scope, names)
        (output,) = graph.outputs
        assert live.at(position, [output])[output].tolist() == Interpreter(graph).outputs(inputs)[output].tolist()
