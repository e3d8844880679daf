"""Seeded graphs that are rich in duplicates and near misses."""

import random

from tests.support.models import model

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
