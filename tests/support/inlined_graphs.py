"""Seeded random models in which functions, operators without a kernel and arithmetic on shapes feed each other."""

import random

import onnx

# Each takes two float vectors of one length, and gives one. No Cast is idle: ORT's Cast pass would remove it.
PLAIN = [
    "{y} = Relu({a})",
    "{y} = Add({a}, {b})",
    "{y} = Round({a})",
    "{y} = Mish({a})",
    "{y} = Softsign({a})",
    '{y}_low = Constant<value = float {{0}}>()  {y} = Clip({a}, {y}_low, "")',
    "{y}_shape = Shape({a})  {y} = Cast<to = 1>({y}_shape)",
    "{y}_shape = Shape({a})  {y} = CastLike({y}_shape, {b})",
    "{y}_shape = Shape({b})  {y} = Expand({a}, {y}_shape)",
]


def body(draw, kinds, names, size, prefix):
    lines = []
    for i in range(size):
        a, b, y = draw.choice(names[-2:]), draw.choice(names), f"{prefix}{i}"
        lines.append(draw.choice(kinds).format(a=a, b=b, y=y))
        names = [*names, y]
    # All is read, as a runtime may drop what is not.
    total = names[-1]
    for name in names[:-1]:
        lines.append(f"{prefix}sum_{name} = Mul({total}, {name})")
        total = f"{prefix}sum_{name}"
    return "\n".join(lines), total


def inlined_graph(seed):
    draw, kinds, functions = random.Random(seed), list(PLAIN), []
    for name in "FG"[: seed % 3]:
        lines, result = body(draw, kinds, ["p", "q"], 2, "f")
        result = draw.choice([result, "f1"])
        functions.append(f'<domain: "l", opset_import: ["": 21, "l": 1]> {name} (p, q) => ({result}) {{ {lines} }}')
        kinds += 3 * [f"{{y}} = l.{name}({{a}}, {{b}})"]
    lines, result = body(draw, kinds, ["x"], 6, "t")
    main = f'<ir_version: 10, opset_import: ["": 21, "l": 1]> g (float[1] x) => (float[1] {result}) {{ {lines} }}'
    model = onnx.parser.parse_model("\n".join([main, *functions]))
    for node in model.graph.node:
        node.name = f"makes_{node.output[0]}"
    return model
