"""Seeded graphs that are rich in duplicates and near misses."""

import random

from tests.support.models import NUMERIC, model
from tests.support.recorded import code_of

_FORMS = [
    "Neg({0})",
    "Abs({0})",
    "Add({0}, {1})",
    "Sub({0}, {1})",
    "Div({0}, {1})",
    "Softmax({0})",
    "Softmax<axis=-1>({0})",
    "Softmax<axis=0>({0})",
    "Transpose({0})",
    "Constant<value=float[2,2]{{1,2,3,4}}>()",
    "Constant<value=float[2,2]{{0,0,0,0}}>()",
    "Constant<value=float[2,2]{{-0.0,0,0,0}}>()",
]


def with_duplicates(seed):
    """Inputs are `x` and `w`, both float[2,2], and the bool `c`."""
    draw = random.Random(seed)
    names = (f"t{i}" for i in range(10**6))

    def block(visible, length, depth):
        visible, made, lines, used = list(visible), [], [], []
        for _ in range(length):
            kind = draw.random()
            if kind < 0.1 and depth < 2:
                call = f"If(c)<then_branch={branch(visible, depth)}, else_branch={branch(visible, depth)}>"
            elif kind < 0.17 and depth < 2:
                call = f"Loop(trips, c, {draw.choice(visible)})<body={body(visible, depth)}>"
            elif kind < 0.5 and used:
                call = draw.choice(used)
            else:
                call = draw.choice(_FORMS).format(*draw.choices(visible[:3] + visible[-2:], k=2))
                used.append(call)
            made.append(next(names))
            visible.append(made[-1])
            lines.append(f"{made[-1]} = {call}")
        return "\n".join(lines), made

    def branch(visible, depth):
        text, made = block(visible, draw.randint(1, 4), depth + 1)
        return f"b () => (float[2,2] {made[-1]}) {{ {text} }}"

    def body(visible, depth):
        trip, going, still, state = (next(names) for _ in range(4))
        text, made = block([*visible, state], draw.randint(1, 4), depth + 1)
        signature = f"(int64 {trip}, bool {going}, float[2,2] {state}) => (bool {still}, float[2,2] {made[-1]})"
        return f"b {signature} {{ {still} = Identity({going}) {text} }}"

    text, made = block(["x", "u", "w", "v"], draw.randint(6, 16), 0)
    outputs = ", ".join(f"float[2,2] {name}" for name in sorted({*draw.sample(made, 4), made[-1]}))
    weights = "<float[2,2] u = {1,2,3,4}, float[2,2] v = {1,2,3,4}, int64 trips = {3}>"
    return model(f"(float[2,2] x, float[2,2] w, bool c) => ({outputs}) {weights} {{ {text} }}")


def of_casts(seed):
    """Casts that fan out, or float16 arithmetic of which the CPU can run some."""
    draw = random.Random(seed)
    half = seed % 2
    palette = ["float16", "float16", "float", "bool", "int32"] if half else draw.sample(NUMERIC, 4)
    types, lines, unread = {"x": palette[0]}, [], set()
    for i in range(draw.randint(3, 12)):
        source = draw.choice(list(types)[-3:])
        other = draw.choice([name for name, element in types.items() if element == types[source]])
        target = draw.choice(palette)
        cast = f"Cast<to={code_of(target)}>({source})"
        forms = [cast] * 4 + [f"Flatten({source})"]
        if half and types[source].startswith("float"):
            forms += [f"{op}({source}, {other})" for op in ("Add", "Mul", "Mul", "Max")] + [f"Sqrt({source})"] * 2
        call = draw.choice(forms)
        types[f"t{i}"] = target if call == cast else types[source]
        lines.append(f"[n{i}] t{i} = {call}")
        unread = {name for name in unread if f"{name})" not in call and f"{name}," not in call} | {f"t{i}"}
    outputs = ", ".join(f"{types[n]}[2,2] {n}" for n in sorted(unread | {draw.choice(list(types)[1:])}))
    return model(f"({types['x']}[2,2] x) => ({outputs}) {{ {' '.join(lines)} }}", opset=17)
